"""One model's vectors: a memory-mapped matrix that only grows, keyed by the hash of each text."""

import contextlib
import os
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from memvault.index.corpus import Floats, Ints, Mask, positions
from memvault.index.semantic import prefilter

PREFILTER_FROM = 50_000  # vectors; below that, comparing the query with each takes only a few milliseconds
_KEY_BYTES = 8
_CHUNK = 10_000


class Vectors:
    def __init__(self, parent: Path, identity: str) -> None:
        self._folder = parent / identity  # so two models' vectors never mix, even at the same width
        self._keys_file = self._folder / "keys.i64"
        self._signs_file = self._folder / "signs.u64"
        self._state: object = None
        self._keys = self._order = self._sorted = np.empty(0, np.int64)
        self._matrix: Floats = np.empty((0, 0), np.float32)
        self._looked_up: tuple[Ints, Ints] | None = None

    def open(self) -> None:
        """Load the keys and map the matrix, unless their files are unchanged.

        A row counts only if both the keys and the matrix have it, so a truncated file loses only its last rows.
        """
        before = self._keys
        try:
            file = self._folder / next(name for name in os.listdir(self._folder) if name.endswith(".f32"))
            stats = file.stat(), self._keys_file.stat()
            state = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
            if state == self._state:
                return
            width = int(file.stem)  # the matrix is named for its width, as in 384.f32
            rows = min(stats[0].st_size // (4 * width), stats[1].st_size // _KEY_BYTES)
            self._matrix = np.asarray(np.memmap(file, np.float32, "r", shape=(rows, width)))
            self._keys = np.fromfile(self._keys_file, np.int64, rows)
            self._state = state
        except (StopIteration, OSError, ValueError):
            self._state, self._keys, self._matrix = None, np.empty(0, np.int64), np.empty((0, 0), np.float32)
        self._looked_up = None
        for name in ("_centre", "_columns"):  # the cached properties
            self.__dict__.pop(name, None)
        self._sort_keys(before)

    def _sort_keys(self, before: Ints) -> None:
        """Bring the sorted keys up to date. If the keys `before` are still in place, only the new ones are sorted."""
        if not len(before) or not np.array_equal(self._keys[: len(before)], before):
            self._order = np.argsort(self._keys)
            self._sorted = self._keys[self._order]
            return
        added = np.argsort(self._keys[len(before) :]) + len(before)
        places = np.searchsorted(self._sorted, self._keys[added])
        self._order = np.insert(self._order, places, added)
        self._sorted = np.insert(self._sorted, places, self._keys[added])

    def has(self, hashes: Ints) -> Mask:
        return self._rows(hashes) >= 0

    def of(self, hashes: Ints) -> Floats:
        """Return the vectors of texts, all of which must have one."""
        return self._matrix[self._rows(hashes)]

    def similarities(
        self, query: Floats, hashes: Ints, admitted: Mask | None = None, exact: Callable[[], Ints] | None = None
    ) -> Floats:
        """Return the query's cosine with each text, or NaN for a text that has no vector yet.

        If `admitted` and `exact` are given and there are many vectors, most of the distant ones get only an estimate.
        """
        rows = self._rows(hashes)
        if not len(self._keys) or self._matrix.shape[1] != len(query):
            return np.full(len(hashes), np.nan, np.float32)
        if admitted is None or exact is None or len(self._keys) < PREFILTER_FROM:
            cosines: Floats = self._matrix @ query
        else:
            eligible = np.zeros(len(self._keys) + 1, bool)  # the extra place takes the rows that are -1
            eligible[rows if admitted.all() else rows[admitted]] = True
            (wanted,) = prefilter.of(query[None], self._centre)
            asked = rows[exact()]
            cosines = prefilter.similarities(
                query, wanted, self._columns, self._matrix, eligible[:-1], asked[asked >= 0]
            )
        # A row of -1 picks the NaN at the end.
        found: Floats = np.append(cosines, np.full(1, np.nan, np.float32)).take(rows)
        return found

    def _rows(self, hashes: Ints) -> Ints:
        """Return each hash's row in the matrix, or -1.

        The last answer is cached, because every query asks about the same array: the corpus's hashes.
        """
        if self._looked_up is None or self._looked_up[0] is not hashes:
            order = np.argsort(hashes)  # sorted look-ups are quicker, since each lands near the last
            rows = np.empty(len(hashes), np.int64)
            found = positions(self._sorted, hashes[order])
            rows[order] = np.where(found >= 0, self._order.take(found), -1) if len(self._order) else -1
            self._looked_up = hashes, rows
        return self._looked_up[1]

    @cached_property
    def _centre(self) -> Floats:
        centre: Floats = self._matrix[: prefilter.CENTRE_FROM].mean(axis=0)
        return centre

    @cached_property
    def _columns(self) -> prefilter.Bits:
        """Return the signs of all vectors for the prefilter, computing those that the signs file lacks."""
        words, stored = prefilter.words_for(self._matrix.shape[1]), 0
        columns = np.empty((words, len(self._keys)), np.uint64)
        with contextlib.suppress(OSError), self._signs_file.open("rb") as file:
            while True:
                data = file.read(8 * words * min(_CHUNK, len(self._keys) - stored))
                rows = len(data) // (8 * words)
                if not rows:
                    break
                columns[:, stored : stored + rows] = np.frombuffer(data, np.uint64, rows * words).reshape(rows, -1).T
                stored += rows
        for start in range(stored, len(self._keys), _CHUNK):
            columns[:, start : start + _CHUNK] = prefilter.of(self._matrix[start : start + _CHUNK], self._centre).T
        return columns

    # The methods below write. The caller must hold the vector lock.

    def add(self, hashes: Ints, vectors: Floats) -> None:
        self.open()
        if self._matrix.shape[1] != vectors.shape[1]:
            shutil.rmtree(self._folder, ignore_errors=True)
            self.open()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._store_signs()
        rows, width = len(self._keys), vectors.shape[1]
        # Drop leftovers of a crash from the keys first: a key must never be on disk before its vector.
        _write_at(self._keys_file, rows * _KEY_BYTES, b"")
        _write_at(self._folder / f"{width}.f32", rows * width * 4, vectors.astype(np.float32).tobytes())
        _write_at(self._keys_file, rows * _KEY_BYTES, hashes.tobytes())
        self.open()
        self._store_signs()

    def keep_only(self, hashes: Ints, thorough: bool) -> None:
        """Drop the vectors of all other texts, once they make up a quarter of the matrix.

        With `thorough`, drop them however few they are, and other models' vectors too.
        """
        self.open()
        for other in self._folder.parent.glob("*" if thorough else "*.new"):
            if other != self._folder:
                shutil.rmtree(other, ignore_errors=True)
        live = np.zeros(len(self._keys) + 1, bool)  # the extra place takes the rows that are -1
        live[self._rows(hashes)] = True
        live = live[:-1]
        if live.all() or (not thorough and live.mean() > 0.75):
            self._store_signs()
            return
        fresh = self._folder.with_suffix(".new")
        fresh.mkdir()
        with (fresh / f"{self._matrix.shape[1]}.f32").open("wb") as file:
            for start in range(0, len(live), _CHUNK):
                file.write(self._matrix[start : start + _CHUNK][live[start : start + _CHUNK]].tobytes())
        self._keys[live].tofile(fresh / self._keys_file.name)
        shutil.rmtree(self._folder)
        os.rename(fresh, self._folder)
        self.open()
        self._store_signs()

    def _store_signs(self) -> None:
        """Extend or cut the signs file to match the matrix, or delete it if there are few vectors."""
        if len(self._keys) < PREFILTER_FROM:
            self._signs_file.unlink(missing_ok=True)
            return
        size = 8 * prefilter.words_for(self._matrix.shape[1])
        with self._signs_file.open("ab") as file:
            stored = min(file.tell() // size, len(self._keys))
            file.truncate(stored * size)
            for start in range(stored, len(self._keys), _CHUNK):
                file.write(prefilter.of(self._matrix[start : start + _CHUNK], self._centre).tobytes())
            if stored < len(self._keys):
                file.flush()
                os.fsync(file.fileno())


def _write_at(path: Path, offset: int, data: bytes) -> None:
    """Replace everything from `offset` on with `data`, and flush it to disk."""
    with path.open("ab") as file:
        file.truncate(offset)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
