"""A failed sync is tried again although nothing wakes the worker."""

import json
import os
import time
from pathlib import Path

import pytest

from memvault.files import write_atomic
from memvault.system import sync_retry, worker_process
from support.machine import git, wait_until


def next_retry(machine, tries):
    """Wait for the retry that follows so many failed ones, and return its file and details."""

    def found():
        requests = ((Path(path), worker_process.details_of(path)) for path in sync_retry.scheduled(str(machine.state)))
        return next((each for each in requests if each[1].get("tries") == str(tries + 1)), None)

    retry = wait_until(found)
    machine.wait_for_worker()  # the pause holds no lock that a worker needs
    return retry


def is_timer_running(machine):
    if (lock := worker_process.try_lock(str(machine.state), sync_retry.LOCK)) is not None:
        os.close(lock)
    return lock is None


@pytest.fixture
def offline(machine, remote):
    """Return the place of a remote that was out of reach when the worker tried to push a note."""
    machine.run("init", "--remote", remote)
    machine.write("plan.md", "A plan")
    away = remote.rename(remote.with_name("away"))
    machine.spawn("hook", "session-end").communicate()
    return away


def test_the_pause_grows_until_the_remote_is_back(machine, remote, offline):
    for tries in range(2):
        file, details = next_retry(machine, tries)
        assert float(details["due"]) - file.stat().st_mtime == pytest.approx(sync_retry.PAUSES[tries], abs=1)
        if tries:
            offline.rename(remote)
        write_atomic(file, json.dumps(details | {"due": str(time.time())}).encode())
    wait_until(lambda: git(remote, "show", "HEAD:plan.md", check=False) == "A plan")
    machine.wait_for_worker()
    assert not sync_retry.scheduled(str(machine.state)) and not is_timer_running(machine)


def test_a_sync_by_hand_ends_the_timer(machine, remote, offline):
    next_retry(machine, 0)
    offline.rename(remote)
    machine.run("sync")
    assert not sync_retry.scheduled(str(machine.state))
    wait_until(lambda: not is_timer_running(machine), 5)


def test_the_retries_come_to_an_end(tmp_path):
    sync_retry.schedule(str(tmp_path), "vault", len(sync_retry.PAUSES))
    assert not sync_retry.scheduled(str(tmp_path))
