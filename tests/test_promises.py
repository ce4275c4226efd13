"""What users stored, and what programs rely on, keeps working.

Nothing in fixtures/format-1 may ever be changed. fixtures/public.txt may only grow.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from memvault.model import KINDS
from support import surface

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_1 = FIXTURES / "format-1"
NOTE_KEYS = ("id", "kind", "title", "project", "path", "date", "session_id", "text")


def answers(machine):
    states = {state: machine.notes("--state", state) for state in ("pinned", "pending", "superseded")}
    shown = (machine.json("show", note["path"]) for notes in (machine.notes(), *states.values()) for note in notes)
    (touch,) = machine.json("blame", "settings.py", "--project", "shop")["sessions"]
    return {
        "notes": {note["path"]: {key: note[key] for key in NOTE_KEYS} for note in shown},
        "states": {state: sorted(note["id"] for note in notes) for state, notes in states.items()},
        "entities": sorted(each["name"] for each in machine.json("graph", "--search")["entities"]),
        "relations": sorted([r["source"], r["type"], r["target"]] for r in machine.json("graph")["relations"]),
        "conflicts": machine.json("status")["conflicts"],
        "commits": [commit["hash"] for commit in touch["commits"]],
    }


@pytest.fixture
def old(new_machine):
    machine = new_machine("laptop")
    shutil.copytree(FORMAT_1 / "vault", machine.vault)
    machine.run("init")
    return machine


def test_a_format_1_vault_opens_whole(old):
    expected = json.loads((FORMAT_1 / "answers.json").read_text())
    assert answers(old) == expected and old.json("status")["unreadable_notes"] == {}
    kinds = {note["kind"] for note in [*expected["notes"].values(), *old.notes("--kind", "entity")]}
    assert kinds == set(KINDS)
    assert [hit["turn"] for hit in old.hits("数据库") + old.hits("desktop")] == [4, 5]
    assert "Prefer pnpm" in old.run("context", "--project", "shop").stdout


def test_what_a_format_1_vault_captured_forgot_excluded_and_purged_stays_so(old):
    before = old.files()
    old.run("scan", FORMAT_1 / "transcripts", "--strict")
    old.run("sync")
    assert old.files() == before
    assert "Quillfeather" not in old.json("remember", "Ask Quillfeather Hosting")["title"]


@pytest.mark.parametrize(
    "command",
    [
        ["remember", "New"],
        ["scan", FORMAT_1 / "transcripts"],
        ["sync"],
        ["init"],
        ["pin", "My notes/Ideas.md"],
        ["forget", "Postgres", "--yes"],
        ["projects", "rename", "shop", "store"],
        ["import", "list.md", "--project", "shop"],
    ],
    ids=lambda command: command[0],
)
def test_a_newer_format_is_read_but_not_written(old, command, monkeypatch):
    monkeypatch.chdir(old.home)
    (old.home / "list.md").write_text("- A memory\n")
    old.write("memvault.yaml", "format: 2\n")
    before = old.files(), old.git("rev-parse", "HEAD")
    assert "Update memvault" in old.run(*command, code=1).stderr
    assert old.hits("pnpm") and (old.files(), old.git("rev-parse", "HEAD")) == before


def answers_in_json(machine):
    (machine.home / "list.md").write_text("- A memory\n")
    (machine.home / "folder").mkdir()
    session, note = machine.notes("--kind", "session")[0]["id"], machine.notes("--kind", "task")[0]["id"]
    shop = ["--project", "shop"]
    for arguments in (
        *([name] for name in ("init", "list", "status", "stats", "graph", "projects", "review", "sync")),
        ["scan", FORMAT_1 / "transcripts"],
        ["index", "--no-vectors"],
        ["search", "sessions", "--include-history"],
        ["show", session],
        ["blame", "settings.py", *shop],
        ["context", *shop],
        ["handoff", "show", *shop],
        ["remember", "New", *shop],
        ["edit", note, "Changed"],
        ["history", note],
        ["diff", note],
        ["pin", note],
        ["forget", note, "--yes"],
        ["prune"],
        ["redact"],
        ["exclude", "/srv/private"],
        ["import", machine.home / "list.md", *shop],
        ["sources", "add", machine.home / "folder"],
        ["install", "--host", "claude-code"],
        ["uninstall"],
    ):
        yield from surface.json_keys(arguments[0], machine.json(*arguments))


def test_the_public_surface_only_grows(old):
    """To add to it: UPDATE_PUBLIC=1 scripts/test -k public_surface. That never removes a line."""
    found = {*surface.commands(), *surface.settings(), *surface.python(), *answers_in_json(old)}
    found |= {*surface.tools(old), *surface.routes(old)}
    file = FIXTURES / "public.txt"
    promised = set(file.read_text().splitlines())
    assert sorted(promised - found) == [], "programs written against a release would break"
    demands = [line for line in found - promised if line.partition(" requires ")[0] in promised - {line}]
    assert demands == [], "an old call would lack these"
    if os.environ.get("UPDATE_PUBLIC"):
        file.write_text("".join(f"{line}\n" for line in sorted(found)))
    else:
        assert sorted(found - promised) == [], "these would be promised for ever; if that is meant, add them"
