"""The catalog's passages as numpy columns, so that all of them can be filtered and scored at once.

Reading them all from SQLite takes longer than a search. So a copy is kept on disk, and only the notes that have changed
since are read again.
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

from memvault.index.catalog.corpus_rows import ASKS, COMMANDS, LAST, TITLE, CorpusRows, NoteRow
from memvault.index.catalog.database import Catalog
from memvault.model import KINDS

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_HEADER_BYTES = 128
_NOTE_COLUMNS = 6
_PASSAGE_COLUMNS = 5


class NoteColumns(NamedTuple):
    """Columns with one row for each note's file, in order of file number. Names are held as their `key_of`."""

    file: Ints
    id: Ints
    source: Ints  # shared by all the files of one session; any other file has its own
    family: Ints  # shared by a session and its subagents
    kind: Ints  # a position in KINDS
    project: Ints


class Corpus:
    """Columns with one row for each passage, in order of passage id."""

    def __init__(self, version: tuple[str, int], touched: int, notes: Ints, passages: Ints) -> None:
        self.version = version
        self.touched = touched  # the number of the catalog's last change that is included
        self._tables = notes, passages
        self.notes = NoteColumns(*notes)
        ids, files, times, hashes, packed = passages
        self.ids: Ints = ids
        self.at: Ints = times
        self.hash: Ints = hashes
        row_of_file = np.zeros(int(self.notes.file.max(initial=0)) + 1, np.int64)
        row_of_file[self.notes.file] = np.arange(len(self.notes.file))
        self.note: Ints = row_of_file.take(files)  # a row of `notes`
        # Unpack what the query in `corpus_rows` packed.
        self.turn: Ints = packed >> 32
        self.size: NDArray[np.int32] = packed.astype(np.int32) >> 8
        bits = packed.astype(np.uint8)
        self.is_prose: Mask = (bits & 1) > 0
        self.is_user: Mask = (bits & 2) > 0
        self.is_title: Mask = (bits & (TITLE << 2)) > 0
        self.is_last: Mask = (bits & (LAST << 2)) > 0
        self.asks: Mask = (bits & (ASKS << 2)) > 0
        self.is_commands: Mask = (bits & (COMMANDS << 2)) > 0

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def load(cls, catalog: Catalog, earlier: "Corpus | None") -> "Corpus":
        """Return the corpus of the catalog as it is now, reusing whatever is still valid in `earlier`."""
        with catalog.unchanging():
            version = catalog.version()
            if earlier is not None and earlier.version == version:
                return earlier
            rows = CorpusRows(catalog)
            touched = rows.last_change()
            if earlier is None or earlier.version[0] != version[0] or earlier.touched > touched:
                return cls(version, touched, _note_table(rows.all_notes()), _all_passages(rows))
            stale_files = np.array(rows.changed_files(earlier.touched), np.int64)
            new_notes = _note_table(rows.changed_notes(earlier.touched))
            new_passages = _table(rows.changed_passages(earlier.touched), _PASSAGE_COLUMNS)
        old_notes, old_passages = earlier._tables
        is_kept = ~np.isin(earlier.notes.file, stale_files)
        notes = _merged(old_notes, is_kept, new_notes)
        passages = _merged(old_passages, is_kept.take(earlier.note), new_passages)
        return cls(version, touched, notes, passages)

    @classmethod
    def read(cls, file: Path) -> "Corpus | None":
        """Return the corpus saved in a file, or None if the file is missing or damaged."""
        try:
            with file.open("rb") as stream:
                instance, changes, touched, note_count, checksum = json.loads(stream.read(_HEADER_BYTES))
                data = np.fromfile(stream, np.int64)
            if zlib.crc32(data.data) != checksum:
                return None
            notes = data[: _NOTE_COLUMNS * note_count].reshape(_NOTE_COLUMNS, -1)
            passages = data[_NOTE_COLUMNS * note_count :].reshape(_PASSAGE_COLUMNS, -1)
            return cls((instance, changes), touched, notes, passages)
        except (OSError, ValueError, TypeError):
            return None

    def write(self, file: Path) -> None:
        """Save the corpus atomically, with a checksum. A failure to write is ignored."""
        notes, passages = (np.ravel(table).data for table in self._tables)
        header = [*self.version, self.touched, len(self.notes.file), zlib.crc32(passages, zlib.crc32(notes))]
        temporary = file.with_suffix(f".{os.getpid()}")
        with contextlib.suppress(OSError):  # the copy only saves time
            try:
                with temporary.open("wb") as stream:
                    stream.writelines((json.dumps(header).encode().ljust(_HEADER_BYTES), notes, passages))
                temporary.replace(file)
            finally:
                temporary.unlink(missing_ok=True)


def key_of(name: str | bytes) -> int:
    """Return a 64-bit hash that stands for a name in a numpy column."""
    data = name if isinstance(name, bytes) else name.encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def among(keys: Ints, names: Iterable[str]) -> Mask:
    """Return a mask of the keys that belong to one of the names."""
    return positions(np.sort(np.fromiter(map(key_of, names), np.int64)), keys) >= 0


def positions(ordered: Ints, wanted: Ints) -> Ints:
    """Return the position of each wanted value in a sorted array, or -1 where it is absent."""
    if not len(ordered):
        return np.full(len(wanted), -1, dtype=np.int64)
    found = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)


def _note_table(rows: list[NoteRow]) -> Ints:
    key = cache(key_of)
    keyed = []
    for file, note_id, parent_id, kind, project, path in rows:
        source = key(note_id if kind == "session" else path)
        family = key(parent_id or note_id)
        keyed.append((file, key(note_id), source, family, KINDS.index(kind), key(project)))
    return _table(keyed, _NOTE_COLUMNS)


def _all_passages(rows: CorpusRows) -> Ints:
    tables = [_table(batch, _PASSAGE_COLUMNS) for batch in rows.all_passages()]
    return np.concatenate([_table([], _PASSAGE_COLUMNS), *tables], axis=1)


def _table(rows: list[Any], width: int) -> Ints:
    """Turn rows of integers into an array of columns."""
    return np.ascontiguousarray(np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width).T)


def _merged(old: Ints, is_kept: Mask, new: Ints) -> Ints:
    """Return the kept rows of `old` and all those of `new`, sorted by the first column."""
    kept = old if is_kept.all() else old.compress(is_kept, axis=1)
    joined = np.concatenate([kept, new[:, np.argsort(new[0])]], axis=1)
    is_in_order = (joined[0, 1:] > joined[0, :-1]).all()
    return joined if is_in_order else joined.take(np.argsort(joined[0], kind="stable"), axis=1)
