"""Reads one file into the catalog's tables."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memvault.index.catalog import changed_files, evidence_rows, plain_notes
from memvault.local_time import is_floating
from memvault.model import source_of
from memvault.redact import Redactor
from memvault.vault import layout
from memvault.vault.sources import Source, Sources

if TYPE_CHECKING:
    from memvault.index.catalog.passages import Parsed

    Ahead = dict[tuple[str, str], Parsed]  # by path and content

MAX_NOTE_BYTES = 50_000_000
_MOST_AHEAD = 5_000_000  # bytes


class Ingester:
    def __init__(self, root: Path, redactor: Redactor, sources: Sources) -> None:
        self._root = root
        self._redactor = redactor
        self._sources = sources
        self.ahead: Ahead = {}  # `update` takes a file from here if its content is still the same

    def parse(self, files: Iterable[tuple[str, bytes]]) -> "Ahead":
        """Parse files of the vault, given by path and bytes. One whose date is its file's time is left out."""
        from memvault.index.catalog import passages

        parsed = {(path, _content(data)): passages.parse(path, data, 0, self._redactor) for path, data in files}
        return {key: each for key, each in parsed.items() if each.is_dated}

    def parse_files(self, paths: list[str]) -> "Ahead":
        """Read and parse files of the vault. Whatever is wrong with one is left for `update` to report."""
        files = []
        for path in paths:
            with suppress(OSError):
                if (
                    not source_of(path)
                    and (self._root / path).is_file()
                    and (self._root / path).stat().st_size <= _MOST_AHEAD
                ):
                    files.append((path, (self._root / path).read_bytes()))
        return self.parse(files)

    def update(self, database: sqlite3.Connection, path: str, sources: dict[str, Source]) -> bool:
        """Bring one file's rows up to date, and return True if it had changed."""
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
        content = _content(data) + problem
        stamp = changed_files.stamp_of(stat)
        undated = f"{content} {int(stat.st_mtime)}"  # a note with no date changes when its file's time does
        unchanged = "UPDATE files SET stamp = ? WHERE path = ? AND content IN (?, ?)"
        if database.execute(unchanged, (stamp, key, content, undated)).rowcount:
            return False
        if problem or data == self._skeleton.get(path):
            self._drop_note(database, key)
        else:
            from memvault.index.catalog import passages  # the parsers, which a hook seldom needs

            parsed = self.ahead.pop((path, content), None) or passages.parse(
                path, data, stat.st_mtime, self._redactor, source
            )
            problem = parsed.problem
            content = content if parsed.is_dated else undated
            self._store(database, key, parsed)
        day = changed_files.day_of(key.partition(b"/")[2] if source else key)
        row = key, stamp, day, content, problem, plain_notes.is_plain(key, data)
        database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", row)
        return True

    def drop(self, database: sqlite3.Connection, path: str) -> bool:
        """Remove one file's rows, and return True if it had any."""
        key = os.fsencode(path)
        self._drop_note(database, key)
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
        row = {
            "file": file,
            "id": note.id,
            "kind": note.kind,
            "title": note.title,
            "project": note.project,
            "path": key,
            "created": int(note.created.timestamp()),
            "updated": int(note.updated.timestamp()),
            "session_id": note.session_id,
            "host": note.host,
            "parent_id": note.parent_id,
            "tags": json.dumps(note.tags),
            "files": json.dumps(note.files),
            "part": note.part,
            "supersedes": json.dumps(parsed.supersedes),
            "author": note.author,
            "is_bare": note.is_bare,
            "source": note.source,
            "stated_project": note.project,
            "claims": parsed.claims,
            "is_page": note.is_page,
            "outcome": note.outcome,
            "branches": json.dumps(note.branches),
            "is_substantial": note.is_substantial,
            "commits": json.dumps(parsed.commits),
            "marks": lineage.marks.value,
            "expires": lineage.expires,
            "inline_tags": json.dumps(note.inline_tags),
            "created_floats": is_floating(note.created),
            "updated_floats": is_floating(note.updated),
        }
        insert = f"REPLACE INTO notes ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        file = database.execute(insert, tuple(row.values())).lastrowid
        database.execute("DELETE FROM note_keys WHERE file = ?", (file,))
        database.execute("DELETE FROM origins WHERE file = ?", (file,))
        database.executemany("INSERT INTO note_keys VALUES (?, ?)", [(name, file) for name in lineage.keys])
        origins = [(name, file, int(origin)) for origin, name in lineage.origins]
        database.executemany("INSERT INTO origins VALUES (?, ?, ?)", origins)
        database.execute("DELETE FROM awaited WHERE file = ?", (file,))
        awaited = [(file, number, name) for number, names in enumerate(lineage.awaited) for name in names]
        database.executemany("INSERT INTO awaited VALUES (?, ?, ?)", awaited)
        self._store_passages(database, file, parsed)
        evidence_rows.store(database, file, parsed.evidence, parsed.recoveries)

    def _store_passages(self, database: sqlite3.Connection, file: int | None, parsed: "Parsed") -> None:
        """Store a file's passages. Unchanged ones keep their ids, so a session is indexed only where it grew."""
        old = database.execute(
            "SELECT turn, is_user, is_prose, at, marks, hash, id FROM passages WHERE file = ?", (file,)
        )
        unclaimed = {row[:-1]: row[-1] for row in old}
        wanted = {(*passage[:-1], _hash(passage.text)): passage.text for passage in parsed.passages}
        for row, text in wanted.items():
            if unclaimed.pop(row, None) is None:
                added = database.execute(
                    "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (file, *row, len(text))
                )
                database.execute("INSERT INTO texts VALUES (?, ?)", (added.lastrowid, text))
        database.executemany("DELETE FROM passages WHERE id = ?", [(passage,) for passage in unclaimed.values()])


def _content(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
