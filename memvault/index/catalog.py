"""A SQLite copy of the notes' properties and passages, kept in step with the vault's files."""

import hashlib
import json
import os
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memvault.errors import DamagedIndex
from memvault.index import aliases, passages
from memvault.model import SOURCE_PREFIX, Note, source_of
from memvault.redact import Redactor
from memvault.vault import layout
from memvault.vault.sources import Source, Sources

# Raise it when passages, the analyzer or these tables change: every index is then rebuilt.
VERSION = 3
MAX_NOTE_BYTES = 50_000_000

_SCHEMA = (
    "CREATE TABLE about (instance TEXT, settings TEXT, changes INTEGER)",
    "CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT, problem TEXT) WITHOUT ROWID",
    """CREATE TABLE notes (
        file INTEGER PRIMARY KEY, id TEXT, kind TEXT, title TEXT, project TEXT, path BLOB UNIQUE, created INTEGER,
        updated INTEGER, session_id TEXT, host TEXT, parent_id TEXT, tags TEXT, files TEXT, part TEXT,
        supersedes TEXT, author TEXT, is_bare INTEGER, source TEXT, stated_project TEXT, claims TEXT, is_page INTEGER,
        commits TEXT)""",
    "CREATE INDEX notes_that_supersede ON notes (created, id) WHERE supersedes != '[]'",
    "CREATE INDEX notes_by_id ON notes (id)",
    "CREATE INDEX notes_by_parent ON notes (parent_id)",
    "CREATE INDEX notes_by_session ON notes (session_id)",
    "CREATE INDEX notes_by_time ON notes (created)",
    # Ids are never reused: the keyword index refers to them.
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, turn INTEGER, is_user INTEGER, is_prose INTEGER,
        at INTEGER, marks INTEGER, hash INTEGER, size INTEGER)""",
    "CREATE INDEX passages_by_file ON passages (file)",
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT)",
    "CREATE TRIGGER drop_text AFTER DELETE ON passages BEGIN DELETE FROM texts WHERE id = old.id; END",
    *aliases.SCHEMA,
)
_NOTE_COLUMNS = (
    "id, kind, title, project, path, created, updated, session_id, host, parent_id, tags, files, author, is_bare"
)
_BATCH = 50


class Catalog:
    def __init__(self, file: Path, root: Path, redactor: Redactor, settings: str, sources: Sources) -> None:
        """`settings` stands for whatever besides the files decides what is stored."""
        self._file = file
        self._root = root
        self._redactor = redactor
        self._settings = f"{VERSION} {settings}"
        self._sources = sources
        self._skeleton = layout.skeleton()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def refresh(self) -> int:
        """Read the files that changed. Returns how many did."""
        if self._connection and (not self._file.exists() or self._file.stat().st_ino != self._inode):
            self.close()
        known = {os.fsdecode(path): stamp for path, stamp in self.rows("SELECT path, stamp FROM files")}
        found = dict(layout.walk_notes(self._root)) | dict(self._walk_sources())
        stale = [path for path, stat in found.items() if known.get(path) != _stamp(stat)]
        stale.sort(key=lambda path: found[path].st_mtime_ns, reverse=True)
        return self.update([*stale, *(known.keys() - found.keys())])

    def update(self, paths: Sequence[str]) -> int:
        changed, sources = 0, self._sources.load() if any(map(source_of, paths)) else {}
        for start in range(0, len(paths), _BATCH):
            with self._transaction() as database:
                batch = sum(self._update_file(database, path, sources) for path in paths[start : start + _BATCH])
                if batch:
                    aliases.refresh(database)
                database.execute("UPDATE about SET changes = changes + ?", (batch,))
            changed += batch
        return changed

    def reread(self, source: str) -> None:
        """For when a source's settings have changed, and its files haven't."""
        prefix = f"{SOURCE_PREFIX}{source}/".encode()
        self.rows("UPDATE files SET stamp = '', content = '' WHERE substr(path, 1, ?) = ?", len(prefix), prefix)

    def file_at(self, path: str) -> Path:
        """For reading a note, which may be from a source."""
        if source := self._sources.load().get(source_of(path)):
            return layout.inside(self._sources.notes_of(source).resolve(), path.partition("/")[2])
        return layout.inside(self._root, path)

    def project_aliases(self) -> dict[str, str]:
        """The name that each merged or renamed project now goes by."""
        return dict(self.rows("SELECT alias, project FROM project_aliases"))

    def version(self) -> tuple[str, int]:
        """This catalog's own name, and a number that grows with every change."""
        rows = self.rows("SELECT instance, changes FROM about")
        if not rows:
            raise DamagedIndex("the catalog is empty")
        return rows[0][0], rows[0][1]

    def notes(self, condition: str = "1", *parameters: object) -> list[Note]:
        """One note for each file, oldest first. A session may have several."""
        query = f"SELECT {_NOTE_COLUMNS} FROM notes WHERE {condition} ORDER BY updated, length(part), part, path"
        return [_note(row) for row in self.rows(query, *parameters)]

    def notes_at(self, path: str) -> list[Note]:
        return self.notes("path = ?", os.fsencode(path))

    def notes_by_file(self) -> dict[int, Note]:
        return {row[-1]: _note(row[:-1]) for row in self.rows(f"SELECT {_NOTE_COLUMNS}, file FROM notes")}

    def parts(self, note_id: str) -> dict[str, str]:
        query = "SELECT part, path FROM notes WHERE id = ? ORDER BY updated, length(part), part, length(path) DESC"
        return {part: os.fsdecode(path) for part, path in self.rows(query, note_id)}

    def texts(self, ids: Iterable[int]) -> dict[int, str]:
        query = "SELECT id, text FROM texts WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.rows(query, json.dumps([int(passage) for passage in ids])))

    def problems(self) -> dict[str, str]:
        rows = self.rows("SELECT path, problem FROM files WHERE problem != ''")
        return {os.fsdecode(path): problem for path, problem in rows}

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with _damage_reported():
            return self._database().execute(query, parameters).fetchall()

    def _walk_sources(self) -> Iterator[tuple[str, os.stat_result]]:
        for source in self._sources.load().values():
            folder = self._sources.notes_of(source)
            # The vault may be a folder of the Obsidian vault that is a source.
            inner = f"{self._root.relative_to(folder)}/" if self._root.is_relative_to(folder) else "\0"
            for path, stat in layout.walk_notes(folder):
                if not path.startswith(inner):
                    yield f"{SOURCE_PREFIX}{source.name}/{path}", stat

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._file, timeout=120, isolation_level=None, check_same_thread=False)
            self._inode = self._file.stat().st_ino
            self._prepare(self._connection)
        return self._connection

    def _prepare(self, database: sqlite3.Connection) -> None:
        database.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            with self._transaction():
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO about VALUES (?, ?, 0)", (uuid.uuid4().hex, self._settings))
        if database.execute("SELECT settings FROM about").fetchall() != [(self._settings,)]:
            raise DamagedIndex("the catalog was built by another version, or with other settings")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with _damage_reported():
            database = self._database()
            database.execute("BEGIN IMMEDIATE")
            with database:
                yield database

    def _update_file(self, database: sqlite3.Connection, path: str, sources: dict[str, Source]) -> bool:
        key, source = os.fsencode(path), sources.get(source_of(path))
        file = self._sources.notes_of(source) / path.partition("/")[2] if source else self._root / path
        data, stat, problem = b"", None, ""
        try:
            stat = os.lstat(file)
            if stat.st_size > MAX_NOTE_BYTES:
                problem = f"larger than {MAX_NOTE_BYTES // 1_000_000} MB, so not searched"
            elif not os.path.islink(file):
                data = file.read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            stat = None
        except OSError as error:
            problem = f"can't be read: {error.strerror}"
        if stat is None:
            self._drop_note(database, key)
            return database.execute("DELETE FROM files WHERE path = ?", (key,)).rowcount > 0
        content = hashlib.sha256(data).hexdigest()[:24] + problem
        stamp = _stamp(stat) if _has_settled(stat) else ""
        undated = f"{content} {int(stat.st_mtime)}"
        unchanged = "UPDATE files SET stamp = ? WHERE path = ? AND content IN (?, ?)"
        if database.execute(unchanged, (stamp, key, content, undated)).rowcount:
            return False
        if problem or data == self._skeleton.get(path):
            self._drop_note(database, key)
        else:
            parsed = passages.parse(path, data, stat.st_mtime, self._redactor, source)
            problem = parsed.problem and f"{parsed.problem}; searched as plain text"
            content = content if parsed.is_dated else undated
            self._store(database, key, parsed)
        database.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (key, stamp, content, problem))
        return True

    def _drop_note(self, database: sqlite3.Connection, key: bytes) -> None:
        database.execute("DELETE FROM passages WHERE file = (SELECT file FROM notes WHERE path = ?)", (key,))
        database.execute("DELETE FROM notes WHERE path = ?", (key,))

    def _store(self, database: sqlite3.Connection, key: bytes, parsed: passages.Parsed) -> None:
        note = parsed.note
        (file,) = database.execute("SELECT file FROM notes WHERE path = ?", (key,)).fetchone() or (None,)
        times = int(note.created.timestamp()), int(note.updated.timestamp())
        values = (file, note.id, note.kind, note.title, note.project, key, *times, note.session_id, note.host)
        lists = json.dumps(note.tags), json.dumps(note.files)
        standing = parsed.part, json.dumps(parsed.supersedes), note.author, note.is_bare, note.source
        graph = note.project, parsed.claims, parsed.is_page, json.dumps(parsed.commits)
        insert = f"REPLACE INTO notes VALUES ({', '.join('?' * 22)})"
        file = database.execute(insert, (*values, note.parent_id, *lists, *standing, *graph)).lastrowid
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


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if "locked" in str(error) or "full" in str(error):
            raise
        raise DamagedIndex(f"the catalog can't be read: {error}") from error


def _stamp(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"


def _has_settled(stat: os.stat_result) -> bool:
    """A second write within one tick of the file system's clock would leave the same stamp."""
    tick = 0.05 if stat.st_ctime_ns % 1_000_000_000 else 2
    return abs(time.time() - stat.st_ctime) > tick


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _note(row: Sequence[Any]) -> Note:
    note_id, kind, title, project, path, created, updated, session_id, host, parent_id, tags, files, author, bare = row
    times = datetime.fromtimestamp(created, UTC), datetime.fromtimestamp(updated, UTC)
    lists = tuple(json.loads(tags)), tuple(json.loads(files))
    return Note(
        note_id,
        kind,
        title,
        project,
        os.fsdecode(path),
        *times,
        session_id,
        host,
        parent_id,
        *lists,
        author,
        bool(bare),
    )
