"""A kill at any step leads, after the next run, to what an undisturbed run gives."""

from itertools import count

import pytest

from memvault import worker
from memvault.core.capture.scan import scan, transcripts
from memvault.core.removal import purge
from memvault.core.sync.run import sync
from memvault.vault import layout
from memvault.vault.git import repository
from support.encrypted import both_transports, readable
from support.killing import killed_at, restorable
from support.machine import all_objects, git


@pytest.fixture(autouse=True)
def short_wait_for_locks(monkeypatch):
    monkeypatch.setattr(repository, "_LOCK_WAIT", 0)


@both_transports
def test_the_worker_can_be_killed_at_every_step(pair, remote, tmp_path):
    laptop, desktop = pair
    laptop.run("config", "set", "backend", "off")
    growing = laptop.capture("One", "Two")
    laptop.write("shared.md", "---\nid: shared\n---\nfirst\nsecond\n")
    laptop.write("old.md", "To be deleted\n")
    for machine in pair:
        machine.run("sync")
    desktop.edit("shared.md", "first", "first, says the desktop")
    (desktop.vault / "old.md").unlink()
    desktop.run("sync")
    laptop.edit("shared.md", "first", "first, says the laptop")
    growing.talk("Three", "Four").save()

    def work():
        with laptop.workspace() as workspace:
            worker._work(workspace, {})

    def end_state():
        assert laptop.git("status", "--porcelain") == ""
        assert laptop.git("rev-parse", "HEAD") == git(readable(remote), "rev-parse", "HEAD")
        return laptop.files()

    with restorable(tmp_path) as restore:
        work()
        expected = end_state()
        assert len(expected) == len(layout.skeleton()) + 5 and len(laptop.turns(growing)) == 4
        for step in count():
            restore()
            if not killed_at(step, laptop, work):
                break
            with laptop.workspace() as workspace:  # as the worker does, but failures show
                scan(workspace, transcripts())
                sync(workspace)
            assert end_state() == expected, f"killed at step {step}"
    assert step > 20


@both_transports
@pytest.mark.parametrize("victim", ["purging", "adopting"])
def test_a_purge_can_be_killed_at_every_step_on_either_machine(pair, remote, tmp_path, victim):
    laptop, desktop = pair
    secret = "marmalade7sandwich"
    laptop.write(f"{secret}.md", f"The word is {secret}\nKept line\n")
    for machine in pair:
        machine.run("sync")
    machine = laptop if victim == "purging" else desktop
    machine.write("unpushed.md", "Not pushed yet\n")
    if victim == "adopting":
        laptop.run("purge", "--yes", input=secret)

    def work():
        with machine.workspace() as workspace:
            purge.purge(workspace, [secret]) if victim == "purging" else sync(workspace)

    with restorable(tmp_path) as restore:
        for step in count():
            restore()
            if not killed_at(step, machine, work):
                break
            work()
            assert secret not in all_objects(machine.vault) + machine.text(), f"killed at step {step}"
            pushed = git(readable(remote), "log", "--all", "-p")
            assert secret not in pushed and "Not pushed yet" in pushed
            assert machine.text().count("Kept line") == 1 and machine.git("status", "--porcelain") == ""
    assert step > 10
