"""What users stored, and what programs rely on, keeps working.

Nothing in fixtures/format-1 or fixtures/format-1-additions may ever be changed. The second has the kinds of file that
release 0.2 added, to be laid over the first. fixtures/public.txt may only grow.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from memvault.model import KINDS
from support import surface
from support.lessons import lessons
from support.machine import all_objects, git
from support.resuming import Copy
from support.teams import shared
from support.vaults import checkout, session_in

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_1 = FIXTURES / "format-1"
ADDITIONS = FIXTURES / "format-1-additions"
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


@pytest.fixture
def newer(new_machine):
    machine = new_machine("desktop")
    for folder in (FORMAT_1, ADDITIONS):
        shutil.copytree(folder / "vault", machine.vault, dirs_exist_ok=True)
    machine.run("init")
    return machine


def session_id(number):
    """Return the id of one of the frozen transcripts."""
    return f"{number:08}-0000-4000-8000-000000000000"


def added_answers(machine):
    notes = [*machine.notes("--limit", "99"), *machine.notes("--state", "superseded")]
    added = (note for note in notes if (ADDITIONS / "vault" / note["path"]).exists())
    keys = (*NOTE_KEYS, "outcome", "forked_from", "fork_of", "resumed_from")
    shown = (note | machine.json("show", note["path"]) for note in added)
    return {note["path"]: {key: note[key] for key in keys if key in note} for note in shown}


def test_the_additions_open_whole_and_change_no_earlier_answer(newer):
    expected, found = json.loads((FORMAT_1 / "answers.json").read_text()), answers(newer)
    added = json.loads((ADDITIONS / "answers.json").read_text())
    assert added_answers(newer) == added and newer.json("status")["unreadable_notes"] == {}
    files = {path.relative_to(ADDITIONS / "vault").as_posix() for path in (ADDITIONS / "vault").rglob("*.md")}
    assert set(added) == {path for path in files if not path.startswith("projects/")}
    assert {path: found["notes"][path] for path in expected["notes"]} == expected["notes"]
    superseded = [note["title"] for note in newer.notes("--state", "superseded", "--project", "garden")]
    assert sorted(superseded) == ["Ferns need shade", "Roses need sun", "The gate is green"]


def test_what_the_additions_captured_removed_and_moved_stays_so(newer):
    before = newer.files()
    newer.run("scan", FORMAT_1 / "transcripts", ADDITIONS / "transcripts")
    for export in (ADDITIONS / "chats").iterdir():
        newer.run("import", export, "--strict")
    newer.run("sync")
    assert newer.files() == before

    newer.run("scan", ADDITIONS / "later")  # forks of a forgotten session and of an excluded one
    assert newer.hits("scarecrow") and not newer.hits("moles") and "Answer the letter" not in newer.text()
    for file in (ADDITIONS / "removed").iterdir():  # one was moved; the other was pruned, and then forgotten
        newer.write(file.name, file.read_bytes())
    assert not newer.hits("blunt") and not newer.hits("monthly")


def test_a_frozen_session_goes_on_with_a_new_outcome_and_keeps_its_title(newer):
    transcript = newer.transcript(session_id=session_id(12), cwd="/tmp/garden", start="2026-05-01T09:00:00")
    transcript.talk("Is that deep enough for carp?", "Carp need three metres, so dig on.")
    transcript.save((ADDITIONS / "transcripts" / transcript.path.name).read_bytes() + transcript.data())
    newer.run("scan")
    (note,) = (note for note in newer.notes("--limit", "99") if note["session_id"] == transcript.session_id)
    assert (note["title"], note["outcome"]) == ("Plan the pond", "Carp need three metres, so dig on.")
    assert len(newer.turns(transcript)) == 4


def test_frozen_sessions_are_resumed_with_their_calls_and_their_origin(newer):
    records = Copy(newer, session_id(11)).records
    blocks = [
        block
        for each in records
        if isinstance(found := each.get("message", {}).get("content"), list)
        for block in found
    ]
    calls = {block["id"]: block["input"].get("command") for block in blocks if block["type"] == "tool_use"}
    results = {calls[each["tool_use_id"]]: str(each["content"]) for each in blocks if each["type"] == "tool_result"}
    assert "soaked 3 beds" in results["make soak"] and "dripping" in results["make drip"]
    resumed = Copy(newer, newer.hits("fountain")[0]["id"]).text
    assert resumed.index("Dig two metres") < resumed.index("Add a fountain")


def test_the_frozen_dismissal_holds(newer):
    assert [lesson["text"] for lesson in lessons(newer, project="garden")] == ["`make test`"]
    shutil.rmtree(newer.vault / "dismissed")
    assert lessons(newer, "pitfall", "garden")


def test_what_the_additions_keep_private_reaches_no_team(newer, team):
    newer.run("sources", "add", team, "--team", "--project", "garden", "--author", "Ada", "--yes")
    assert all(text in shared(team) for text in ("roses south", "gate is black", "works here"))
    for word in ("birdhouse", "glazier"):  # what made each private is forgotten
        assert newer.hits(word) and word not in all_objects(team)


def test_the_frozen_routes_hold(newer):
    places = {"bypattern": checkout(newer, "example.com/acme/till"), "byfolder": "/srv/job/a", "bymove": "/srv/orchard"}
    for word, folder in (places | {"bydropped": "/srv/allotment"}).items():
        session_in(newer, folder, word, "Ok")
    newer.run("scan")
    assert newer.hits("bydropped") and not any(word in newer.text() for word in places)
    newer.run("vaults", "add", "work")
    newer.run("scan")
    assert all(newer.hits(word, "--vault", "work") for word in places)


def test_the_frozen_record_of_a_move_takes_the_note_out_of_history(old):
    (file,) = (ADDITIONS / "removed").glob("the-client-*")
    path = old.write(f"memories/orchard/{file.name}", file.read_bytes())
    old.run("sync")
    path.unlink()
    shutil.copytree(ADDITIONS / "vault", old.vault, dirs_exist_ok=True)
    assert "pays monthly" in all_objects(old.vault)
    old.run("sync")
    assert "pays monthly" not in all_objects(old.vault)


def join_frozen_remote(machine):
    """Join a copy of the frozen encrypted remote."""
    folder = shutil.copytree(ADDITIONS / "encrypted", machine.home / "encrypted")
    for command in (["init"], ["add", "."], ["commit", "-m", "Encrypted"], ["clone", "--bare", ".", f"{folder}.git"]):
        git(folder, *command)
    key = "AGE-SECRET-KEY-" + (ADDITIONS / "made-up-key.txt").read_text().strip()
    machine.run("init", "--remote", f"{folder}.git", MEMVAULT_KEY=key)
    return machine


def test_the_frozen_encrypted_remote_opens_whole_and_takes_more(new_machine):
    machine = join_frozen_remote(new_machine("laptop"))
    assert {note["title"] for note in machine.notes()} == {"The well is forty feet deep", "The pump is Italian"}
    machine.run("remember", "The hose leaks")
    assert machine.json("sync")["pushed"] and "hose" not in all_objects(machine.home / "encrypted.git")


def added_answers_in_json(machine, encrypted):
    garden, lesson = ["--project", "garden"], lessons(machine, project="garden")[0]["id"]
    session, fork, copy = (machine.hits(word)[0]["id"] for word in ("tomatoes", "bulbs", "fountain"))
    machine.run("remember", "The sale is on", "--expires", "2020-01-01", *garden)
    for name, *arguments in (
        ["list", "--kind", "session"],
        ["show", fork],
        ["show", copy],
        ["lessons", *garden],
        ["lessons keep", lesson, *garden],
        ["lessons dismiss", lesson, *garden],
        ["recap", "--since", "2020"],
        ["resume", session, "--host", "claude-code", "--print"],
        ["review reject", "--all", "--kind", "stale", "--yes"],
        ["review undo"],
        ["vaults add", "work"],
        ["vaults move", "shed", "work", "--keep-history"],
        ["vaults"],
        ["search", "pond", "--all-vaults"],
        ["vaults remove", "work", "--yes"],
    ):
        yield from surface.json_keys(name, machine.json(*name.split(), *arguments))
    yield from surface.json_keys("key", encrypted.json("key"))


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


def test_the_public_surface_only_grows(old, newer, new_machine):
    """To add to it: UPDATE_PUBLIC=1 scripts/test -k public_surface. That never removes a line."""
    found = {*surface.commands(), *surface.settings(), *surface.python(), *answers_in_json(old)}
    found |= {*surface.tools(old), *surface.routes(old), *surface.variables()}
    found |= set(added_answers_in_json(newer, join_frozen_remote(new_machine("encrypted"))))
    file = FIXTURES / "public.txt"
    promised = set(file.read_text().splitlines())
    assert sorted(promised - found) == [], "programs written against a release would break"
    demands = [line for line in found - promised if line.partition(" requires ")[0] in promised - {line}]
    assert demands == [], "an old call would lack these"
    if os.environ.get("UPDATE_PUBLIC"):
        file.write_text("".join(f"{line}\n" for line in sorted(found)))
    else:
        assert sorted(found - promised) == [], "these would be promised for ever; if that is meant, add them"
