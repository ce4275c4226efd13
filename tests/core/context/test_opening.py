"""The context that the worker makes ready is the one that a hook would build, or isn't used."""

import json
import os
import subprocess
import sys
import time
from datetime import timedelta

import pytest

from memvault import dates, health
from memvault.core.context import precomputed
from memvault.hook import main, reply
from memvault.system import worker_process


@pytest.fixture
def prepared(machine, monkeypatch):
    monkeypatch.setattr(reply, "_REFRESH_SECONDS", 30)
    monkeypatch.setattr(reply, "_ANSWER_SECONDS", 30)
    machine.earlier = machine.capture("Count the walruses", "There are nine.")
    tomorrow = (dates.now() + timedelta(days=1)).isoformat()
    machine.write("rule.md", f"---\nid: abcdef012345\nkind: fact\nexpires: {tomorrow}\n---\nPrices are in cents.")
    with machine.active():
        worker_process.request(str(machine.state), {})
    machine.wait_for_worker()
    return machine


def payload(machine, session_id="now"):
    transcript = machine.projects / "-home-dev-shop" / f"{session_id}.jsonl"
    return {"session_id": session_id, "cwd": "/home/dev/shop", "source": "startup", "transcript_path": str(transcript)}


def start(machine, session_id="now", **variables):
    with machine.active(**variables):
        return reply.answer(str(machine.state), payload(machine, session_id) | {"event": "session-start"}, "")


def test_a_prepared_start_imports_no_workspace_and_counts_as_told(prepared, monkeypatch):
    command = [sys.executable, "-X", "importtime", "-m", "memvault", "hook", "session-start"]
    done = subprocess.run(
        command, input=json.dumps(payload(prepared)), env=prepared.env, capture_output=True, text=True
    )
    prepared.wait_for_worker()
    text = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert "memvault.core.workspace" not in done.stderr
    assert "in cents" in text
    assert prepared.json("stats")["tokens_by_tool"]["session-start"] > 0
    with prepared.active():
        assert reply.answer(str(prepared.state), payload(prepared) | {"event": "prompt"}, "prices in cents") == ""
    monkeypatch.setattr(precomputed, "ready", lambda *_: None)
    assert start(prepared, "next") == text


def test_it_is_not_used_once_anything_that_it_came_from_has_changed(prepared, monkeypatch, tmp_path):
    machine, home = prepared, str(prepared.state)

    def is_ready(session_id="now", **variables):
        with machine.active(**variables):
            transcript = payload(machine, session_id)["transcript_path"]
            return precomputed.ready(home, "shop", session_id, "startup", transcript) is not None

    assert not is_ready(machine.earlier.session_id)
    assert not is_ready(MEMVAULT_VAULT=str(tmp_path))
    after_the_expiry = time.time() + 90_000
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: after_the_expiry)
        assert not is_ready()
    changes = [
        lambda: machine.edit("rule.md", "cents", "euros"),
        lambda: machine.write("new/note.md", "---\nkind: fact\n---\nA note."),
        lambda: machine.write("forgotten/0123456789ab.txt", "0123456789ab\n"),
        lambda: machine.run("remember", "Use pnpm.", "--global"),
        lambda: machine.run("config", "set", "context_tokens", "500"),
        lambda: machine.earlier.talk("And the seals?").save(),
        lambda: health.record(home, "", "sync", "no route"),
    ]
    for change in changes:
        assert is_ready()
        change()
        assert not is_ready()
        with machine.active():
            worker_process.request(home, {})
        machine.wait_for_worker()


def stored(machine):
    with machine.active():
        return precomputed.ready(str(machine.state), "shop", "now", "startup", payload(machine)["transcript_path"])


def test_a_prepared_start_imports_none_of_the_slow_modules(prepared):
    command = [sys.executable, "-X", "importtime", "-m", "memvault", "hook", "session-start"]
    prepared.write("daily/monday.md", "A plain note.")
    done = subprocess.run(
        command, input=json.dumps(payload(prepared)), env=prepared.env, capture_output=True, text=True
    )
    prepared.wait_for_worker()
    ours = done.stderr.partition("| site\n")[2]
    names = {line.split("|")[-1].strip() for line in ours.splitlines()}
    assert "in cents" in done.stdout and "memvault.hook.reply" in names
    assert not names & {"pathlib", "typing", "hashlib", "datetime", "threading"}


def test_a_plain_note_leaves_it_as_a_rebuild_would(prepared, monkeypatch):
    before = stored(prepared)
    prepared.write("daily/monday.md", "---\ntags:\n  - diary\naliases: [Monday]\n---\nI saw a walrus.")
    prepared.edit("Start.md", "\n", "\n\n")
    assert stored(prepared) == before and "in cents" in before
    monkeypatch.setattr(precomputed, "ready", lambda *_: None)
    assert start(prepared) == before


def test_an_edit_to_a_plain_note_that_a_memory_quotes_is_seen(prepared):
    prepared.write("prices.md", "The walrus sets the prices.")
    prepared.run("remember", "Finance sets the prices.", "--global", "--supersedes", "prices.md")
    with prepared.active():
        worker_process.request(str(prepared.state), {})
    prepared.wait_for_worker()
    assert "(replaced: The walrus sets" in stored(prepared)
    prepared.edit("prices.md", "The walrus", "Someone")
    assert "(replaced: Someone sets" in start(prepared)


@pytest.mark.parametrize(
    "edit",
    [
        lambda machine: (machine.vault / "rule.md").unlink(),
        lambda machine: machine.write("rule.md", "Prices are in cents."),
        lambda machine: machine.edit("rule.md", "kind: fact", "kind: fact\npending: true"),
        lambda machine: machine.write("newer.md", "---\nsupersedes: [abcdef012345]\n---\nPrices are in euros."),
        lambda machine: machine.write("forgotten/abcdef012345.txt", "abcdef012345\n"),
    ],
    ids=["deleted", "made plain", "made pending", "superseded", "forgotten"],
)
def test_a_memory_that_was_just_withdrawn_by_hand_is_not_told(prepared, edit):
    assert "in cents" in stored(prepared)
    edit(prepared)
    assert "- [fact abcdef012345]" not in start(prepared)


def test_an_old_session_that_it_names_is_checked_too(machine, monkeypatch):
    monkeypatch.setattr("memvault.index.catalog.folder._RECENT_SESSIONS", 0)
    first, _, _ = (machine.work(f"Build cart {day}", start=f"2026-03-0{day}T09:00") for day in (1, 2, 3))
    with machine.active():
        worker_process.request(str(machine.state), {})
    machine.wait_for_worker()
    assert "Build cart 1" in stored(machine)
    machine.file_of(first).unlink()
    assert stored(machine) is None


def test_the_answer_is_given_even_if_the_worker_cannot_start(prepared, monkeypatch, capfd):
    def refuse(*_):
        raise BlockingIOError("too many processes")

    monkeypatch.setattr(worker_process, "_start_worker", refuse)
    monkeypatch.setattr(main, "_read_payload", lambda: payload(prepared))
    with prepared.active():
        main.main(["session-start"])
    output, errors = capfd.readouterr()
    assert "in cents" in output and "too many processes" in errors
    (request,) = worker_process.waiting(str(prepared.state))
    os.unlink(request)  # or the test would wait for a worker to take it
