"""One model's vectors: a memory-mapped matrix that only grows, keyed by the hash of each text."""

import os
import shutil
from pathlib import Path

import numpy as np

from memvault.index.corpus import Floats, Ints, Mask, positions

_KEY_BYTES = 8


class Vectors:
    def __init__(self, parent: Path, identity: str) -> None:
        self._folder = parent / identity  # so two models' vectors never mix, even at the same width
        self._keys_file = self._folder / "keys.i64"
        self._state: object = None
        self._keys = self._order = self._sorted = np.empty(0, np.int64)
        self._matrix: Floats = np.empty((0, 0), np.float32)
        self._looked_up: tuple[Ints, Ints] | None = None

    def open(self) -> None:
        """Catch up with the files. Rows count only where both files have them, so a cut file costs only its tail."""
        try:
            file = next(self._folder.glob("*.f32"))
            stats = file.stat(), self._keys_file.stat()
            state = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
            if state == self._state:
                return
            width = int(file.stem)
            rows = min(stats[0].st_size // (4 * width), stats[1].st_size // _KEY_BYTES)
            self._matrix = np.memmap(file, np.float32, "r", shape=(rows, width))
            self._keys = np.fromfile(self._keys_file, np.int64, rows)
            self._state = state
        except (StopIteration, OSError, ValueError):
            self._state, self._keys, self._matrix = None, np.empty(0, np.int64), np.empty((0, 0), np.float32)
        self._looked_up = None
        self._order = np.argsort(self._keys)
        self._sorted = self._keys[self._order]

    def has(self, hashes: Ints) -> Mask:
        return self._positions(hashes) >= 0

    def similarities(self, query: Floats, hashes: Ints) -> Floats:
        """The cosine with each text, or NaN where it has no vector yet."""
        found = self._positions(hashes)
        if not len(self._keys) or self._matrix.shape[1] != len(query):
            return np.full(len(hashes), np.nan, np.float32)
        return np.where(found >= 0, (self._matrix @ query)[self._order[found]], np.nan)

    def _positions(self, hashes: Ints) -> Ints:
        """Every query asks about the same array: the corpus's."""
        if self._looked_up is None or self._looked_up[0] is not hashes:
            self._looked_up = hashes, positions(self._sorted, hashes)
        return self._looked_up[1]

    # The rest writes: hold the vector lock.

    def add(self, hashes: Ints, vectors: Floats) -> None:
        self.open()
        if self._matrix.shape[1] != vectors.shape[1]:
            shutil.rmtree(self._folder, ignore_errors=True)
            self.open()
        self._folder.mkdir(parents=True, exist_ok=True)
        rows, width = len(self._keys), vectors.shape[1]
        # Drop leftovers of a crash from the keys first: a key must never be on disk before its vector.
        _write_at(self._keys_file, rows * _KEY_BYTES, b"")
        _write_at(self._folder / f"{width}.f32", rows * width * 4, vectors.astype(np.float32).tobytes())
        _write_at(self._keys_file, rows * _KEY_BYTES, hashes.tobytes())
        self.open()

    def keep_only(self, hashes: Ints, thorough: bool) -> None:
        """Drop the vectors of deleted text once they are many; if `thorough`, any, and other models' too."""
        self.open()
        for other in self._folder.parent.glob("*" if thorough else "*.new"):
            if other != self._folder:
                shutil.rmtree(other, ignore_errors=True)
        live = np.isin(self._keys, hashes)
        if live.all() or (not thorough and live.mean() > 0.75):
            return
        fresh = self._folder.with_suffix(".new")
        fresh.mkdir()
        with (fresh / f"{self._matrix.shape[1]}.f32").open("wb") as file:
            for start in range(0, len(live), 10_000):
                file.write(self._matrix[start : start + 10_000][live[start : start + 10_000]].tobytes())
        self._keys[live].tofile(fresh / self._keys_file.name)
        shutil.rmtree(self._folder)
        os.rename(fresh, self._folder)
        self.open()


def _write_at(path: Path, offset: int, data: bytes) -> None:
    with path.open("ab") as file:
        file.truncate(offset)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
