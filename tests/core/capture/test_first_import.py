"""A large import runs on every core, newest first, keeps nobody waiting, and writes what a slow one would."""

import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial

import pytest

from memvault import config
from memvault.core.capture import in_bulk
from memvault.core.capture import scan as scanning
from memvault.core.capture.scan import scan, transcripts
from memvault.core.workspace import discard_indexes
from memvault.errors import Unparsable
from memvault.index.catalog import database, in_parallel, passages
from memvault.index.keyword import fulltext
from memvault.system.process_pool import Pool
from memvault.vault.sessions.captured_keys import Ledger
from support.hosts_transcripts import Codex
from support.machine import all_objects, wait_until

KEY = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def any_import_is_large(monkeypatch):
    monkeypatch.setattr(in_bulk, "_WORTH_IT", 0)


def many_sessions(machine, number):
    made = []
    for index in range(number):
        transcript = machine.transcript(start=f"2026-03-01T{index // 60:02}:{index % 60:02}:00")
        made.append(transcript.user(f"Fix fault number{index}").edit("cart.py").assistant("Fixed. " * 800).save())
        os.utime(transcript.path, (1_780_000_000 + index,) * 2)
    return made


def test_it_writes_the_notes_that_one_process_would(machine, monkeypatch, tmp_path):
    secret = tmp_path / "secret"
    secret.mkdir()
    machine.run("exclude", secret)
    first, *others = many_sessions(machine, 12)
    first.subagent().talk("Look into it", "Found it").save()
    others[0].bash("cat .env", f"TOKEN={KEY}").bash(f"cat {secret}/plan.txt", "the hidden plan").save()
    others[1].save(b"not JSON\n" + others[1].data())
    # An old client's file that goes on with another's session, and is newer.
    machine.transcript(session_id=others[2].session_id, name="zz-later").talk("And then?", "More.").save()
    hidden = machine.transcript(cwd=secret, start="2026-03-02T09:00:00").talk("The hidden plan", "Yes").save()
    hidden.subagent("d4e5f6").talk("More of the hidden plan", "Yes").save()
    shutil.copytree(machine.home, tmp_path / "before")

    slow, expected = machine.json("scan"), machine.files()
    shutil.rmtree(machine.home)
    shutil.copytree(tmp_path / "before", machine.home)
    monkeypatch.setattr(in_bulk, "_WORTH_IT", 0)
    with machine.workspace() as workspace:
        brought = list(in_bulk.capture_in_bulk(workspace, transcripts(), "", "", bool))
    rest = machine.json("scan")

    assert sum(tally.new for tally in brought) == slow["new"] == 13 and rest["new"] == 0
    assert rest["skipped"] == slow["skipped"] != []
    assert machine.files() == expected
    assert not machine.holds(KEY) and "hidden plan" not in machine.text().lower()
    assert machine.git("status", "--porcelain") == ""


def test_a_fork_of_a_session_from_an_excluded_folder_stays_out(machine, any_import_is_large, monkeypatch):
    monkeypatch.setattr(in_bulk, "_MOST_PROCESSES", 1)
    machine.run("exclude", "/srv/job")
    for number, folder, word in ((1, "/srv/job", "walrus"), (2, "/srv/shop", "quince")):
        origin = Codex(machine.home, f"019cad00-0000-7000-8000-00000000010{number}", folder).talk("Begin", "Yes").save()
        os.utime(origin.path, (1_780_000_000,) * 2)
        fork = Codex(machine.home, f"019cad00-0000-7000-8000-00000000020{number}")
        fork.meta["forked_from_id"] = origin.session_id
        os.utime(fork.talk(f"More on the {word}", "Fine").save().path, (1_780_000_100,) * 2)
    machine.run("scan")
    assert "quince" in machine.text() and not machine.holds("walrus")


def test_files_that_continue_a_session_keep_their_order(machine, any_import_is_large, monkeypatch):
    monkeypatch.setattr(in_bulk, "_MOST_PROCESSES", 1)
    first = machine.transcript(start="2026-03-01T09:00:00").talk("One", "Two").save()
    for hour, texts in ((10, ("Three", "Four")), (11, ("Five", "Six"))):
        later = machine.transcript(session_id=first.session_id, name=f"zz-{hour}", start=f"2026-03-01T{hour}:00:00")
        os.utime(later.talk(*texts).save().path, (1_780_000_000 + hour,) * 2)
    machine.run("scan")
    assert [text for _, text in machine.turns(first)] == ["One", "Two", "Three", "Four", "Five", "Six"]


