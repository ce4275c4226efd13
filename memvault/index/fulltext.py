"""The keyword index: a set of shards that together cover the catalog's passages.

A change adds a shard and rewrites nothing, and passages that have left the catalog are skipped when reading.
So a crash leaves nothing half done, readers need no lock, and scores equal those of a fresh rebuild.
"""

import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from memvault.errors import DamagedIndex
from memvault.index import shard
from memvault.index.catalog import Catalog
from memvault.index.corpus import Corpus, Floats, Ints, positions
from memvault.index.shard import Shard
from memvault.index.timeline import Timeline

# A shard of this many characters takes a few seconds to build.
_FULL_SHARD = 3_000_000
_MERGE_AT = 8
_DEAD_SHARE = 0.25
_REMEMBERED_TERMS = 128


class FullText:
    """The index as it covers one state of the catalog."""

    def __init__(self, parent: Path, corpus: Corpus, previous: "FullText | None" = None) -> None:
        self.corpus = corpus
        self._folder = parent / corpus.version[0]  # passage ids mean nothing to another catalog
        self._shards: dict[str, Shard] = previous._shards if previous and previous._folder == self._folder else {}
        self._rows: dict[str, Ints] = {}
        self._postings: dict[str, tuple[Ints, Floats]] = {}  # a query asks for each term several times
        self.lengths = np.full(len(corpus), -1, dtype=np.int64)  # in terms; -1 for a passage that isn't indexed

    def open(self) -> None:
        """Catch up with the shards on disk. A damaged one is dropped, which makes its passages missing."""
        names = sorted(path.name for path in self._folder.glob("[0-9a-f]*"))
        for name in self._shards.keys() - set(names):
            self._shards.pop(name).close()
        for name in names:
            try:
                if name in self._shards:
                    self._shards[name].check()
                else:
                    self._shards[name] = Shard(self._folder / name)
            except DamagedIndex:
                self._remove(name)
        if self._rows.keys() != self._shards.keys():
            self._rows.clear()
            self._postings.clear()
            self.lengths[:] = -1
            for name, opened in sorted(self._shards.items(), key=lambda item: -len(item[1].ids)):
                rows = positions(self.corpus.ids, opened.ids)
                live = rows >= 0
                live[live] = self.lengths[rows[live]] < 0  # an interrupted merge leaves a passage in two shards
                self._rows[name] = np.where(live, rows, -1)
                self.lengths[rows[live]] = opened.lengths[live]

    def close(self) -> None:
        for opened in self._shards.values():
            opened.close()
        self._shards.clear()

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.corpus)

    @property
    def missing(self) -> Ints:
        return np.flatnonzero(self.lengths < 0)

    def has(self, term: str) -> bool:
        return any(opened.has(term) for opened in self._shards.values()) and len(self.postings(term)[0]) > 0

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        found = {term for opened in self._shards.values() for term in opened.starting_with(prefix, limit * 4)}
        return [term for term in sorted(found)[: limit * 4] if self.has(term)][:limit]

    def postings(self, term: str) -> tuple[Ints, Floats]:
        """The corpus rows that hold a term, and its count in each."""
        if term not in self._postings:
            if len(self._postings) >= _REMEMBERED_TERMS:
                del self._postings[next(iter(self._postings))]
            self._postings[term] = self._read_postings(term)
        return self._postings[term]

    def _read_postings(self, term: str) -> tuple[Ints, Floats]:
        rows: list[Ints] = [np.empty(0, np.int64)]
        counts: list[Floats] = [np.empty(0, np.float32)]
        for name, opened in self._shards.items():
            documents, found = opened.postings(term)
            rows.append(self._rows[name][documents])
            counts.append(found)
        all_rows = np.concatenate(rows)
        return all_rows[all_rows >= 0], np.concatenate(counts)[all_rows >= 0]

    # The rest writes: hold the index lock, with a corpus that was loaded under it.

    def add_next(self, catalog: Catalog) -> int:
        """Index the newest missing passages, a shard's worth. Returns how many."""
        missing = self.missing
        missing = missing[np.argsort(-self.corpus.at[missing], kind="stable")]
        batch = missing[: np.searchsorted(np.cumsum(self.corpus.size[missing]), _FULL_SHARD) + 1]
        self._build(catalog, batch)
        self.open()
        return len(batch)

    def tidy(self, catalog: Catalog, thorough: bool, should_stop: Callable[[], bool]) -> None:
        """Merge small shards and rewrite those with many deleted passages; if `thorough`, with any."""
        for other in [*self._folder.parent.glob("*"), *self._folder.glob(f"{shard.UNFINISHED}*")]:
            if other != self._folder:
                shutil.rmtree(other, ignore_errors=True)
        while not should_stop() and (names := self._next_merge(thorough)):
            rows = np.concatenate([self._rows[name] for name in names])
            self._build(catalog, rows[rows >= 0])
            for name in names:
                self._remove(name)
            self.open()

    def _next_merge(self, thorough: bool) -> list[str]:
        tiers: dict[int, list[str]] = {}
        for name, rows in self._rows.items():
            if np.mean(rows < 0) > (0 if thorough else _DEAD_SHARE):
                return [name]
            size = int(self.corpus.size[rows[rows >= 0]].sum())
            if size < _FULL_SHARD / 2:
                tiers.setdefault(int(np.log(max(size, 20_000)) / np.log(_MERGE_AT)), []).append(name)
        return next((names[:_MERGE_AT] for _, names in sorted(tiers.items()) if len(names) >= _MERGE_AT), [])

    def _build(self, catalog: Catalog, rows: Ints) -> None:
        if len(rows):
            ids = np.sort(self.corpus.ids[rows]).tolist()
            texts = catalog.texts(ids)
            shard.build(self._folder, {passage: texts.get(passage, "") for passage in ids})

    def _remove(self, name: str) -> None:
        self._shards.pop(name, None)
        shutil.rmtree(self._folder / name, ignore_errors=True)
