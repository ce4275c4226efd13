"""The vault that each session was given when it started. It keeps that one, whichever folder it goes to.

Hooks import this, so it needs only `json` and `os`.
"""

import json
import os
import time

from memvault.system.named_vaults import DEFAULT
from memvault.system.paths import private_folder
from memvault.system.state import load_state

FOLDER = "session-vaults"
_KEPT_SECONDS = 90 * 86_400


def remember(home: str, session_id: str, record: dict[str, str]) -> None:
    """Record a session's `vault` by name, and the `folder` and `project` for which it was chosen."""
    private_folder(home, FOLDER)
    with open(f"{_path(home, session_id)}.{os.getpid()}", "w", encoding="utf-8") as file:
        json.dump(record, file)
    os.replace(file.name, _path(home, session_id))


def recall(home: str, session_id: str) -> dict[str, str]:
    return load_state(_path(home, session_id), dict, {}) if session_id else {}


def drop_old(home: str) -> None:
    """Delete the old records of the default vault's sessions. Any other may be all that keeps a session out of it."""
    folder = os.path.join(home, FOLDER)
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        try:
            is_old = time.time() - entry.stat().st_mtime > _KEPT_SECONDS
            if is_old and load_state(entry.path, lambda record: record["vault"], DEFAULT) == DEFAULT:
                os.unlink(entry.path)
        except FileNotFoundError:
            continue


def _path(home: str, session_id: str) -> str:
    name = "".join(character if character.isascii() and character.isalnum() else "-" for character in session_id[:200])
    return os.path.join(home, FOLDER, f"{name}.json")