@pytest.mark.parametrize("processes", [1, 2])
def test_the_newest_come_first_and_are_committed_in_batches(machine, any_import_is_large, monkeypatch, processes):
    monkeypatch.setattr(scanning, "_COMMIT_AFTER", 50_000)
    monkeypatch.setattr(in_bulk, "_MOST_PROCESSES", processes)
    made, early = many_sessions(machine, 40), []

    def look(done, total):
        if done == 5:  # no more jobs are given out meanwhile, so the newest arrives only if it was among the first
            wait_until(lambda: made[-1].session_id in machine.text())
            early.append(machine.text())

    with machine.workspace() as workspace:
        scanned = scan(workspace, transcripts(), progress=look)
    assert made[-1].session_id in early[0] and made[0].session_id not in early[0]
    is_in = [each.session_id in early[0] for each in reversed(made)]
    # A second process may still be at work on any one of the newest, and each has been given its next.
    assert sum(is_in[: 4 + processes]) >= 5 and not any(is_in[4 + 2 * processes :])
    subjects = [line.split() for line in machine.git("log", "--format=%s", "--grep=^Capture").splitlines()]
    assert len(subjects) > 2 and scanned.new == 40
    assert machine.git("status", "--porcelain") == ""


def test_nothing_is_lost_if_the_other_processes_cannot_start(machine, any_import_is_large, monkeypatch):
    many_sessions(machine, 3)
    monkeypatch.setattr(sys, "executable", shutil.which("false"))
    assert machine.json("scan")["new"] == 3


def test_a_killed_import_leaves_no_process_and_is_finished_by_the_next(machine):
    made = many_sessions(machine, 220)
    with machine.spawn("scan") as process:
        wait_until(lambda: any(machine.vault.glob("sessions/*/*/*.md")))
        below = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True).stdout.split()
        process.kill()
    assert below

    def running():
        states = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(below)], capture_output=True, text=True).stdout
        return [state for state in states.split() if state[0] != "Z"]

    wait_until(lambda: not running())
    assert len(list(machine.vault.glob("sessions/*/*/*.md"))) < len(made)
    machine.run("scan")
    text = machine.text()
    assert all(text.count(f"\nFix fault number{index}\n") == 1 for index in range(len(made)))
    assert machine.git("status", "--porcelain") == ""


def meanwhile(machine, action):
    """Scan, and run `action` once, after the first session's first event has been read."""
    waiting = [action]

    def read(path, reading, reader):
        def events(real):
            for event in real:
                yield event
                while waiting:
                    waiting.pop()()

        for session in reader.read(path, reading):
            session.events = events(session.events)
            yield session

    with machine.workspace() as workspace:
        files = {path: replace(by, read=partial(read, reader=by)) for path, by in transcripts().items()}
        scanned = scan(workspace, files)
    assert not waiting and not scanned.skipped
    return scanned


def in_another_process(machine, *arguments, input=""):
    with machine.spawn(*arguments, stdin=subprocess.PIPE) as process:
        timer = threading.Timer(60, process.kill)
        timer.start()
        errors = process.communicate(input)[1]
        timer.cancel()
    assert process.returncode == 0, errors


def test_a_save_does_not_wait_for_a_session_that_is_being_read(machine):
    machine.transcript().talk("One", "Two").save()
    assert meanwhile(machine, lambda: in_another_process(machine, "remember", "Deploys go out on Fridays")).new == 1
    assert "Deploys go out on Fridays" in all_objects(machine.vault)


def test_a_session_that_another_scan_captures_meanwhile_is_kept_once(machine):
    transcript = machine.transcript().talk("One", "Two").save()
    assert meanwhile(machine, lambda: in_another_process(machine, "scan")).new == 0
    assert machine.turns(transcript) == [("user", "One"), ("assistant", "Two")]


def test_a_session_that_is_forgotten_meanwhile_stays_forgotten(machine):
    transcript = machine.capture("One", "Two")
    transcript.talk("A third walrus", "Four").save()
    meanwhile(machine, lambda: in_another_process(machine, "forget", transcript.session_id, "--yes"))
    assert not machine.holds("walrus")


