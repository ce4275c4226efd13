"""Keeps notes in memory, for a server that lists the whole vault again after every change."""

import json
from collections.abc import Callable
from typing import Any

from memvault.index.catalog.note_query import COLUMNS, note_from
from memvault.model import Note


class KeptNotes:
    def __init__(self, rows: Callable[..., list[Any]]) -> None:
        self._rows = rows
        self._notes: dict[int, Note] = {}
        self._read = "", 0  # which catalog they are from, and up to which change

    def in_files(self, files: list[int]) -> dict[int, Note]:
        """Return the note in each of these files, reading only those that are new or have changed."""
        (now,) = self._rows("SELECT instance, (SELECT coalesce(max(number), 0) FROM touched) FROM about")
        if now[0] != self._read[0]:
            self._notes.clear()
        elif now != self._read:
            for (file,) in self._rows("SELECT file FROM touched WHERE number > ?", self._read[1]):
                self._notes.pop(file, None)
        self._read = now
        if unread := [file for file in files if file not in self._notes]:
            query = f"SELECT {COLUMNS}, file FROM notes WHERE file IN (SELECT value FROM json_each(?))"
            self._notes |= {row[-1]: note_from(row) for row in self._rows(query, json.dumps(unread))}
        return {file: self._notes[file] for file in files if file in self._notes}
