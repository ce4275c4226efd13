"""A SQLite copy of the notes' properties and passages, kept in step with the vault's files."""

import hashlib
import json
import math
import os
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memvault.errors import DamagedIndex
from memvault.index import aliases, survey, tree
from memvault.index.errand import Errand
from memvault.index.taking_turns import turn_at
from memvault.index.tree import Tree
from memvault.model import SOURCE_PREFIX, Note, source_of
from memvault.redact import Redactor
from memvault.vault import layout
from memvault.vault.sources import Source, Sources

if TYPE_CHECKING:
    from memvault.index.passages import Parsed

# Raise it when passages, the analyzer or these tables change: every index is then rebuilt.
VERSION = 4
MAX_NOTE_BYTES = 50_000_000
# A note with an id that memvault didn't make, its own or its parent's, or perhaps a conflict copy.
IS_IRREGULAR = """(length(id) != 12 OR length(parent_id) NOT IN (0, 12) OR id || parent_id GLOB '*[^0-9a-f]*'
    OR instr(path, CAST(' (conflict ' AS BLOB)))"""

_SCHEMA = (
    "CREATE TABLE about (instance TEXT, settings TEXT, changes INTEGER)",
    *tree.SCHEMA,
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
    "CREATE INDEX notes_by_project ON notes (project, updated)",
    "CREATE INDEX notes_but_sessions ON notes (source) WHERE kind != 'session'",
    f"CREATE INDEX irregular_notes ON notes (source) WHERE {IS_IRREGULAR}",
    # When each note last changed, so that a copy of the passages can catch up without reading them all.
    "CREATE TABLE touched (number INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER UNIQUE)",
    *(
        f"CREATE TRIGGER on_{event} AFTER {event} ON notes BEGIN REPLACE INTO touched VALUES (NULL, {row}.file); END"
        for event, row in (("insert", "new"), ("update", "new"), ("delete", "old"))
    ),
    # Ids are never reused: the keyword index refers to them.
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, turn INTEGER, is_user INTEGER, is_prose INTEGER,
        at INTEGER, marks INTEGER, hash INTEGER, size INTEGER)""",
    "CREATE INDEX passages_by_file ON passages (file)",
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT)",
    "CREATE TRIGGER drop_text AFTER DELETE ON passages BEGIN DELETE FROM texts WHERE id = old.id; END",
    # Where a session stopped. It quotes the note, and so goes with it.
    "CREATE TABLE digests (id TEXT PRIMARY KEY, version TEXT, machine TEXT, text TEXT)",
    "CREATE TRIGGER drop_digest AFTER DELETE ON notes BEGIN DELETE FROM digests WHERE id = old.id; END",
    # What a session of each project is told at its start. Any change empties it.
    "CREATE TABLE openings (project TEXT PRIMARY KEY, opening TEXT)",
    "CREATE TRIGGER drop_openings AFTER UPDATE ON about BEGIN DELETE FROM openings; END",
    *aliases.SCHEMA,
)
_NOTE_COLUMNS = (
    "id, kind, title, project, path, created, updated, session_id, host, parent_id, tags, files, author, is_bare"
)
_BATCH_SECONDS = 0.5  # of holding the write lock
_LONG_BACKLOG = 10_000_000  # bytes
_LEAST_BYTES = 10_000  # what a small file counts for


class Catalog:
    def __init__(self, file: Path, root: Path, redactor: Redactor, settings: str, sources: Sources) -> None:
        """`settings` stands for whatever besides the files decides what is stored."""
        self._file = file
        self._root = root
        self._redactor = redactor
        self._settings = f"{VERSION} {settings}"
        self._sources = sources
        self._trees: dict[tuple[str, str, str], Tree] = {}
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._errand: Errand | None = None
        self.unread = 0  # files that the last refresh left for later

    def close(self) -> None:
        self._errand_succeeded()
        while self._trees:
            self._trees.popitem()[1].close()
        if self._connection:
            self._connection.close()
            self._connection = None

    def refresh(self, seconds: float | None = None, list_all: bool = False) -> int:
        """Read the files that changed, newest first. Returns how many did.

        A long backlog gets only `seconds`, if given. `list_all` doesn't rely on the times of folders.
        """
        if self._errand_succeeded() and not list_all:
            return 0
        surveys = [(each, found) for each in self._follow() if (found := each.changes(self.rows, list_all))]
        changed = self._read(surveys, seconds)
        for each, found in () if self.unread else surveys:
            with self._transaction() if found.folders else nullcontext() as database:
                each.record(database, found)
        return changed

    def start_refresh(self) -> None:
        """For a command that has yet to import numpy. Its next `refresh` only waits for this one."""

        def refresh() -> bool:
            self.refresh(seconds=0)
            return not self.unread

        if not self._connection and "numpy" not in sys.modules:
            self._errand = Errand(refresh)

    def refresh_recent(self, seconds: float) -> None:
        """All but old sessions, for a hook: it has no time to look at each of those."""
        self._read([(each, each.recent_changes(self.rows)) for each in self._follow()], seconds)

    def update(self, paths: Sequence[str]) -> int:
        return self._update_until(math.inf, list(reversed(paths)))

    def reread(self, source: str) -> None:
        """For when a source's settings have changed, and its files haven't."""
        prefix = f"{SOURCE_PREFIX}{source}/".encode()
        self.rows("UPDATE files SET stamp = 0, content = '' WHERE substr(path, 1, ?) = ?", len(prefix), prefix)
        self.close()  # a watch would see no reason to look

    def tops(self) -> list[tuple[str, str, str]]:
        """The arguments of a `Tree` for the vault, and of one for each source."""
        wanted = [(str(self._root), "", "")]
        for source in self._sources.load().values():
            folder = self._sources.notes_of(source)
            # The vault may be a folder of the Obsidian vault that is a source.
            inner = str(self._root.relative_to(folder)) if self._root.is_relative_to(folder) else ""
            wanted.append((str(folder), f"{SOURCE_PREFIX}{source.name}/", inner))
        return wanted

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

    def notes_by_file(self, files: Iterable[int]) -> dict[int, Note]:
        query = f"SELECT {_NOTE_COLUMNS}, file FROM notes WHERE file IN (SELECT value FROM json_each(?))"
        return {row[-1]: _note(row[:-1]) for row in self.rows(query, json.dumps([int(file) for file in files]))}

    def projects(self, with_sources: bool = True) -> set[str]:
        """Steps from one name to the next in their index, and so reads few notes."""
        query = """WITH RECURSIVE names (name) AS (SELECT '' UNION ALL
            SELECT (SELECT min(project) FROM notes WHERE project > name AND (? OR source = ''))
            FROM names WHERE name IS NOT NULL)
            SELECT name FROM names WHERE name != ''"""
        return {name for (name,) in self.rows(query, with_sources)}

    def parts(self, note_id: str) -> dict[str, str]:
        query = "SELECT part, path FROM notes WHERE id = ? ORDER BY updated, length(part), part, length(path) DESC"
        return {part: os.fsdecode(path) for part, path in self.rows(query, note_id)}

    def texts(self, ids: Iterable[int]) -> dict[int, str]:
        query = "SELECT id, text FROM texts WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.rows(query, json.dumps([int(passage) for passage in ids])))

    def problems(self) -> dict[str, str]:
        rows = self.rows("SELECT path, problem FROM files WHERE problem != ''")
        return {os.fsdecode(path): problem for path, problem in rows}

    def tidy(self) -> None:
        """Gives back the room that deleted notes left, once that is much."""
        ((free, pages),) = self.rows("SELECT * FROM pragma_freelist_count, pragma_page_count")
        if free > max(pages // 3, 1000):
            self.rows("VACUUM")

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with _damage_reported():
            return self._database().execute(query, parameters).fetchall()

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Reads within see one state of the catalog."""
        with self._transaction("DEFERRED"):
            yield

    def _errand_succeeded(self) -> bool:
        errand, self._errand = self._errand, None
        return errand is not None and errand.succeeded()

    def _follow(self) -> list[Tree]:
        """The vault and each source. The notes of a source that was removed are dropped."""
        if self._connection and (not self._file.exists() or self._file.stat().st_ino != self._inode):
            self.close()
        wanted = self.tops()
        for key in self._trees.keys() - set(wanted):
            self._trees.pop(key).close()
        start, end = tree.span(SOURCE_PREFIX)
        bounds = [start, *sorted(bound for _, prefix, _ in wanted[1:] for bound in tree.span(prefix)), end]
        for between in zip(bounds[::2], bounds[1::2], strict=True):
            if self.rows("SELECT 1 FROM folders WHERE path >= ? AND path < ? LIMIT 1", *between):
                self.rows("DELETE FROM folders WHERE path >= ? AND path < ?", *between)
            strays = self.rows("SELECT path FROM files WHERE path >= ? AND path < ?", *between)
            self.update([os.fsdecode(path) for (path,) in strays])
        return [self._trees.setdefault(key, Tree(*key)) for key in wanted]

    def _read(self, surveys: list[tuple[Tree, survey.Changes]], seconds: float | None) -> int:
        stale = sorted(
            (survey.day_of(path), modified, size, each.path_of(path))
            for each, found in surveys
            for path, (modified, size) in found.files.items()
        )
        waiting, self.unread = [path for *_, path in stale], 0
        if sum(max(size, _LEAST_BYTES) for _, _, size, _ in stale) < _LONG_BACKLOG:
            return self._update_until(math.inf, waiting)
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        # SQLite would keep a second writer waiting for as long as the first has work.
        with turn_at(self._file.with_name("reading.lock"), deadline) as is_our_turn:
            changed = self._update_until(deadline, waiting) if is_our_turn else 0
        self.unread = len(waiting)
        return changed

    def _update_until(self, deadline: float, waiting: list[str]) -> int:
        """Takes paths from the end of `waiting`."""
        changed, sources = 0, self._sources.load() if any(map(source_of, waiting)) else {}
        while waiting and time.monotonic() < deadline:
            with self._transaction() as database:
                pages, batch, end = aliases.pages(database), 0, min(time.monotonic() + _BATCH_SECONDS, deadline)
                while waiting and time.monotonic() < end:
                    batch += self._update_file(database, waiting.pop(), sources)
                if batch:
                    aliases.refresh(database, pages)
                    database.execute("UPDATE about SET changes = changes + ?", (batch,))
            changed += batch
        return changed

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._file, timeout=120, isolation_level=None, check_same_thread=False)
            try:
                self._inode = self._file.stat().st_ino
            except FileNotFoundError:
                raise DamagedIndex("another process has just discarded the catalog") from None
            self._prepare(self._connection)
        return self._connection

    def _prepare(self, database: sqlite3.Connection) -> None:
        # A writer that spills its cache keeps readers out until it commits.
        database.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_spill = OFF")
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            with self._transaction():
                if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    for statement in _SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO about VALUES (?, ?, 0)", (os.urandom(16).hex(), self._settings))
        if database.execute("SELECT settings FROM about").fetchall() != [(self._settings,)]:
            raise DamagedIndex("the catalog was built by another version, or with other settings")

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        with _damage_reported():
            database = self._database()
            database.execute(f"BEGIN {kind}")
            with database:
                yield database

    def _update_file(self, database: sqlite3.Connection, path: str, sources: dict[str, Source]) -> bool:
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
            self._drop_note(database, key)
            return database.execute("DELETE FROM files WHERE path = ?", (key,)).rowcount > 0
        content = hashlib.sha256(data).hexdigest()[:24] + problem
        stamp = survey.stamp_of(stat)
        undated = f"{content} {int(stat.st_mtime)}"
        unchanged = "UPDATE files SET stamp = ? WHERE path = ? AND content IN (?, ?)"
        if database.execute(unchanged, (stamp, key, content, undated)).rowcount:
            return False
        if problem or data == self._skeleton.get(path):
            self._drop_note(database, key)
        else:
            from memvault.index import passages  # the parsers, which a hook seldom needs

            parsed = passages.parse(path, data, stat.st_mtime, self._redactor, source)
            problem = parsed.problem
            content = content if parsed.is_dated else undated
            self._store(database, key, parsed)
        day = survey.day_of(key.partition(b"/")[2] if source else key)
        database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (key, stamp, day, content, problem))
        return True

    @cached_property
    def _skeleton(self) -> dict[str, bytes]:
        return layout.skeleton()

    def _drop_note(self, database: sqlite3.Connection, key: bytes) -> None:
        database.execute("DELETE FROM passages WHERE file = (SELECT file FROM notes WHERE path = ?)", (key,))
        database.execute("DELETE FROM notes WHERE path = ?", (key,))

    def _store(self, database: sqlite3.Connection, key: bytes, parsed: "Parsed") -> None:
        note = parsed.note
        database.execute("DELETE FROM digests WHERE id IN (SELECT id FROM notes WHERE path = ?)", (key,))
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
