import re

import click
import pytest

from memvault import config
from memvault.cli.main import COMMANDS, cli
from support.machine import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    (row,) = re.findall(rf"^\| `{name}\b.*", (CHECKOUT / "docs" / "commands.md").read_text(), re.M)
    options = [param.opts[0] for param in cli.get_command(None, name).params if isinstance(param, click.Option)]
    assert [option for option in options if option not in (*re.findall(r"--[\w-]+", row), "--vault", "--json")] == []


def test_every_setting_is_documented():
    assert re.findall(r"^\| `([a-z_]+)` ", (CHECKOUT / "docs" / "configuration.md").read_text(), re.M) == list(
        config.KEYS
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(errors="replace"), re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]
