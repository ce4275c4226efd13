"""What `--help` shows, and what a mistyped command is told."""

import importlib
import pkgutil
import re
import subprocess
import sys

import click
import pytest

import memvault.cli
from memvault.cli.commands import COMMANDS, GROUPS, load
from memvault.cli.main import cli
from support.machine import Machine

WITH_SUBCOMMANDS = [name for name in COMMANDS if isinstance(load(name), click.Group)]


@pytest.fixture
def fresh(new_machine):
    return new_machine("newcomer")


def help_at(machine: Machine, columns, *command):
    """CliRunner forces a width of its own, so this goes without it."""
    with machine.active(COLUMNS=str(columns)):
        context = click.Context(cli, info_name="memvault", **cli.context_settings)
        for name in command:
            context = click.Context(context.command.get_command(context, name), context, name)
        return context.get_help()


def test_every_command_is_in_exactly_one_group():
    modules = [importlib.import_module(f"memvault.cli.{m.name}") for m in pkgutil.iter_modules(memvault.cli.__path__)]
    defined = {each for module in modules for each in vars(module).values() if isinstance(each, click.Command)}
    below = {each for group in defined if isinstance(group, click.Group) for each in group.commands.values()}
    assert sorted(each.name for each in defined - below - {cli}) == sorted(COMMANDS)


@pytest.mark.parametrize("columns", [80, 200])
def test_each_command_has_one_whole_line_under_its_group(fresh, columns):
    shown = help_at(fresh, columns)
    for heading, lines in GROUPS.items():
        assert f"\n{heading}:\n" + "".join(f"  {name:10}  {line}\n" for name, line in lines.items()) in shown
        assert all(line.endswith(".") and not line.endswith("..") for line in lines.values())
    assert re.findall(r"^  (\w+)  ", shown, re.M)[:2] == ["search", "show"]


def test_a_narrow_terminal_wraps_the_lines_and_cuts_none(fresh):
    shown = " ".join(help_at(fresh, 50).split())
    assert [line for lines in GROUPS.values() for line in lines.values() if line not in shown] == []


@pytest.mark.parametrize("name", WITH_SUBCOMMANDS)
def test_no_subcommands_line_is_cut_off(fresh, name):
    listing = " ".join(help_at(fresh, 80, name).partition("Commands:")[2].split())
    for each in load(name).commands.values():
        assert f"{each.name} {' '.join(each.help.split(chr(10) * 2)[0].split())}" in listing
    assert "..." not in listing


@pytest.mark.parametrize("name", COMMANDS)
def test_all_help_fits_in_80_columns(fresh, name):
    pages = [(name,), *((name, each) for each in getattr(load(name), "commands", ()))]
    assert [line for page in pages for line in help_at(fresh, 80, *page).splitlines() if len(line) > 80] == []


def test_help_imports_no_command(fresh):
    command = [sys.executable, "-X", "importtime", "-P", "-m", "memvault", "--help"]
    done = subprocess.run(command, env=fresh.env, capture_output=True, text=True, check=True)
    assert "Everyday:" in done.stdout and "memvault.cli.commands" in done.stderr
    assert re.findall(r" (memvault\.(?:core|redact|index|vault)|git|numpy|rich)$", done.stderr, re.M) == []


def test_help_is_also_a_word(fresh):
    for command in ((), ("search",), ("config", "set")):
        assert fresh.run("help", *command).stdout == fresh.run(*command, "--help").stdout


@pytest.mark.parametrize(
    "typed, meant", [("serach", "search"), ("Status", "status"), ("instal", "install"), ("ls", "list")]
)
def test_a_mistyped_command_gets_a_suggestion(fresh, typed, meant):
    cause, _ = fresh.run(typed, "x", code=2).stderr.splitlines()
    assert f"no command '{typed}'. Did you mean `memvault {meant}`" in cause


@pytest.mark.parametrize("typed", ["frobnicate", "--bogus", ""])
def test_what_resembles_no_command_is_named_in_two_lines(fresh, typed):
    cause, remedy = fresh.run(typed, code=2).stderr.splitlines()
    assert typed in cause and "Did you mean `" not in cause and "--help" in remedy
