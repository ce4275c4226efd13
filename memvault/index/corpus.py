"""The catalog's passages as numpy columns, for filtering and scoring all of them at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memvault.index import passages
from memvault.index.catalog import Catalog
from memvault.model import Note

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Corpus:
    """Each array has one row for each passage, in order of id."""

    version: tuple[str, int]
    notes: list[Note]  # one for each file
    ids: Ints
    note: Ints  # a position in `notes`
    turn: Ints
    is_user: Mask
    is_prose: Mask
    at: Ints
    hash: Ints
    size: Ints
    is_title: Mask
    is_last: Mask
    asks: Mask

    @classmethod
    def load(cls, catalog: Catalog) -> "Corpus":
        version = catalog.version()
        notes = catalog.notes_by_file()
        rows = catalog.rows("SELECT id, file, turn, is_user, is_prose, at, hash, size, marks FROM passages ORDER BY id")
        table = np.array(rows, dtype=np.int64).reshape(-1, 9)
        files = np.array(sorted(notes), dtype=np.int64)
        table = table[np.isin(table[:, 1], files)]  # another process may have written between the two reads
        ids, file, turn, is_user, is_prose, at, hashes, size, marks = np.ascontiguousarray(table.T)
        ordered = [notes[number] for number in files.tolist()]
        marked = [marks & mark > 0 for mark in (passages.TITLE, passages.LAST, passages.ASKS)]
        return cls(
            version,
            ordered,
            ids,
            np.searchsorted(files, file),
            turn,
            is_user > 0,
            is_prose > 0,
            at,
            hashes,
            size,
            *marked,
        )

    @cached_property
    def files_of(self) -> dict[str, list[int]]:
        """The positions in `notes` of each id."""
        found: dict[str, list[int]] = {}
        for position, note in enumerate(self.notes):
            found.setdefault(note.id, []).append(position)
        return found

    def __len__(self) -> int:
        return len(self.ids)


def positions(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted value is in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1, dtype=np.int64)
    found = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)
