"""Reads a host's SQLite database without changing a byte of it, or making the host wait.

| Beside the database    | How it is opened                                                               |
| no write-ahead log     | As immutable, which takes no lock. A read that a write overlapped is repeated. |
| a log and its index    | As a reader of the log, which writers never wait for. The index is read-only.  |
| a log that needs more  | A private copy is read: recovering the log in place would be a write.          |

A connection lasts for one short batch, so the host is never kept from a checkpoint for long.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from memvault.errors import Busy, Unparsable
from memvault.events import Reading
from memvault.transcripts.common import jsonl
from memvault.transcripts.common.jsonl import Record
from memvault.transcripts.common.reader import SESSIONS, UNFINISHED, stamp_if_present, stamp_of

T = TypeVar("T")

_ATTEMPTS = 8
_BATCH_BYTES = 4 << 20
_BATCH_ROWS = 500
_MAX_PROBLEMS = 20
_TOO_LONG = object()
# Trying again doesn't help with these.
_CONTENT_ERRORS = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_NOTADB)


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def stamp(path: Path) -> str:
    """Return a text that changes with the database or its write-ahead log, to which a running host writes."""
    return f"{stamp_of(path)} {stamp_if_present(_beside(path.resolve(), '-wal'))}"


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._copy: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._copy:
            shutil.rmtree(self._copy.parent, ignore_errors=True)

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, query: str, *arguments: object) -> list[Any]:
        return self._read(lambda connection: connection.execute(query, arguments).fetchall())

    def values(self, query: str, keys: Sequence[object], problems: list[str]) -> Iterator[tuple[Any, object]]:
        """Run `query` for each key, and yield the key with the one value selected. Keys with no row are skipped."""
        done = 0
        while done < len(keys):
            batch = self._read(partial(_batch, query, keys[done : done + _BATCH_ROWS]))
            for key, value in zip(keys[done : done + len(batch)], batch, strict=True):
                if value is _TOO_LONG:
                    problems.append(f"row {key} is longer than {jsonl.MAX_LINE >> 20} MB")
                elif value is not None:
                    yield key, value
            done += len(batch)

    def records(self, query: str, keys: Sequence[object], problems: list[str]) -> Iterator[tuple[Any, Record]]:
        """Yield each key with its value parsed as a JSON object. Other values are named in `problems`."""
        for key, value in self.values(query, keys, problems):
            text = value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
            if record := jsonl.parsed(text):
                yield key, record
            elif text.strip() not in ("", "{}", "null"):
                problems.append(f"row {key} is not a JSON object")

    def _read(self, action: Callable[[sqlite3.Connection], T]) -> T:
        """Run `action` on a fresh connection, and try again if a write by the host got in the way."""
        for attempt in range(_ATTEMPTS):
            before = stamp(self._path)
            uri = self._address(before)
            is_unguarded = uri.endswith("immutable=1")
            try:
                with closing(sqlite3.connect(uri, uri=True, timeout=0.2, isolation_level=None)) as connection:
                    connection.text_factory = lambda data: data.decode("utf-8", "replace")
                    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, jsonl.MAX_LINE)
                    result = action(connection)
                if not is_unguarded or stamp(self._path) == before:
                    return result
            except (sqlite3.Error, UnicodeDecodeError) as error:
                is_about_content = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in _CONTENT_ERRORS
                if self._copy or (stamp(self._path) == before and (is_unguarded or is_about_content)):
                    raise Unparsable(f"the database can't be read: {error}") from None
                if not is_unguarded and attempt >= 2:
                    self._make_copy(before)
            time.sleep(0.02 * attempt)
        raise Busy("the database changed during every attempt to read it", "It is tried again at the next scan.")

    def _address(self, state: str) -> str:
        """Return the URI that opens the database as the table at the top of this module describes."""
        log = _beside(self._path, "-wal")
        if not self._copy and stamp_if_present(log).partition(" ")[0] in ("", "0"):
            return f"{self._path.as_uri()}?mode=ro&immutable=1"
        if not self._copy and not _beside(self._path, "-shm").exists():
            self._make_copy(state)
        return self._copy.as_uri() if self._copy else f"{self._path.as_uri()}?mode=ro&readonly_shm=1"

    def _make_copy(self, state: str) -> None:
        """Copy the database and its log to a private folder. The copy is dropped if the host wrote meanwhile."""
        copy = Path(tempfile.mkdtemp(prefix="memvault-"), "copy.db")
        try:
            shutil.copyfile(self._path, copy)
            shutil.copyfile(_beside(self._path, "-wal"), _beside(copy, "-wal"))
            self._copy = copy if stamp(self._path) == state else None
        except FileNotFoundError:
            pass
        finally:
            if not self._copy:
                shutil.rmtree(copy.parent)


class Progress:
    """Records which of a database's sessions were read, so that the next reading takes only those that changed."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._before = reading.bookmark.get(SESSIONS, {})
        self._is_unfinished = False
        reading.bookmark = {SESSIONS: {}}

    def is_read(self, session_id: str, state: str) -> bool:
        """Return True if the session was last read in this same state, and carry it over to the new bookmark."""
        known, *problems = self._before.get(session_id, [None])
        if known == state:
            self._done(session_id, state, problems)
        return bool(known == state)

    @contextmanager
    def reading(self, session_id: str, state: str) -> Iterator[list[str]]:
        """Give a list for the session's problems, and record the session as read when the block completes."""
        problems: list[str] = []
        self._is_unfinished = False
        yield problems
        if len(problems) > _MAX_PROBLEMS:
            problems[_MAX_PROBLEMS:] = [f"{len(problems) - _MAX_PROBLEMS} more rows of {session_id} can't be read"]
        self._done(session_id, "" if self._is_unfinished else state, problems)

    def leave_unfinished(self) -> None:
        """Have the current session read again next time, because a reply is still being written."""
        self._is_unfinished = self._reading.bookmark[UNFINISHED] = True

    def _done(self, session_id: str, state: str, problems: list[str]) -> None:
        self._reading.bookmark[SESSIONS][session_id] = [state, *problems]
        self._reading.problems += problems


def _batch(query: str, keys: Sequence[object], connection: sqlite3.Connection) -> list[object]:
    """Return the value for each key in order, stopping early once the batch is large."""
    values: list[object] = []
    size = 0
    for key in keys:
        try:
            rows = connection.execute(query, (key,)).fetchall()
            value = rows[0][0] if rows else None
        except sqlite3.DataError:
            value = _TOO_LONG
        except UnicodeEncodeError:
            value = None  # no row has such a key
        values.append(value)
        size += len(value) if isinstance(value, str | bytes) else 0
        if size > _BATCH_BYTES:
            break
    return values


def _beside(path: Path, ending: str) -> Path:
    return Path(os.fspath(path) + ending)