def test_a_session_whose_parent_is_forgotten_meanwhile_stays_out(machine):
    parent = machine.capture("One", "Two")
    parent.subagent().talk("Find the walrus", "Found").save()
    meanwhile(machine, lambda: in_another_process(machine, "forget", parent.session_id, "--yes"))
    assert not machine.holds("walrus")


def test_text_that_is_purged_meanwhile_stays_out(machine):
    machine.run("remember", "The client is Walrusworth Holdings")
    machine.transcript().talk("Write to Walrusworth Holdings", "Done").save()
    meanwhile(machine, lambda: in_another_process(machine, "purge", "--yes", input="Walrusworth Holdings"))
    assert not machine.holds("Walrusworth")


def test_text_that_is_purged_while_a_note_waits_for_the_lock_stays_out_of_its_name(machine, monkeypatch):
    machine.run("remember", "The client is Walrusworth Holdings")
    machine.transcript().talk("Write to Walrusworth Holdings", "The letter is sent").save()
    waiting, read_ahead = ["Walrusworth Holdings"], database.Catalog.read_ahead

    def then_purge(catalog, files):
        read_ahead(catalog, files)
        while waiting:
            in_another_process(machine, "purge", "--yes", input=waiting.pop())

    monkeypatch.setattr(database.Catalog, "read_ahead", then_purge)
    machine.run("scan")
    assert not waiting and "The letter is sent" in all_objects(machine.vault)
    assert not machine.holds("Walrusworth")


@pytest.mark.parametrize(
    "change",
    [
        ("exclude", "/srv/job"),
        ("config", "set", "only_projects", "shop"),
        ("config", "set", "redact_patterns", "walrus"),
        ("vaults", "add", "work", "--folder", "/srv/job"),
    ],
    ids=" ".join,
)
def test_a_running_scan_follows_new_settings(machine, change):
    for name, folder, word in (("a", "job", "walrus"), ("b", "job", "walrus"), ("c", "shop", "quince")):
        machine.transcript(name=name, cwd=f"/srv/{folder}").talk(f"Count each {word} in {name}", "Done").save()
    meanwhile(machine, lambda: in_another_process(machine, *change))
    assert "quince" in machine.text() and "walrus" not in machine.text() + all_objects(machine.vault)


def test_a_running_scan_leaves_a_host_that_is_skipped_meanwhile(machine):
    machine.transcript().talk("Count each quince", "Done").save()
    Codex(machine.home, "019cad00-0000-7000-8000-000000000101", "/srv/shop").talk("Find the walrus", "Yes").save()
    assert meanwhile(machine, lambda: machine.run("config", "set", "skip_hosts", "codex")).new == 1
    assert "quince" in machine.text() and "walrus" not in machine.text()


def test_a_host_that_is_skipped_together_with_a_new_redaction_rule_stays_out(machine):
    machine.transcript().talk("Count each quince", "Done").save()
    Codex(machine.home, "019cad00-0000-7000-8000-000000000101", "/srv/shop").talk("Find the walrus", "Yes").save()

    def change():
        config.save(machine.state, "skip_hosts", ["codex"])
        config.save(machine.state, "redact_emails", ["true"])

    assert meanwhile(machine, change).new == 1 and "walrus" not in machine.text()


def test_the_other_processes_leave_a_host_that_was_skipped_before_they_started(machine, any_import_is_large):
    many_sessions(machine, 3)
    Codex(machine.home, "019cad00-0000-7000-8000-000000000101", "/srv/shop").talk("Find the walrus", "Yes").save()
    with machine.workspace() as workspace:
        files = transcripts()
        config.save(machine.state, "skip_hosts", ["codex"])
        assert scan(workspace, files).new == 3
    assert "walrus" not in machine.text()


def test_a_running_scan_stops_at_settings_that_cannot_be_read(machine):
    machine.transcript().talk("Find the walrus", "Done").save()
    with pytest.raises(Unparsable, match="unknown setting `exlude`"):
        meanwhile(machine, lambda: (machine.state / "config.yaml").write_text("exlude: /srv/job\n"))
    assert "walrus" not in machine.text()


