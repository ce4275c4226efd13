"""An opening that comes with the first prompt waits for the pull, but only when that can help."""

import json
import subprocess
import time

import pytest

from memvault import health
from memvault.core.sync import first_pull
from memvault.hook import reply


@pytest.mark.parametrize(("host", "event"), [("codex", "session-start"), ("gemini", "prompt")])
def test_the_opening_has_what_was_pushed_a_moment_ago(pair, host, event):
    laptop, desktop = pair
    desktop.run("scan")
    laptop.work("Move prices to cents")
    laptop.run("sync")
    payload = json.dumps({"session_id": "now", "cwd": "/home/dev/shop", "source": "startup"})
    command = [*desktop.command, "hook", event, "--host", host]
    done = subprocess.run(command, input=payload, env=desktop.env, capture_output=True, text=True)
    assert "Goal: Move prices to cents" in done.stdout


def test_it_waits_only_for_a_pull_that_may_yet_come(machine, remote, monkeypatch):
    home, vault = str(machine.state), str(machine.vault)
    monkeypatch.setattr(first_pull, "_MOST_SECONDS", 0.5)

    def waits(source="startup"):
        with machine.active():
            began = time.time()
            reply.wait_for_pull(home, {"source": source}, began)
        return time.time() - began >= 0.5

    assert not waits(), "there is no remote"
    machine.git("remote", "add", "origin", remote)
    first_pull.note_sync(home, vault, time.time())
    assert waits() and not waits("compact")
    first_pull.note_launch(home)
    assert waits(), "that sync began before the launch"
    first_pull.note_sync(home, vault, time.time())
    assert not waits()
    first_pull.note_launch(home)
    health.record(home, vault, "sync", "no route")
    assert not waits()
