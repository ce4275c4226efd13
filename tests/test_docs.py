import re
import shlex

import click
import pytest

from memvault import config
from memvault.cli.main import COMMANDS, cli
from support import surface, walkthrough
from support.machine import CHECKOUT

PUBLIC = (CHECKOUT / "tests" / "fixtures" / "public.txt").read_text()
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def section(page, heading):
    return (CHECKOUT / "docs" / f"{page}.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    (row,) = re.findall(rf"^\| `{name}\b.*", section("commands", "Commands"), re.M)
    flags = (line.split() for line in surface.commands(cli.get_command(None, name), name))
    options = {word for words in flags for word in words if word.startswith("--")}
    assert options - {*re.findall(r"--[\w-]+", row), "--vault", "--json"} == set()


@pytest.mark.parametrize(
    ("kind", "page", "heading"), [("tool", "api", "MCP tools"), ("claude-memory tool", "moving-in", "claude-memory")]
)
def test_every_tool_and_argument_is_documented(kind, page, heading):
    text = section(page, heading)
    found = re.findall(rf"^{kind} (\w+) (?:requires )?(\w+):", PUBLIC, re.M)
    for tool, argument in [*found, *((name, name) for name in re.findall(rf"^{kind} (\w+)$", PUBLIC, re.M))]:
        (row,) = re.findall(rf"^\| [^|]*`{tool}`.*", text, re.M)
        assert re.search(rf"`{argument}\??`", row), (tool, argument)
    assert len(found) > 20


def test_every_route_and_python_name_is_documented():
    patterns = {"HTTP API": r"^route (\w+ \S+)$", "Python API": r"^python (?:\w+\.)?([a-zA-Z]\w*)(?:\(\))?$"}
    for heading, pattern in patterns.items():
        names, text = re.findall(pattern, PUBLIC, re.M), section("api", heading)
        assert names and [name for name in names if f"`{name}" not in text] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*\]\(docs/(.*)\)", PAGES[0].read_text(), re.M)
    assert sorted(listed) == [page.name for page in PAGES[1:]]


def test_the_pages_that_the_source_names_exist():
    files = [*(CHECKOUT / "memvault").rglob("*.py"), *(CHECKOUT / "scripts").rglob("*.py"), *CHECKOUT.glob("*.sh")]
    named = {name for file in files for name in re.findall(r"\bdocs/[\w-]+\.md", file.read_text())}
    assert named and [name for name in named if not (CHECKOUT / name).exists()] == []


def test_the_first_block_of_the_graph_page_runs_in_order(machine):
    lines = walkthrough.blocks(CHECKOUT / "docs" / "graph.md", "sh")[0].splitlines()
    said = {line: machine.run(*shlex.split(line, comments=True)[1:]).stdout for line in lines}
    (path,) = (text for line, text in said.items() if "--to Redis" in line)
    assert all(said.values()) and "Postgres" in path
    assert [relation["type"] for relation in machine.json("graph", "Postgres")["relations"]] == ["alternative_to"]


def test_shown_output_must_match_except_where_it_is_left_out():
    assert walkthrough.fits("Saved …: a\n  note", "Saved 3f2a: a note\n")
    assert not walkthrough.fits("Saved …: a note", "Saved 3f2a: a note, twice")
    assert not walkthrough.fits("…two…one…", "one two")


def test_every_setting_is_documented():
    assert re.findall(r"^\| `([a-z_]+)` ", section("commands", "Settings"), re.M) == list(config.KEYS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(errors="replace"), re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_is_a_valid_call(page):
    commands = "\n".join(command for command, _ in walkthrough.steps(page))
    for line in re.findall(r"^memvault (.*)", commands, re.M):
        command, words = cli, shlex.split(re.sub(r" [<>] \S+| \[--.*", "", line), comments=True)
        while words and isinstance(command, click.Group) and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
        assert command.make_context("memvault", words).args == [], line


@pytest.mark.parametrize("page", ["architecture", "vault-format"])
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"[` ]((?:[a-z_]+/)*[a-z_]+\.py)\b", (CHECKOUT / "docs" / f"{page}.md").read_text())
    roots = CHECKOUT, CHECKOUT / "memvault", CHECKOUT / "memvault" / "core"
    assert named and [name for name in named if not any((root / name).exists() for root in roots)] == []
