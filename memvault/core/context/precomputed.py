"""Gives a new session the context that the worker stored, if nothing that it was built from has changed.

Importing the code that builds a context takes longer than building one, so this module imports none of it.
"""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import TypedDict

from memvault import __version__, health, local_time
from memvault.core.context import already_sent, usage
from memvault.index.catalog import changed_files, read_only
from memvault.system.paths import absolute
from memvault.vault.git.worktree import UNKNOWN, Worktree


class StoredContext(TypedDict):
    text: str
    told: list[str]
    is_counted: bool
    # The text is valid only while these still hold:
    version: str
    zone: str
    vault: str  # as the settings name it
    tops: list[tuple[str, str, str]]  # of the vault and the sources
    stamps: dict[str, int | None]  # of other files
    failures: list[str]
    until: float
    swept: float  # when the transcripts in these folders were last looked at
    folders: list[str]
    branches: list[str]  # that have work of their own, so that the opening for no branch isn't theirs


def key_of(project: str, branch: str) -> str:
    """Return the key under which the opening of a project's branch is stored."""
    return f"{project}\n{branch}"


def stamp_of(path: str) -> int | None:
    """Return a number that changes when the file does, or None if the file can't be reached."""
    try:
        return changed_files.stamp_of(os.stat(path))
    except OSError:
        return None


def ready(
    home: str, project: str, session_id: str, source: str, transcript: str, worktree: Worktree = UNKNOWN
) -> str | None:
    """Return the stored context and record it as sent, or return None if it has to be built.

    Errors are ignored here; the slow path repairs or reports them.
    """
    if source in ("resume", "compact"):
        return None
    for file in Path(home).glob("vaults/*/index/catalog.sqlite"):
        with (
            contextlib.suppress(read_only.Error, OSError, ValueError, KeyError),
            contextlib.closing(read_only.ReadOnlyCatalog(file)) as catalog,
        ):
            opening = _current(catalog, home, project, session_id, worktree.branch)
            if opening and _is_swept(opening, transcript, session_id):
                already_sent.begin(file.parents[1], session_id, source, opening["told"])
                if opening["is_counted"]:
                    usage.append(file.parents[1], "session-start", opening["text"])
                return opening["text"]
    return None


def _current(
    catalog: read_only.ReadOnlyCatalog, home: str, project: str, session_id: str, branch: str
) -> StoredContext | None:
    """Return the project's stored opening, if all that it was made from is unchanged."""
    own = catalog.opening(key_of(project, branch))
    if not (stored := own or catalog.opening(key_of(project, ""))):
        return None
    opening: StoredContext = json.loads(stored)
    vault = os.path.realpath(absolute(os.environ.get("MEMVAULT_VAULT") or opening["vault"]))
    holds = (
        (opening["version"], opening["tops"][0][0]) == (__version__, vault)
        and (own or branch not in opening["branches"])
        and opening["zone"] == local_time.zone()
        and opening["swept"] <= time.time() < opening["until"]  # the clock may have been set back
        and all(stamp != 0 and stamp_of(path) == stamp for path, stamp in opening["stamps"].items())
        and opening["failures"] == health.failures(home)
        and not catalog.knows_session(session_id)
        and not catalog.is_behind(opening["tops"])
    )
    return opening if holds else None


def _is_swept(opening: StoredContext, transcript: str, session_id: str) -> bool:
    """Return True if no other transcript in this one's folder has changed since capture last read them."""
    folder = os.path.dirname(transcript)
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        return True
    with os.scandir(folder) as listing:
        others = [each for each in listing if each.name.endswith(".jsonl") and each.name != f"{session_id}.jsonl"]
    return not others or (
        folder in opening["folders"] and max(each.stat().st_ctime for each in others) < opening["swept"]
    )
