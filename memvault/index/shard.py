"""A small Whoosh index that is written once. The only module that imports Whoosh."""

import json
import os
import shutil
import uuid
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from memvault.errors import DamagedIndex
from memvault.index import analyzer
from memvault.index.corpus import Floats, Ints

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Whoosh's source predates Python's warnings about escapes and `is`
    from whoosh import fields, formats, index
    from whoosh.codec.whoosh3 import W3Codec

_FIELD = "text"
_MANIFEST = "shard.json"
UNFINISHED = "unfinished-"


class _Counted(fields.FieldType):  # type: ignore[misc]
    """Takes terms that are already counted, which spares Whoosh's token objects. The weight is the count."""

    def __init__(self) -> None:
        super().__init__(formats.Existence(), analyzer=None)

    def index(self, value: Counter[str], **_: object) -> Iterator[tuple[bytes, int, float, bytes]]:
        return ((term.encode(), count, float(count), b"") for term, count in value.items())


def build(parent: Path, texts: dict[int, str]) -> None:
    """Index passages by id in a new folder, which appears whole or not at all."""
    name = uuid.uuid4().hex
    folder = parent / (UNFINISHED + name)
    folder.mkdir(parents=True)
    try:
        schema = fields.Schema(**{_FIELD: _Counted()})
        writer = index.create_in(str(folder), schema).writer(limitmb=256, codec=W3Codec(blocklimit=4096, compression=1))
        lengths = []
        for text in texts.values():
            terms = analyzer.terms(text)
            writer.add_document(**{_FIELD: Counter(terms)})
            lengths.append(len(terms))
        writer.commit()
        np.save(folder / "passages.npy", np.array([list(texts), lengths], dtype=np.int64))
        (folder / _MANIFEST).write_text(json.dumps({file.name: file.stat().st_size for file in folder.iterdir()}))
        os.rename(folder, parent / name)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class Shard:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with self._damage_reported():
            self._sizes: dict[str, int] = json.loads((folder / _MANIFEST).read_bytes())
            self.check()
            self.ids: Ints
            self.lengths: Ints
            self.ids, self.lengths = np.load(folder / "passages.npy")
            self._reader = index.open_dir(str(folder)).reader()

    def check(self) -> None:
        """The files are memory-mapped, and reading past the end of a shortened one would kill the process."""
        with self._damage_reported():
            if any((self.folder / name).stat().st_size != size for name, size in self._sizes.items()):
                raise ValueError("a file has the wrong size")

    def close(self) -> None:
        self._reader.close()

    def has(self, term: str) -> bool:
        with self._damage_reported():
            return (_FIELD, term.encode()) in self._reader._terms

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        with self._damage_reported():
            if not self._reader.indexed_field_names():
                return []
            return [term.decode() for term in islice(self._reader.expand_prefix(_FIELD, prefix), limit)]

    def postings(self, term: str) -> tuple[Ints, Floats]:
        """Positions in `ids`, and the term's count in each. Reading whole blocks is ten times as quick as matching."""
        documents: list[Any] = []
        counts: list[Any] = []
        with self._damage_reported():
            matcher = self._reader.postings(_FIELD, term) if self.has(term) else None
            while matcher is not None and matcher.is_active():
                matcher._read_data()
                gaps, weights = matcher._data[:2]
                documents.append(np.cumsum(np.array(gaps, dtype=np.int64)))
                counts.append(np.broadcast_to(np.asarray(weights or 1, dtype=np.float32), len(gaps)))
                matcher._next_block()
        if not documents:
            return np.empty(0, np.int64), np.empty(0, np.float32)
        return np.concatenate(documents), np.concatenate(counts)

    @contextmanager
    def _damage_reported(self) -> Iterator[None]:
        try:
            yield
        except DamagedIndex:
            raise
        except Exception as error:  # Whoosh unpickles its files, so damage can raise anything
            raise DamagedIndex(f"the keyword index in {self.folder} can't be read: {error}") from error
