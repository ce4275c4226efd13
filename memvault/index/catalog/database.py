"""A SQLite copy of the notes' properties and passages, kept in step with the vault's files."""

import json
import math
import os
import sqlite3
import threading
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from memvault import dates
from memvault.errors import DamagedIndex, OutdatedIndex
from memvault.index.catalog import aliases, changed_files
from memvault.index.catalog.folder import NoteFolder, span
from memvault.index.catalog.ingest import Ingester
from memvault.index.catalog.kept_notes import KeptNotes
from memvault.index.catalog.marks import Marks
from memvault.index.catalog.note_query import COLUMNS, NoteQuery, note_from
from memvault.index.catalog.read_only import instance_of
from memvault.index.catalog.schema import SCHEMA, VERSION
from memvault.model import SOURCE_PREFIX, Note, source_of
from memvault.policy import Use
from memvault.redact import Redactor
from memvault.system.locks import try_lock
from memvault.system.processes import meanwhile
from memvault.vault import layout
from memvault.vault.markers import FOLDERS, Markers
from memvault.vault.sources import Sources

_BATCH_SECONDS = 0.5  # of holding the write lock
_WAIT_SECONDS = 120
_SHORT_WAIT_MS = 30
_LONG_BACKLOG = 10_000_000  # bytes
_PARALLEL_SECONDS = 10  # a caller with less time doesn't start other processes
_LEAST_BYTES = 10_000  # what a small file counts for
_JUST_NOW = 5  # seconds
_NOT_AHEAD = -math.inf, ""
_FEW_DAYS = 100  # looking at these one by one is quicker than looking at every file


