"""Lets a session's opening wait for the worker's pull, where the opening comes with the first prompt.

Such a host leaves no time between waking the worker and asking where work stopped. But it starts the MCP server as
it launches, and that wakes the worker too. So the pull has usually landed before a person has typed anything.
"""

import contextlib
import json
import os
import time

from memvault import health
from memvault.system.paths import private_folder
from memvault.system.state import load_state
from memvault.text import digest

_MOST_SECONDS = 4
_FRESH_SECONDS = 300  # for which the pull at a host's launch will do
_POLL_SECONDS = 0.02
_LAUNCH = "launch"


def note_launch(home: str) -> None:
    """Record that a host has just started this process as its MCP server."""
    _write(home, _LAUNCH, time.time())


def note_sync(home: str, vault: str, began: float) -> None:
    """Record that the worker has finished a sync, or failed at one, that it began at this time."""
    _write(home, _name(vault), began)


def wait(home: str, vault: str, asked: float) -> None:
    """Wait briefly for the sync that was asked for at this time, unless the one at the host's launch is done."""
    if health.read(home, "sync", os.path.realpath(vault)).get("error"):  # probably offline, and the session is told so
        return
    launched, server = _read(home, _LAUNCH)
    since = launched if 0 <= asked - launched < _FRESH_SECONDS and _is_alive(server) else asked
    deadline = time.monotonic() + _MOST_SECONDS
    while not since <= _read(home, _name(vault))[0] <= time.time() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _name(vault: str) -> str:
    return digest(os.path.realpath(vault))


def _read(home: str, name: str) -> tuple[float, int]:
    """Return a record's time, and the process that wrote it."""
    return load_state(os.path.join(home, "pulls", name), lambda pair: (float(pair[0]), int(pair[1])), (0.0, 0))


def _write(home: str, name: str, at: float) -> None:
    # A record that is missing or half written only makes a hook wait.
    with contextlib.suppress(OSError), open(os.path.join(private_folder(home, "pulls"), name), "w") as file:
        json.dump([at, os.getpid()], file)
