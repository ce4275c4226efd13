"""Asks for background work, and makes sure that exactly one worker does it.

A caller leaves a request file, then tries the worker's lock. If it gets the lock, it starts a worker that inherits it.
If not, the running worker will see the request, because it looks again after releasing the lock.

This is the one lock that doesn't use filelock. Hooks import this module, and importing filelock takes longer than a
whole hook. Leaving the lock to the worker is no better: every hook would then start a Python process, which makes a
burst of hooks more than twice as slow.
"""

import fcntl
import json
import os
import sys
import time

from memvault.system.paths import private_folder
from memvault.system.state import load_state

LOCK_DESCRIPTOR = 3  # where a worker finds the lock that it inherits
SET_ASIDE = ".later"  # the ending of a request that must be read again


def request(home: str, details: dict[str, str]) -> None:
    """Leave a request for the worker, and start a worker unless one is running."""
    leave_request(home, details)
    wake(home)


def leave_request(home: str, details: dict[str, str]) -> None:
    path = os.path.join(private_folder(home, "requests"), f"{time.time_ns()}-{os.getpid()}")
    with open(path, "w", encoding="utf-8") as file:
        json.dump(details, file)
    os.replace(path, path + ".json")


def wake(home: str) -> None:
    """Start a worker, unless one is running."""
    lock = try_lock(home)
    if lock is not None:
        try:
            _start_worker(home, lock)
        finally:
            os.close(lock)


def waiting(home: str) -> list[str]:
    """Return the paths of the requests that no worker has served yet, oldest first."""
    return requests_ending(home, ".json")


def set_aside(home: str) -> list[str]:
    """Return the paths of the requests that a worker failed on, kept because they name a project or tags."""
    return requests_ending(home, SET_ASIDE)


def requests_ending(home: str, ending: str) -> list[str]:
    folder = os.path.join(home, "requests")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(ending)]


def details_of(path: str) -> dict[str, str]:
    """Return a request's details, or an empty dict if its file is gone or damaged."""
    return load_state(path, dict, {})


def try_lock(home: str, name: str = "worker.lock") -> int | None:
    """Take a lock and return its descriptor, or None if it is held. Closing that releases it."""
    descriptor = os.open(os.path.join(home, name), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _start_worker(home: str, lock: int) -> None:
    # Hosts kill a cancelled hook's descendants, even in a new session: only a double fork escapes.
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            _become_worker(home, lock)
    finally:
        os._exit(0)


def _become_worker(home: str, lock: int) -> None:
    """Replace this process with a worker at low priority, which keeps the lock and no other open file."""
    # Move the lock out of the way, in case it is one of the descriptors about to be replaced.
    lock = fcntl.fcntl(lock, fcntl.F_DUPFD, LOCK_DESCRIPTOR + 1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)  # the host waits for the hook's pipes to close
        os.set_inheritable(stream, True)
    os.dup2(lock, LOCK_DESCRIPTOR)
    os.closerange(LOCK_DESCRIPTOR + 1, 1024)
    os.chdir(home)
    os.nice(10)
    # -E and -P stop the user's project from shadowing our modules, through PYTHONPATH or its working folder.
    command = [sys.executable, "-E", "-P", "-m", "memvault.worker"]
    os.execve(sys.executable, command, {**os.environ, "MEMVAULT_HOME": home})
