"""A shard is a Whoosh index that is written once, with a table of where each term's postings lie in it.

With that table a query reads the postings straight into numpy. It imports Whoosh only to complete a word.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memvault.errors import DamagedIndex
from memvault.index.corpus import Ints, Mask, positions

_MANIFEST = "shard.json"
_BETWEEN = 7  # bytes between a term's gaps and its counts
UNFINISHED = "unfinished-"


def keys_of(terms: Iterable[bytes]) -> Ints:
    """Return the 64-bit hash by which each term is looked up."""
    return np.frombuffer(b"".join([hashlib.blake2b(term, digest_size=8).digest() for term in terms]), np.int64)


def build(parent: Path, texts: dict[int, str]) -> None:
    """Index passages by id in a new folder, which appears whole or not at all."""
    from memvault.index.keyword import inversion, whooshfiles

    name = os.urandom(16).hex()
    folder = parent / (UNFINISHED + name)
    folder.mkdir(parents=True)
    try:
        inverted = inversion.invert(texts.values())
        postings, places, checksums = whooshfiles.write(folder, inverted)
        keys = keys_of(inverted.terms)
        sizes_and_checksums = (np.diff(inverted.bounds) << 32) | checksums
        table = np.array([keys, places, sizes_and_checksums])
        np.save(folder / "terms.npy", np.ascontiguousarray(table[:, np.argsort(keys)]))
        np.save(folder / "passages.npy", np.array([list(texts), inverted.lengths], dtype=np.int64))
        sizes = {file.name: file.stat().st_size for file in folder.iterdir()}
        (folder / _MANIFEST).write_text(json.dumps({"postings": postings, "sizes": sizes}))
        os.rename(folder, parent / name)
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    import shutil  # slow to import, and most searches remove nothing

    shutil.rmtree(folder, ignore_errors=True)


class Shard:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._reader: Any = None
        with self._damage_reported():
            manifest = json.loads((folder / _MANIFEST).read_bytes())
            self._files = [f"{folder}/{name}" for name in manifest["sizes"]]
            self._stamps = self._stamps_now()
            if [size for size, _ in self._stamps] != list(manifest["sizes"].values()):
                raise ValueError("a file has the wrong size")
            self.ids: Ints
            self.lengths: Ints
            self.ids, self.lengths = np.load(folder / "passages.npy")
            table = np.asarray(np.load(folder / "terms.npy", mmap_mode="r"))
            self._keys, self._places, self._sizes_and_checksums = table
            self._postings = (folder / manifest["postings"]).open("rb", buffering=0)

    def check(self) -> None:
        """Raise `DamagedIndex` if a file has changed since the shard was opened.

        Files are memory-mapped, and reading past the end of a shortened one would kill the process.
        """
        with self._damage_reported():
            if self._stamps_now() != self._stamps:
                raise ValueError("a file has changed")

    def close(self) -> None:
        self._postings.close()
        if self._reader:
            self._reader.close()

    def has(self, keys: Ints) -> Mask:
        return positions(self._keys, keys) >= 0

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        from memvault.index.keyword import whooshfiles

        with self._damage_reported():
            self._reader = self._reader or whooshfiles.open_reader(self.folder)
            return whooshfiles.starting_with(self._reader, prefix, limit)

    def postings(self, key: np.int64) -> tuple[Ints, NDArray[np.uint8]] | None:
        """Return the positions in `ids` of the passages that hold a term and its count in each, or None."""
        row = self._keys.searchsorted(key)
        if row == len(self._keys) or self._keys[row] != key:
            return None
        size, checksum = divmod(self._sizes_and_checksums.item(row), 1 << 32)
        place = self._places.item(row)
        is_plausible = 0 < size <= len(self.ids) and place >= 0
        # Each posting takes three bytes: two for the gap since the last passage, and one for the count.
        data = os.pread(self._postings.fileno(), 3 * size + _BETWEEN, place) if is_plausible else b""
        if not data or zlib.crc32(data) != checksum:
            raise DamagedIndex(f"the keyword index in {self.folder} can't be read: a checksum is wrong")
        return np.frombuffer(data, np.uint16, size).cumsum(dtype=np.int64), np.frombuffer(data[-size:], np.uint8)

    def _stamps_now(self) -> list[tuple[int, int]]:
        return [(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, self._files)]

    @contextmanager
    def _damage_reported(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Whoosh unpickles its files, so damage can raise anything
            raise DamagedIndex(f"the keyword index in {self.folder} can't be read: {error}") from error
