"""Records what each session has been told, so that nothing is said twice. `state` is the vault's state folder."""

import contextlib
import json
import time
from pathlib import Path

from memvault.files import write_atomic
from memvault.system.state import load_state
from memvault.text import digest

_KEPT_SECONDS = 30 * 86_400


def keys(state: Path, session_id: str) -> list[str] | None:
    """Return the keys of what a session has been told, or None if nothing is known of it."""
    return load_state(_file(state, session_id), list, None)


def remember(state: Path, session_id: str, said: list[str]) -> None:
    """Replace the record of what a session has been told."""
    write_atomic(_file(state, session_id), json.dumps(list(dict.fromkeys(said))).encode(), is_durable=False)


def begin(state: Path, session_id: str, source: str, said: list[str]) -> None:
    """Record what a session was told at its start.

    A resumed session keeps its whole record. After compaction the model no longer sees the memories, so they may be
    sent again; only the keys of where work stopped are kept.
    """
    if session_id:
        earlier = [key for key in keys(state, session_id) or () if source == "resume" or key.startswith("stop ")]
        remember(state, session_id, [*earlier, *said])


def arrivals_key(elsewhere: str, branch: str) -> str:
    """Return the key that a session has been told once it knows of all that came from elsewhere."""
    return f"elsewhere {elsewhere} {branch}"


def drop_old(state: Path) -> None:
    """Delete the records that haven't changed for 30 days."""
    for file in (state / "told").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def _file(state: Path, session_id: str) -> Path:
    return state / "told" / f"{digest(session_id)}.json"
