"""The list of sessions that ran with `MEMVAULT_CAPTURE=off`.

The hook adds a session itself, before any sweep can read its transcript.
"""

import os

from memvault.system.paths import private_folder
from memvault.system.state import name_for


def is_switched_off() -> bool:
    return os.environ.get("MEMVAULT_CAPTURE", "").strip().lower() in ("off", "0", "false", "no")


def add(home: str, session_id: str) -> None:
    private_folder(home, "uncaptured")
    with open(_path(home, session_id), "w"):
        pass


def has(home: str, session_id: str) -> bool:
    return os.path.exists(_path(home, session_id))


def has_any(home: str) -> bool:
    return os.path.isdir(os.path.join(home, "uncaptured"))


def remove(home: str, session_id: str) -> None:
    if has(home, session_id):
        os.unlink(_path(home, session_id))


def _path(home: str, session_id: str) -> str:
    return os.path.join(home, "uncaptured", f"{name_for(session_id)}.off")
