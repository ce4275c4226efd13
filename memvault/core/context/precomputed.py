"""Gives a new session the context that the worker made ready, if nothing that it came from has changed.

Building one takes less time than importing the code that does, so this imports none of that.
"""

import contextlib
import json
import os
import sqlite3
import time
from pathlib import Path
from typing import Any, TypedDict

from memvault import __version__, health
from memvault.core.context import already_sent as told
from memvault.core.context import usage
from memvault.index.catalog import changed_files
from memvault.index.catalog.folder import NoteFolder
from memvault.system.paths import absolute


class Opening(TypedDict):
    text: str
    told: list[str]
    is_counted: bool
    # What must still hold:
    version: str
    vault: str  # as the settings name it
    tops: list[tuple[str, str, str]]  # of the vault and the sources
    stamps: dict[str, int | None]  # of other files
    failures: list[str]
    until: float
    swept: float  # when the transcripts in these folders were last looked at
    folders: list[str]


def stamp_of(path: str) -> int | None:
    try:
        return changed_files.stamp_of(os.stat(path))
    except OSError:
        return None


def ready(home: str, project: str, session_id: str, source: str, transcript: str) -> str | None:
    """None if the context has to be built. Whatever is wrong here is met, and mended or reported, on that way."""
    for file in Path(home).glob("vaults/*/index/catalog.sqlite") if source not in ("resume", "compact") else ():
        with (
            contextlib.suppress(sqlite3.Error, OSError, ValueError, KeyError),
            contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", timeout=0.1, uri=True)) as database,
        ):
            if (opening := _current(database, home, project, session_id)) and _is_swept(
                opening, transcript, session_id
            ):
                told.begin(file.parents[1], session_id, source, opening["told"])
                if opening["is_counted"]:
                    usage.append(file.parents[1], "session-start", opening["text"])
                return opening["text"]
    return None


def _current(database: sqlite3.Connection, home: str, project: str, session_id: str) -> Opening | None:
    def rows(query: str, *parameters: object) -> list[Any]:
        return database.execute(query, parameters).fetchall()

    database.execute("BEGIN")
    for (stored,) in rows("SELECT opening FROM openings WHERE project = ?", project):
        opening: Opening = json.loads(stored)
        vault = os.path.realpath(absolute(os.environ.get("MEMVAULT_VAULT") or opening["vault"]))
        holds = (
            (opening["version"], opening["tops"][0][0]) == (__version__, vault)
            and time.time() < opening["until"]
            and all(stamp != 0 and stamp_of(path) == stamp for path, stamp in opening["stamps"].items())
            and opening["failures"] == health.failures(home)
            and not rows("SELECT 1 FROM notes WHERE session_id = ? LIMIT 1", session_id or "\0")
            and not any(NoteFolder(*top).recent_changes(rows).files for top in opening["tops"])
        )
        return opening if holds else None
    return None


def _is_swept(opening: Opening, transcript: str, session_id: str) -> bool:
    """Whether capture has seen the other transcripts of the project as they are."""
    folder = os.path.dirname(transcript)
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        return True
    with os.scandir(folder) as listing:
        others = [each for each in listing if each.name.endswith(".jsonl") and each.name != f"{session_id}.jsonl"]
    return not others or (
        folder in opening["folders"] and max(each.stat().st_ctime for each in others) < opening["swept"]
    )
