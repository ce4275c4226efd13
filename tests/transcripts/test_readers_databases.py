"""A host's live database is never written to, never held, and never read whole again."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from memvault.events import Reading
from memvault.transcripts import READERS
from memvault.transcripts.common import database
from support import hosts_transcripts as made
from support.hosts_transcripts import DATABASES

# In a process of its own, as a host is: within one, SQLite shares its locks.
HOST = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for line in sys.stdin:
    connection.executescript(line)
    print("done", flush=True)
"""


@pytest.fixture
def live():
    processes = []

    def start(path):
        host = subprocess.Popen(
            [sys.executable, "-c", HOST, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        processes.append(host)

        def run(script):
            print(script, file=host.stdin, flush=True)
            assert host.stdout.readline() == "done\n"

        run.process = host
        return run

    yield start
    for host in processes:
        host.kill()
        host.communicate()


def snapshot(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def reword(kind, old, new):
    table, column = ("part", "data") if kind is made.Opencode else ("cursorDiskKV", "value")
    return f"UPDATE {table} SET {column} = replace({column}, '{old}', '{new}');"


def texts(recording, reading=None):
    sessions = READERS[recording.host].read(recording.path, reading or Reading())
    return [event.text for session in sessions for event in session.events]


@pytest.mark.parametrize("kind", DATABASES)
@pytest.mark.parametrize("state", ["closed", "open", "writing", "exclusive", "killed", "copied"])
def test_what_is_in_the_log_is_read_and_no_file_changes(tmp_path, live, kind, state):
    recording = kind(tmp_path / "a b?#%").talk("draft", "Hi").save()
    host = live(recording.path)
    host(("PRAGMA locking_mode = EXCLUSIVE;" if state == "exclusive" else "") + reword(kind, "draft", "final"))
    if state == "writing":
        host("BEGIN EXCLUSIVE;" + reword(kind, "final", "uncommitted"))
    elif state == "closed":
        host.process.stdin.close()
        host.process.stdin = None
        host.process.wait()
    elif state in ("killed", "copied"):
        host.process.kill()
        host.process.wait()
    if state == "copied":
        recording.path.with_name(f"{recording.path.name}-shm").unlink()
    before = snapshot(recording.path.parent)
    assert texts(recording) == ["final", "Hi"]
    assert snapshot(recording.path.parent) == before


@pytest.mark.parametrize("kind", DATABASES)
@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_the_host_can_write_and_checkpoint_in_the_middle_of_a_reading(tmp_path, live, kind, journal):
    recording = kind(tmp_path).talk("One", "Two", "Three").save()
    host = live(recording.path)
    host(f"PRAGMA journal_mode = {journal};" + reword(kind, "One", "1"))
    sessions = READERS[kind.host].read(recording.path, Reading())
    events = iter(next(sessions).events)
    assert next(events).text == "1"
    host(f"BEGIN EXCLUSIVE; {reword(kind, 'nothing', 'x')} COMMIT; PRAGMA journal_mode = TRUNCATE;")
    assert [event.text for event in events] == ["Two", "Three"]


@pytest.mark.parametrize("kind", DATABASES)
def test_only_changed_sessions_are_read_again_even_beside_an_excluded_one(machine, monkeypatch, kind):
    recordings = [kind(machine.home, f"s{n}").talk(f"question {n}", "Answer", "Bye").save() for n in range(3)]
    kind(machine.home, "s9", "/srv/private").talk("question in private", "Answer").save()
    machine.run("exclude", "/srv/private")
    assert machine.json("scan")["new"] == 3
    fetched, batch = [], database._batch
    monkeypatch.setattr(database, "_batch", lambda *given: fetched.append(batch(*given)) or fetched[-1])
    with closing(recordings[1].connect()) as connection:
        recordings[1].assistant("More").write(connection)
        assert machine.json("scan")["updated"] == 1
    assert [f"question {n}" in str(fetched) for n in (0, 1, 2, "in private")] == [False, True, False, False]
    machine.run("forget", "s0", "--yes")
    machine.run("exclude", "/srv/private", "--undo")
    machine.run("scan")
    assert {note["session_id"] for note in machine.notes("--kind", "session")} == {"s1", "s2", "s9"}


@pytest.mark.parametrize("kind", DATABASES)
def test_no_credential_is_read(tmp_path, monkeypatch, kind):
    recording = kind(tmp_path).talk("Hello").save()
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    assert texts(recording) == ["Hello"]
    assert statements and all(each.split()[0] == "SELECT" and "credential" not in each for each in statements)
    assert all("WHERE key = 'composer." in each for each in statements if "ItemTable" in each)


@pytest.mark.parametrize("kind", DATABASES)
def test_a_bad_row_stays_named_while_other_sessions_change(machine, kind):
    recording = kind(machine.home, "s1").talk("first", "second", "third").save()
    with closing(recording.connect()) as connection:
        connection.execute(reword(kind, '"second"', "second"))
    for other in ("s2", "s3"):
        kind(machine.home, other).talk("Hello").save()
        (problem,) = machine.json("scan")["skipped"]
        assert "is not a JSON object" in problem["reason"] and not problem["whole_file"]
    assert machine.turns(recording) == [("user", "first\n\nthird")]


def test_a_damaged_page_costs_one_session_until_it_is_mended(machine):
    recording = made.Opencode(machine.home, "s1").talk("x" * 20_000, "Hi").save()
    made.Opencode(machine.home, "s2").talk("Hello").save()
    whole = recording.path.read_bytes()
    page = next(start for start in range(0, len(whole), 4096) if whole[start + 4 : start + 4096] == b"x" * 4092)
    recording.path.write_bytes(whole[:page] + b"\xff" * 4 + whole[page + 4 :])
    scanned = machine.json("scan")
    assert scanned["new"] == 1 and scanned["skipped"][0]["reason"].startswith("session s1: the database can't be read")
    recording.path.write_bytes(whole)
    assert machine.json("scan", "--strict")["new"] == 1


@pytest.mark.parametrize("kind", DATABASES)
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_reply_that_is_still_arriving_is_taken_once(machine, monkeypatch, kind, is_killed):
    recording = kind(machine.home).talk("Question", "Half")
    if kind is made.Opencode:
        growing = recording.records[-1]["parts"][-1]
        growing["time"] = {"start": time.time() * 1000}
    else:
        growing, recording.composer["status"] = recording.records[-1], "generating"
        growing["createdAt"] = time.time() * 1000
    recording.save()
    machine.run("scan")
    assert machine.turns(recording) == [("user", "Question")]
    if is_killed:
        module = "opencode.messages" if kind is made.Opencode else "cursor.state"
        monkeypatch.setattr(f"memvault.transcripts.{module}._STREAMING", -made.timedelta(seconds=5))
    else:
        growing |= {"text": "Half and the rest", "time": {"start": time.time() * 1000, "end": 1}}
        getattr(recording, "composer", {}).pop("status", None)
        recording.save()
    machine.run("scan")
    assert machine.turns(recording)[1:] == [("assistant", "Half" if is_killed else "Half and the rest")]


@pytest.mark.parametrize("layout", ["workspace", "central", "central by id", "table"])
def test_cursor_finds_the_project_in_each_index(tmp_path, layout):
    recording = made.Cursor(tmp_path).talk("Hello")
    del recording.composer["workspaceIdentifier"]
    workspace = made.Cursor(tmp_path)
    workspace.path = recording.path.parents[1] / "workspaceStorage/abc/state.vscdb"
    entry = {"composerId": made.ID, "name": "Greeting"}
    identifier = {"uri": {"fsPath": "/srv/my shop"}} if layout == "central" else {"id": "abc"}
    with closing(workspace.connect()) as own, closing(recording.save().connect()) as central:
        workspace.path.with_name("workspace.json").write_text('{"folder": "file:///srv/my%20shop"}')
        if layout == "workspace":
            own.execute(
                "INSERT INTO ItemTable VALUES ('composer.composerData', ?)", [json.dumps({"allComposers": [entry]})]
            )
        elif layout == "table":
            central.execute("CREATE TABLE composerHeaders (composerId, workspaceId, value)")
            central.execute("INSERT INTO composerHeaders VALUES (?, 'abc', ?)", [made.ID, json.dumps(entry)])
        else:
            listed = json.dumps({"allComposers": [entry | {"workspaceIdentifier": identifier}]})
            central.execute("INSERT INTO ItemTable VALUES ('composer.composerHeaders', ?)", [listed.encode()])
    (session,) = READERS["cursor"].read(recording.path, Reading())
    assert (session.cwd, session.titles) == ("/srv/my shop", ["Greeting"])


@pytest.mark.parametrize("order", [(made.Cursor, made.CursorAgent), (made.CursorAgent, made.Cursor)])
def test_cursor_keeps_a_conversation_twice_and_the_vault_once(machine, order):
    for kind in order:
        recording = made.working_day(kind(machine.home)).save()
        machine.run("scan", "--strict")
    made.working_day(made.CursorAgent(machine.home)).talk("Only in the transcript").save()
    machine.run("scan", "--strict")
    turns = [text for _, text in machine.turns(recording)]
    assert turns[2:] == ["yes", "Done.", "yes", "Done.", "Only in the transcript"]
    assert turns[1].count("round(total, 2)") == turns[1].count("1 failed") == 1


def test_cursor_keeps_bubbles_that_its_list_lacks(machine):
    recording = made.Cursor(machine.home).talk("One", "Two", "Taken back", "Timeless")
    del recording.records[-1]["createdAt"]
    recording.save()
    del recording.records[2:]
    for prompt in ("Three", "Four"):
        recording.user(prompt).save()
        machine.run("scan")
    assert [text for _, text in machine.turns(recording)] == ["One", "Two", "Taken back\n\nThree", "Timeless", "Four"]
