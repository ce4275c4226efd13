"""The catalog's passages as numpy columns, for filtering and scoring all of them at once.

Reading them all from SQLite takes longer than a search. So a copy is kept, which catches up note by note.
"""

import contextlib
import hashlib
import json
import os
import zlib
from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memvault.index.catalog.database import Catalog
from memvault.index.ranking import passage_flags
from memvault.model import KINDS

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_NOTES = "SELECT file, id, parent_id, kind, project, path FROM notes"
_PASSAGES = """SELECT id, file, at, hash, (turn << 32) | (size << 8) | (marks << 2) | (is_user << 1) | is_prose
    FROM passages"""
_TOUCHED = "WHERE file IN (SELECT file FROM touched WHERE number > ?)"
_READ_AT_ONCE = 100_000
_HEADER = 128


class Notes(NamedTuple):
    """One row for each file, in order of its number. Names are held as their `key_of`."""

    file: Ints
    id: Ints
    source: Ints  # the same for a session's files, but not for a note and its copy
    family: Ints  # the same for a session and its subagents
    kind: Ints  # a position in KINDS
    project: Ints


class Corpus:
    """Each array has one row for each passage, in order of id."""

    def __init__(self, version: tuple[str, int], touched: int, notes: Ints, passages: Ints) -> None:
        self.version = version
        self.touched = touched  # the last of the catalog's changes that it has
        self._tables = notes, passages
        self.notes = Notes(*notes)
        self.ids: Ints = passages[0]
        self.at: Ints = passages[2]
        self.hash: Ints = passages[3]
        places = np.zeros(int(notes[0].max(initial=0)) + 1, np.int64)
        places[notes[0]] = np.arange(notes.shape[1])
        self.note: Ints = places.take(passages[1])  # a row of `notes`
        self.turn: Ints = passages[4] >> 32
        self.size: NDArray[np.int32] = passages[4].astype(np.int32) >> 8
        bits = passages[4].astype(np.uint8)
        self.is_prose: Mask = bits & 1 > 0
        self.is_user: Mask = bits & 2 > 0
        self.is_title: Mask = bits & passage_flags.TITLE << 2 > 0
        self.is_last: Mask = bits & passage_flags.LAST << 2 > 0
        self.asks: Mask = bits & passage_flags.ASKS << 2 > 0

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def load(cls, catalog: Catalog, earlier: "Corpus | None") -> "Corpus":
        with catalog.unchanging():
            version = catalog.version()
            if earlier is not None and earlier.version == version:
                return earlier
            ((touched,),) = catalog.rows("SELECT coalesce(max(number), 0) FROM touched")
            if earlier is None or earlier.version[0] != version[0] or earlier.touched > touched:
                return cls(version, touched, _notes(catalog.rows(f"{_NOTES} ORDER BY file")), _all_passages(catalog))
            stale = _table(catalog.rows("SELECT file FROM touched WHERE number > ?", earlier.touched), 1)[0]
            notes = _notes(catalog.rows(f"{_NOTES} {_TOUCHED}", earlier.touched))
            passages = _table(catalog.rows(f"{_PASSAGES} {_TOUCHED}", earlier.touched), 5)
        is_kept = ~np.isin(earlier.notes.file, stale)
        notes = _merged(earlier._tables[0], is_kept, notes)
        return cls(version, touched, notes, _merged(earlier._tables[1], is_kept.take(earlier.note), passages))

    @classmethod
    def read(cls, file: Path) -> "Corpus | None":
        """None if the copy is missing or damaged."""
        try:
            with file.open("rb") as stream:
                instance, changes, touched, notes, checksum = json.loads(stream.read(_HEADER))
                data = np.fromfile(stream, np.int64)
            if zlib.crc32(data.data) != checksum:
                return None
            return cls((instance, changes), touched, data[: 6 * notes].reshape(6, -1), data[6 * notes :].reshape(5, -1))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, file: Path) -> None:
        notes, passages = (np.ravel(table).data for table in self._tables)
        about = [*self.version, self.touched, len(self.notes.file), zlib.crc32(passages, zlib.crc32(notes))]
        temporary = file.with_suffix(f".{os.getpid()}")
        with contextlib.suppress(OSError):  # it only saves time
            try:
                with temporary.open("wb") as stream:
                    stream.writelines((json.dumps(about).encode().ljust(_HEADER), notes, passages))
                temporary.replace(file)
            finally:
                temporary.unlink(missing_ok=True)


def key_of(name: str | bytes) -> int:
    data = name if isinstance(name, bytes) else name.encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def among(keys: Ints, names: Iterable[str]) -> Mask:
    return positions(np.sort(np.fromiter(map(key_of, names), np.int64)), keys) >= 0


def positions(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted value is in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1, dtype=np.int64)
    found = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)


def _notes(rows: list[tuple[int, str, str, str, str, bytes]]) -> Ints:
    key = cache(key_of)
    keyed = [
        (
            file,
            key(name),
            key(name if kind == "session" else path),
            key(parent or name),
            KINDS.index(kind),
            key(project),
        )
        for file, name, parent, kind, project, path in rows
    ]
    return _table(keyed, 6)


def _all_passages(catalog: Catalog) -> Ints:
    pieces, last = [_table([], 5)], 0
    while rows := catalog.rows(f"{_PASSAGES} WHERE id > ? ORDER BY id LIMIT ?", last, _READ_AT_ONCE):
        pieces.append(_table(rows, 5))
        last = rows[-1][0]
    return np.concatenate(pieces, axis=1)


def _table(rows: list[Any], width: int) -> Ints:
    return np.ascontiguousarray(np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width).T)


def _merged(old: Ints, is_kept: Mask, new: Ints) -> Ints:
    """In order of the first column."""
    joined = np.concatenate(
        [old if is_kept.all() else old.compress(is_kept, axis=1), new[:, np.argsort(new[0])]], axis=1
    )
    is_in_order = (joined[0, 1:] > joined[0, :-1]).all()
    return joined if is_in_order else joined.take(np.argsort(joined[0], kind="stable"), axis=1)