def test_an_import_on_every_core_follows_a_new_exclusion(machine, any_import_is_large):
    many_sessions(machine, 40)
    for number in range(5):
        oldest = machine.transcript(cwd="/srv/job").talk(f"Find walrus {number}", "Done").save()
        os.utime(oldest.path, (1_770_000_000,) * 2)
    waiting = ["/srv/job"]

    def exclude_once(done, total):
        while waiting:
            in_another_process(machine, "exclude", waiting.pop())

    with machine.workspace() as workspace:
        scanned = scan(workspace, transcripts(), progress=exclude_once)
    assert (scanned.new, scanned.skipped) == (40, []) and not machine.holds("walrus")
    assert machine.git("status", "--porcelain") == ""


def test_sessions_of_one_second_are_not_compared_with_each_other_again_and_again(machine, monkeypatch):
    made = [machine.transcript(name=f"{index:02}").talk(f"Task {index}", "Done").save() for index in range(30)]
    fork = machine.transcript(name="fork")
    fork.records = [record | {"sessionId": fork.session_id} for record in made[7].records]
    fork.talk("Another way", "Done").save()
    loads, load = [], Ledger.load
    monkeypatch.setattr(Ledger, "load", lambda *arguments: loads.append(1) or load(*arguments))
    assert machine.json("scan")["new"] == 31
    assert len(loads) < 3 * 31
    assert machine.file_of(made[7]).stem in machine.file_of(fork).read_text().partition("shares_history_with")[2]


def test_an_index_built_on_every_core_gives_the_same_hits(machine, monkeypatch):
    many_sessions(machine, 30)
    machine.run("scan")
    monkeypatch.setattr(fulltext, "FIRST_SHARD", 1000)
    machine.run("index", "--no-vectors")
    expected = machine.hits("fault number7 cart")
    monkeypatch.setattr(fulltext, "_PARALLEL_FROM", 0)
    built_here, build = [], fulltext.FullText._build
    monkeypatch.setattr(fulltext.FullText, "_build", lambda *each: built_here.append(len(each[2])) or build(*each))
    machine.run("index", "--rebuild", "--no-vectors")
    assert sum(built_here) < 10
    assert machine.hits("fault number7 cart") == expected != []


def test_a_pool_gives_each_result_and_goes_on_without_a_process_that_fails():
    with Pool(2, partial(partial, int)) as pool:
        assert dict(pool.run(["1", "two", "3", "4", "5"])) == {"1": 1, "3": 3, "4": 4, "5": 5}


def test_a_plan_that_is_pasted_into_the_next_session_is_embedded_once(machine):
    plan = "# Move the cart\n\n" + " ".join(f"Step {number} moves one more table." for number in range(150))
    machine.transcript().user("Plan it").assistant("Here it is.").tool("ExitPlanMode", plan=plan).save()
    machine.capture(f"Implement the following plan:\n\n{plan}", "Done")
    with machine.workspace() as workspace:
        corpus = workspace.indexes.fulltext().corpus
        texts = workspace.catalog.texts(corpus.ids[workspace.indexes.unembedded(corpus)]).values()
    assert sum(text.count(" table") for text in texts) == 150


def test_a_catalog_built_on_every_core_gives_the_same_answers(machine, monkeypatch):
    machine.run("config", "set", "redact_emails", "true")
    many_sessions(machine, 30)
    machine.run("scan")
    machine.write("pasted.md", f"---\ncreated: 2026-03-01\n---\nThe cart's key is {KEY}; ask ann@example.org.")
    machine.write("undated.md", "A cart with no date")
    expected = (
        machine.hits("cart", "--limit", "40"),
        machine.notes(),
        machine.run("context", "--project", "shop").stdout,
    )
    monkeypatch.setattr(database, "_LONG_BACKLOG", 1)
    monkeypatch.setattr(in_parallel, "_BATCH_BYTES", 50_000)
    parsed_here, parse = [], passages.parse
    monkeypatch.setattr(passages, "parse", lambda path, *rest: parsed_here.append(path) or parse(path, *rest))
    with machine.workspace() as workspace:
        discard_indexes(workspace)
        workspace.catalog.refresh()
    assert "undated.md" in parsed_here and not any(path.startswith(("sessions", "pasted")) for path in parsed_here)
    found = machine.hits("cart", "--limit", "40"), machine.notes(), machine.run("context", "--project", "shop").stdout
    assert found == expected
    assert KEY.encode() not in machine.state_bytes() and b"ann@example" not in machine.state_bytes()
