"""Records how far each transcript has been read.

This only saves time: without it, capture reads everything again and stores nothing twice.
"""

import json
import os
import sqlite3
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from memvault.core.workspace import Workspace
from memvault.transcripts.common.reader import SESSIONS


@dataclass
class Bookmark:
    stamp: str = ""  # the file's size and times
    settings: str = ""
    reader: dict[str, Any] = field(default_factory=dict)
    ledgers: dict[str, int] = field(default_factory=dict)  # sizes by note id; one shrinks if the vault is rolled back
    problems: list[str] = field(default_factory=list)
    failed: bool = False  # the last reading failed, so the other fields are from the one before


class Bookmarks:
    def __init__(self, file: Path) -> None:
        try:
            self._database = self._open(file)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            file.unlink()
            self._database = self._open(file)

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        return cls(workspace.state / "bookmarks.sqlite")

    def close(self) -> None:
        self._database.close()

    def get(self, path: Path) -> Bookmark:
        row = self._database.execute("SELECT mark FROM marks WHERE path = ?", (os.fsencode(path),)).fetchone()
        return Bookmark(**json.loads(row[0])) if row else Bookmark()

    def put(self, path: Path, mark: Bookmark) -> None:
        self._database.execute("REPLACE INTO marks VALUES (?, ?)", (os.fsencode(path), json.dumps(asdict(mark))))

    def paths(self) -> set[str]:
        return {os.fsdecode(path) for (path,) in self._database.execute("SELECT path FROM marks")}

    def problems(self) -> dict[str, list[str]]:
        rows = self._database.execute("SELECT path, mark FROM marks WHERE json_array_length(mark, '$.problems')")
        return {os.fsdecode(path): json.loads(mark)["problems"] for path, mark in rows if os.path.exists(path)}

    def sizes(self) -> dict[str, int]:
        """Return the size in bytes of each session's transcript, by note id. Sessions in a database are left out."""
        marks = (Bookmark(**json.loads(mark)) for (mark,) in self._database.execute("SELECT mark FROM marks"))
        alone = (mark for mark in marks if mark.stamp and SESSIONS not in mark.reader)
        return {note_id: int(mark.stamp.split()[0]) for mark in alone for note_id in list(mark.ledgers)[:1]}

    @staticmethod
    def _open(file: Path) -> sqlite3.Connection:
        database = sqlite3.connect(file, timeout=60, isolation_level=None)
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS marks (path BLOB PRIMARY KEY, mark TEXT)")
        database.execute("SELECT count(mark) FROM marks").fetchone()  # finds damage now, not in mid-scan
        return database
