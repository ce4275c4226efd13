"""Reads one file into the catalog's tables."""

import hashlib
import json
import os
import sqlite3
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memvault.index.catalog import changed_files
from memvault.model import source_of
from memvault.redact import Redactor
from memvault.vault import layout
from memvault.vault.sources import Source, Sources

if TYPE_CHECKING:
    from memvault.index.catalog.passages import Parsed

MAX_NOTE_BYTES = 50_000_000


class Intake:
    def __init__(self, root: Path, redactor: Redactor, sources: Sources) -> None:
        self._root = root
        self._redactor = redactor
        self._sources = sources

    def update(self, database: sqlite3.Connection, path: str, sources: dict[str, Source]) -> bool:
        """Says whether the file had changed."""
        key, source = os.fsencode(path), sources.get(source_of(path))
        file = self._sources.notes_of(source).resolve() / path.partition("/")[2] if source else self._root / path
        data, stat, problem = b"", None, ""
        try:
            stat = os.lstat(file) if os.path.realpath(file) == str(file) else None
            if stat and stat.st_size > MAX_NOTE_BYTES:
                problem = f"larger than {MAX_NOTE_BYTES // 1_000_000} MB, so not searched"
            elif stat:
                data = file.read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            stat = None
        except OSError as error:
            problem = f"can't be read: {error.strerror}"
        if stat is None:
            return self.drop(database, path)
        content = hashlib.sha256(data).hexdigest()[:24] + problem
        stamp = changed_files.stamp_of(stat)
        undated = f"{content} {int(stat.st_mtime)}"
        unchanged = "UPDATE files SET stamp = ? WHERE path = ? AND content IN (?, ?)"
        if database.execute(unchanged, (stamp, key, content, undated)).rowcount:
            return False
        if problem or data == self._skeleton.get(path):
            self._drop_note(database, key)
        else:
            from memvault.index.catalog import passages  # the parsers, which a hook seldom needs

            parsed = passages.parse(path, data, stat.st_mtime, self._redactor, source)
            problem = parsed.problem
            content = content if parsed.is_dated else undated
            self._store(database, key, parsed)
        day = changed_files.day_of(key.partition(b"/")[2] if source else key)
        database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (key, stamp, day, content, problem))
        return True

    def drop(self, database: sqlite3.Connection, path: str) -> bool:
        self._drop_note(database, key := os.fsencode(path))
        return database.execute("DELETE FROM files WHERE path = ?", (key,)).rowcount > 0

    @cached_property
    def _skeleton(self) -> dict[str, bytes]:
        return layout.skeleton()

    def _drop_note(self, database: sqlite3.Connection, key: bytes) -> None:
        database.execute("DELETE FROM passages WHERE file = (SELECT file FROM notes WHERE path = ?)", (key,))
        database.execute("DELETE FROM notes WHERE path = ?", (key,))

    def _store(self, database: sqlite3.Connection, key: bytes, parsed: "Parsed") -> None:
        note, lineage = parsed.note, parsed.lineage
        database.execute("DELETE FROM digests WHERE id IN (SELECT id FROM notes WHERE path = ?)", (key,))
        (file,) = database.execute("SELECT file FROM notes WHERE path = ?", (key,)).fetchone() or (None,)
        times = int(note.created.timestamp()), int(note.updated.timestamp())
        values = (file, note.id, note.kind, note.title, note.project, key, *times, note.session_id, note.host)
        lists = json.dumps(note.tags), json.dumps(note.files)
        standing = note.part, json.dumps(parsed.supersedes), note.author, note.is_bare, note.source
        graph = note.project, parsed.claims, note.is_page, json.dumps(parsed.commits)
        marks = lineage.marks.value, lineage.expires
        insert = f"REPLACE INTO notes VALUES ({', '.join('?' * 24)})"
        file = database.execute(insert, (*values, note.parent_id, *lists, *standing, *graph, *marks)).lastrowid
        database.execute("DELETE FROM note_keys WHERE file = ?", (file,))
        database.execute("DELETE FROM origins WHERE file = ?", (file,))
        database.executemany("INSERT INTO note_keys VALUES (?, ?)", [(name, file) for name in lineage.keys])
        origins = [(name, file, int(origin)) for origin, name in lineage.origins]
        database.executemany("INSERT INTO origins VALUES (?, ?, ?)", origins)
        # Passages that are still there keep their ids, so a growing session is indexed only where it grew.
        old = database.execute(
            "SELECT turn, is_user, is_prose, at, marks, hash, id FROM passages WHERE file = ?", (file,)
        )
        unclaimed = {row[:-1]: row[-1] for row in old}
        for row, text in {(*passage[:-1], _hash(passage.text)): passage.text for passage in parsed.passages}.items():
            if unclaimed.pop(row, None) is None:
                added = database.execute(
                    "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (file, *row, len(text))
                )
                database.execute("INSERT INTO texts VALUES (?, ?)", (added.lastrowid, text))
        database.executemany("DELETE FROM passages WHERE id = ?", [(passage,) for passage in unclaimed.values()])


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