class Catalog:
    def __init__(self, file: Path, root: Path, redactor: Redactor, settings: str, sources: Sources) -> None:
        """Set up the catalog without opening it.

        `settings` identifies everything besides the files that affects what is stored. A catalog built with other
        settings is outdated.
        """
        self._file = file
        self._root = root
        self._ingester = Ingester(root, redactor, sources)
        self._settings = f"{VERSION} {settings}"
        self._sources = sources
        self._folders: dict[tuple[str, str, str], NoteFolder] = {}
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._markers: tuple[list[int | None], Markers] | None = None
        self._marks: tuple[object, Marks] | None = None
        self._kept: KeptNotes | None = None
        self._refreshed = -math.inf  # when the last whole refresh began
        self._ahead = _NOT_AHEAD  # when another process began to do the next refresh, and the catalog's id then
        self.unread = 0  # files that the last refresh left for later

    @property
    def file(self) -> Path:
        return self._file

    def close(self) -> None:
        self._refreshed, self._ahead = -math.inf, _NOT_AHEAD
        while self._folders:
            self._folders.popitem()[1].close()
        if self._connection:
            self._connection.close()
            self._connection = None

    def refresh(self, seconds: float | None = None, list_all: bool = False) -> int:
        """Read the files that changed, newest first, and return how many there were.

        A long backlog gets only `seconds`, if given. `list_all` lists every folder, even one whose time hasn't changed.
        """
        (ahead, instance), self._ahead = self._ahead, _NOT_AHEAD
        if time.monotonic() - ahead <= _JUST_NOW and not list_all and self.version()[0] == instance:
            return 0
        began, self._refreshed = time.monotonic(), -math.inf
        surveys = [(each, found) for each in self._current_folders() if (found := each.changes(self.rows, list_all))]
        changed = self._read(surveys, seconds)
        if self.unread:
            return changed
        for each, found in surveys:
            with self._transaction() if found.folders else nullcontext() as database:
                each.record(database, found)
        self._refreshed = began
        return changed

    @contextmanager
    def refreshing(self) -> Iterator[None]:
        """Look at every file on another core while a command's block imports its libraries.

        The next `refresh` then has nothing to do, if it comes within seconds. The block must not use the catalog.
        """

        def refresh() -> bool:
            self.refresh(seconds=0)
            return not self.unread

        if self._connection or threading.active_count() > 1:
            yield
            return
        began, instance = time.monotonic(), instance_of(str(self._file))
        with meanwhile(refresh) as outcome:
            yield
        self._ahead = (began, instance) if any(outcome) else _NOT_AHEAD

    def refresh_again(self, paths: Iterable[str] = (), seconds: float | None = None) -> int:
        """Refresh a second time within one command, without another look at every old session.

        `paths` are the files that the command or git knows to have changed. An edit by hand to any other old session is
        left for the next `refresh`. If the last whole refresh is more than seconds old, this does a whole one.
        """
        folders, days = self._current_folders(), {changed_files.day_of(os.fsencode(path)) for path in paths}
        if time.monotonic() - self._refreshed > _JUST_NOW or len(days) > _FEW_DAYS or folders[0].is_watched:
            return self.refresh(seconds)
        return self._read([(each, each.recent_changes(self.rows, days)) for each in folders], seconds)

    def refresh_recent(self, seconds: float) -> None:
        """Read the changed files, except old sessions, which a hook has no time to check."""
        self._read([(each, each.recent_changes(self.rows)) for each in self._current_folders()], seconds)

    def update(self, paths: Sequence[str]) -> int:
        """Read these files now, and return how many had changed."""
        return self._update_until(math.inf, list(reversed(paths)))

    def read_ahead(self, files: Iterable[tuple[str, bytes]]) -> None:
        """Parse files, given by path and bytes, so that their `update` keeps other writers waiting only briefly."""
        self._ingester.ahead = self._ingester.parse(files)

    def reread(self, source: str) -> None:
        """Make the next refresh read all of a source's files again, because its settings have changed."""
        prefix = f"{SOURCE_PREFIX}{source}/".encode()
        self.rows("UPDATE files SET stamp = 0, content = '' WHERE substr(path, 1, ?) = ?", len(prefix), prefix)
        self.close()  # drops the folder watches, which would report no change

    def tops(self) -> list[tuple[str, str, str]]:
        """Return the arguments of a `NoteFolder` for the vault, then for each source."""
        wanted = [(str(self._root), "", "")]
        for source in self._sources.load().values():
            folder = self._sources.notes_of(source)
            # The vault may be a folder of the Obsidian vault that is a source.
            inner = str(self._root.relative_to(folder)) if self._root.is_relative_to(folder) else ""
            wanted.append((str(folder), f"{SOURCE_PREFIX}{source.name}/", inner))
        return wanted

    def file_at(self, path: str) -> Path:
        """Return the file from which to read a note, which may be in a source."""
        if source := self._sources.load().get(source_of(path)):
            return layout.inside(self._sources.notes_of(source).resolve(), path.partition("/")[2])
        return layout.inside(self._root, path)

    def project_aliases(self) -> dict[str, str]:
        """Return the present name of each merged or renamed project, by its old name."""
        return dict(self.rows("SELECT alias, project FROM project_aliases"))

    def version(self) -> tuple[str, int]:
        """Return this catalog's random id, and a number that grows with every change."""
        rows = self.rows("SELECT instance, changes FROM about")
        if not rows:
            raise DamagedIndex("the catalog is empty")
        return rows[0][0], rows[0][1]

    def find(self, query: NoteQuery, *, use: Use) -> list[Note]:
        """Return the notes that fit a query and that the policy allows for a use, oldest first.

        A session has one note for each of its files.
        """
        return list(self.find_by_file(query, use=use).values())

    def find_by_file(self, query: NoteQuery, *, use: Use) -> dict[int, Note]:
        """Return the same notes as `find`, each under the number of its file."""
        marks = self.marks()
        most = query.latest and query.latest + len(marks.hidden_files(Use.FIND))
        allowed = marks.allowed(self._select(query, most), use)
        return dict(list(allowed.items())[-query.latest :]) if query.latest else allowed

    def keep_notes(self) -> None:
        """From now on keep the notes that `find` gives in memory, so that it reads only those that have changed."""
        self._kept = self._kept or KeptNotes(self.rows)

    def forgotten(self) -> list[Note]:
        """Return the notes that are forgotten and still have a file, so that it can be removed."""
        files = self.marks().hidden_files(Use.OPEN)
        return list(self._select(NoteQuery(files=files)).values()) if files else []

    def marks(self) -> Marks:
        """Return every note's marks. The result is the same object for as long as it holds true."""
        trusted = frozenset(source.name for source in self._sources.load().values() if source.is_trusted)
        state = self.version(), self.markers(), trusted
        if not self._marks or self._marks[0] != state or self._marks[1].valid_until <= dates.now().timestamp():
            self._marks = state, Marks(self.rows, *state[1:])
        return self._marks[1]

    def markers(self) -> Markers:
        """Return the vault's markers as they are now."""
        stamps = [changed_files.stamp_at(self._root / name) for name in FOLDERS]
        if not self._markers or self._markers[0] != stamps or 0 in stamps:
            self._markers = stamps, Markers.read(self._root)
        return self._markers[1]

    def projects(self, with_sources: bool = True) -> set[str]:
        """Return every project's name. The query jumps from name to name in the index, so it reads few notes."""
        query = """WITH RECURSIVE names (name) AS (SELECT '' UNION ALL
            SELECT (SELECT min(project) FROM notes WHERE project > name AND (? OR source = ''))
            FROM names WHERE name IS NOT NULL)
            SELECT name FROM names WHERE name != ''"""
        return {name for (name,) in self.rows(query, with_sources)}

    def parts(self, note_id: str) -> dict[str, str]:
        """Return the path of each of a note's files by its `part`, least recently updated first."""
        query = "SELECT part, path FROM notes WHERE id = ? ORDER BY updated, length(part), part, length(path) DESC"
        return {part: os.fsdecode(path) for part, path in self.rows(query, note_id)}

    def texts(self, ids: Iterable[int]) -> dict[int, str]:
        """Return the text of each of these passages, by id."""
        query = "SELECT id, text FROM texts WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.rows(query, json.dumps([int(passage) for passage in ids])))

    def problems(self) -> dict[str, str]:
        """Return what is wrong with each file that couldn't be read in full, by path."""
        rows = self.rows("SELECT path, problem FROM files WHERE problem != ''")
        return {os.fsdecode(path): problem for path, problem in rows}

    def tidy(self) -> None:
        """Shrink the database file if deleted notes have left much of it empty."""
        ((free, pages),) = self.rows("SELECT * FROM pragma_freelist_count, pragma_page_count")
        if free > max(pages // 3, 1000):
            self.rows("VACUUM")

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run a query and return its rows. Only this package may, so that no feature can go around the policy."""
        with _damage_reported():
            return self._database().execute(query, parameters).fetchall()

    def write_if_free(self, query: str, *parameters: object) -> None:
        """Store something that can be worked out again, unless that would mean waiting for another writer."""
        self.rows(f"PRAGMA busy_timeout = {_SHORT_WAIT_MS}")
        try:
            with suppress(sqlite3.OperationalError):
                self._database().execute(query, parameters)
        finally:
            self.rows(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Make all reads in the block see the same state of the catalog."""
        with self._transaction("DEFERRED"):
            yield

    def _select(self, query: NoteQuery, most: int | None = None) -> dict[int, Note]:
        condition, parameters = query.condition()
        if most:
            condition = f"file IN (SELECT file FROM notes WHERE {condition} ORDER BY updated DESC LIMIT {most:d})"
        found = f"FROM notes WHERE {condition} ORDER BY updated, length(part), part, path"
        if self._kept:
            return self._kept.in_files([file for (file,) in self.rows(f"SELECT file {found}", *parameters)])
        return {row[-1]: note_from(row) for row in self.rows(f"SELECT {COLUMNS}, file {found}", *parameters)}

    def _current_folders(self) -> list[NoteFolder]:
        """Return the folders of the vault and of each source, after dropping the notes of removed sources."""
        if self._connection and (not self._file.exists() or self._file.stat().st_ino != self._inode):
            self.close()
        wanted = self.tops()
        for key in self._folders.keys() - set(wanted):
            self._folders.pop(key).close()
        # Paths between the ranges of the present sources belong to removed ones.
        start, end = span(SOURCE_PREFIX)
        bounds = [start, *sorted(bound for _, prefix, _ in wanted[1:] for bound in span(prefix)), end]
        for between in zip(bounds[::2], bounds[1::2], strict=True):
            if self.rows("SELECT 1 FROM folders WHERE path >= ? AND path < ? LIMIT 1", *between):
                self.rows("DELETE FROM folders WHERE path >= ? AND path < ?", *between)
            strays = self.rows("SELECT path FROM files WHERE path >= ? AND path < ?", *between)
            self.update([os.fsdecode(path) for (path,) in strays])
        return [self._folders.setdefault(key, NoteFolder(*key)) for key in wanted]

    def _read(self, surveys: list[tuple[NoteFolder, changed_files.FileChanges]], seconds: float | None) -> int:
        """Read the changed files, and return how many differed. Only a long backlog is cut off after `seconds`."""
        stale = sorted(
            (changed_files.day_of(path), modified, size, each.path_of(path))
            for each, found in surveys
            for path, (modified, size) in found.files.items()
        )
        gone = {each.path_of(path) for each, found in surveys for path in found.misnamed}
        waiting, self.unread = [path for *_, path in stale], 0
        if sum(max(size, _LEAST_BYTES) for _, _, size, _ in stale) < _LONG_BACKLOG:
            return self._update_until(math.inf, waiting, gone)
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        # SQLite would keep a second writer waiting for as long as the first has work.
        with try_lock(self._file.with_name("reading.lock"), deadline - time.monotonic()) as is_our_turn:
            changed = 0
            if is_our_turn and deadline - time.monotonic() > _PARALLEL_SECONDS:
                sizes = {path: max(size, _LEAST_BYTES) for *_, size, path in reversed(stale) if path not in gone}
                done = self._add_in_parallel(deadline, sizes)
                changed, waiting = len(done), [path for path in waiting if path not in done]
            if is_our_turn:
                changed += self._update_until(deadline, waiting, gone)
        self.unread = len(waiting)
        return changed

    def _add_in_parallel(self, deadline: float, sizes: dict[str, int]) -> set[str]:
        """Read the files that the catalog has never had, if they are many, and return the paths that were read."""
        known = {os.fsdecode(path) for (path,) in self.rows("SELECT path FROM files")}
        sizes, done = {path: size for path, size in sizes.items() if path not in known}, set[str]()
        if sum(sizes.values()) >= _LONG_BACKLOG:
            from memvault.index.catalog.in_parallel import parsed_batches

            for paths in parsed_batches(self._ingester, sizes, lambda: time.monotonic() < deadline):
                self.update(paths)
                done.update(paths)
        return done

    def _update_until(self, deadline: float, waiting: list[str], gone: Container[str] = ()) -> int:
        """Read files from the end of `waiting` until the deadline, and return how many had changed."""
        changed = 0
        sources = self._sources.load() if any(map(source_of, waiting)) else {}
        while waiting and time.monotonic() < deadline:
            with self._transaction() as database:
                pages, batch = aliases.pages(database), 0
                end = min(time.monotonic() + _BATCH_SECONDS, deadline)
                while waiting and time.monotonic() < end:
                    path = waiting.pop()
                    if path in gone:
                        batch += self._ingester.drop(database, path)
                    else:
                        batch += self._ingester.update(database, path, sources)
                if batch:
                    aliases.refresh(database, pages)
                    database.execute("UPDATE about SET changes = changes + ?", (batch,))
            changed += batch
        return changed

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self._file, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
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
                    for statement in SCHEMA:
                        database.execute(statement)
                    database.execute("INSERT INTO about VALUES (?, ?, 0)", (os.urandom(16).hex(), self._settings))
        self._require_same_settings(database)

    def _require_same_settings(self, database: sqlite3.Connection) -> None:
        if database.execute("SELECT settings FROM about").fetchall() != [(self._settings,)]:
            raise OutdatedIndex("the catalog was built by another version, or with other settings")

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        with _damage_reported():
            database = self._database()
            database.execute(f"BEGIN {kind}")
            with database:
                yield database


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if "locked" in str(error) or "full" in str(error):
            raise
        raise DamagedIndex(f"the catalog can't be read: {error}") from error
