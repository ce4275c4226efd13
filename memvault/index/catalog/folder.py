"""Follows a folder of notes, the vault or a source, and tells the catalog which files to read again."""

from __future__ import annotations

import os

from memvault.index.catalog import changed_files
from memvault.index.catalog.changed_files import FileChanges
from memvault.system.inotify import FolderWatch, is_local

TYPE_CHECKING = False  # importing `typing` would slow the start hook
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Collection
    from typing import Any

    Rows = Callable[..., list[Any]]

SCHEMA = (
    """CREATE TABLE files (
        path BLOB PRIMARY KEY, stamp INTEGER, day TEXT, content TEXT, problem TEXT, is_plain INTEGER) WITHOUT ROWID""",
    "CREATE INDEX files_by_day ON files (day, stamp)",
    # A folder gets its stamp only after everything in it has been recorded.
    "CREATE TABLE folders (path BLOB PRIMARY KEY, stamp INTEGER, day TEXT) WITHOUT ROWID",
    "CREATE INDEX folders_by_day ON folders (day, stamp)",
)
_RECENT_SESSIONS = 300
# Start watching at this survey. A sync makes fewer, and would spend more on a watch than it saves.
_WATCH_FROM = 7


def span(prefix: str) -> tuple[bytes, bytes]:
    """Return the lower and upper bound of the paths that start with `prefix`."""
    return os.fsencode(prefix), os.fsencode(prefix[:-1] + chr(ord(prefix[-1]) + 1))


class NoteFolder:
    def __init__(self, top: str, prefix: str = "", skipped: str = "") -> None:
        """Follow `top`, whose paths start with `prefix` in the catalog, except for its subfolder `skipped`."""
        self._top, self._prefix, self._skipped = top, prefix, os.fsencode(skipped)
        self._surveys = 0
        self._watch: FolderWatch | None = None
        self._is_recorded = False

    @property
    def is_watched(self) -> bool:
        return self._watch is not None and self._watch.is_open

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    def changes(self, rows: Rows, list_all: bool) -> FileChanges | None:
        """Return what differs from the catalog, or None if the watch has seen nothing since `record`."""
        self._surveys += 1
        if self._watch and self._watch.is_quiet() and self._is_recorded and not list_all:
            return None
        self._is_recorded = False
        if self._surveys == _WATCH_FROM:
            self._watch = FolderWatch(self._top)
        return self._survey(rows, "", (), list_all)

    def recent_changes(self, rows: Rows, days: Collection[str] = ()) -> FileChanges:
        """Return what differs from the catalog, ignoring old sessions, unless they began on one of `days`.

        Old sessions are nearly all of a large vault.
        """
        query = "SELECT day FROM files WHERE day < ? ORDER BY day DESC LIMIT 1 OFFSET ?"
        found = rows(query, changed_files.TIMELESS, _RECENT_SESSIONS)
        since = found[0][0] if found else ""
        return self._survey(rows, since, [day for day in days if day < since], list_all=False)

    def path_of(self, path: bytes) -> str:
        """Return the catalog's path for a path relative to this folder."""
        return self._prefix + os.fsdecode(path)

    def record(self, database: sqlite3.Connection | None, changes: FileChanges) -> None:
        """Store the folders' new stamps. Call this only after every changed file has been read.

        `database` may be None if no folder has changed.
        """
        prefix = os.fsencode(self._prefix)
        for path, stamp in changes.folders.items():
            assert database
            if stamp is not None:
                database.execute(
                    "REPLACE INTO folders VALUES (?, ?, ?)", (prefix + path, stamp, changed_files.day_of(path))
                )
                continue
            database.execute("DELETE FROM folders WHERE path = ?", (prefix + path,))
            # The folder may be back by now, and another process may have stamped its parent: have that listed again.
            parent = os.path.dirname(path) or changed_files.TOP
            if parent not in changes.folders:
                database.execute("UPDATE folders SET stamp = 0 WHERE path = ?", (prefix + parent,))
        self._is_recorded = True

    def _survey(self, rows: Rows, since: str, days: Collection[str], list_all: bool) -> FileChanges:
        def is_wanted(folder: bytes) -> bool:
            if folder == self._skipped or (since and (day := changed_files.day_of(folder)) < since and day not in days):
                return False
            if self._watch:
                self._watch.add(folder)
            return True

        # Read the folders first. If another process stamps one in between, it is merely listed once more.
        folders, files = self._known(rows, "folders", since, days), self._known(rows, "files", since, days)
        if self._watch:
            self._watch.cover(folders)
        return changed_files.changes(self._top, files, folders, is_wanted, list_all or not is_local(self._top))

    def _known(self, rows: Rows, table: str, since: str, days: Collection[str]) -> dict[bytes, int]:
        """Return the stamps that `table` holds for this folder's paths, of `days` and from the day `since` on."""
        if self._prefix:
            start, end = span(self._prefix)
            query = f"SELECT substr(path, {len(start) + 1}), stamp FROM {table} WHERE path >= ? AND path < ?"
        else:
            # Leave out the sources, whose paths start with a dot. The path `.` itself is the vault's top folder.
            start, end = span(".")
            query = f"SELECT path, stamp FROM {table} WHERE (+path <= ? OR +path >= ?)"
        if not since:
            return dict(rows(f"{query} ORDER BY path", start, end))  # the order in which the disk answers soonest
        known = dict(rows(f"{query} AND day >= ?", start, end, since))
        for day in days:
            known.update(rows(f"{query} AND day = ?", start, end, day))
        return known
