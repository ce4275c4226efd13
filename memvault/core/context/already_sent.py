"""Records what each session has been told, so that nothing is said twice. `state` is the vault's state folder."""

from __future__ import annotations

import contextlib
import os
import time

from memvault.system.paths import private_folder
from memvault.system.state import load_state, name_for, save_state

TYPE_CHECKING = False  # importing `pathlib` would slow the start hook
if TYPE_CHECKING:
    from pathlib import Path

_KEPT_SECONDS = 30 * 86_400


def keys(state: str | Path, session_id: str) -> list[str] | None:
    """Return the keys of what a session has been told, or None if nothing is known of it."""
    return load_state(_file(state, session_id), list, None)


def remember(state: str | Path, session_id: str, said: list[str]) -> None:
    """Replace the record of what a session has been told."""
    private_folder(str(state), "told")
    save_state(_file(state, session_id), list(dict.fromkeys(said)))


def begin(state: str | Path, session_id: str, source: str, said: list[str]) -> None:
    """Record what a session was told at its start.

    A resumed session keeps its whole record. After compaction the model no longer sees the memories, so they may be
    sent again; only the keys of where work stopped are kept.
    """
    if session_id:
        earlier = [key for key in keys(state, session_id) or () if source == "resume" or key.startswith("stop ")]
        remember(state, session_id, [*earlier, *said])


def arrivals_key(elsewhere: str, branch: str) -> str:
    """Return the key which records that a session has been told of all handoffs and other machines' work."""
    return f"elsewhere {elsewhere} {branch}"


def drop_old(state: Path) -> None:
    """Delete the records that haven't changed for 30 days."""
    for file in (state / "told").glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def _file(state: str | Path, session_id: str) -> str:
    return os.path.join(state, "told", f"{name_for(session_id)}.json")
