"""The keyword index: a set of shards that together cover the catalog's passages.

A change adds a shard and rewrites nothing, and passages that have left the catalog are skipped when reading.
So a crash leaves nothing half done, readers need no lock, and scores equal those of a fresh rebuild.
"""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memvault.errors import DamagedIndex
from memvault.index.catalog.database import Catalog
from memvault.index.corpus import Corpus, Floats, Ints, positions
from memvault.index.keyword import shard
from memvault.index.keyword.shard import Shard
from memvault.index.turns import TurnTable
from memvault.system.machine import cores

# Shard sizes, in characters. A query's time grows with the number of shards,
# but a full one takes seconds and 200 MB to build.
FULL_SHARD = 16_000_000
QUICK_SHARD = 1_000_000
FIRST_SHARD = 200_000
_PARALLEL_FROM = 4_000_000  # less is indexed before other processes would have paid off
_MOST_AT_ONCE = 2 * FULL_SHARD  # in all processes together, which bounds their memory
_LEAST_SIZE = 250  # a shorter passage counts as this long, so that a shard's passages can be numbered in 16 bits
_MERGE_AT = 6  # shards of similar size
_DEAD_SHARE = 0.25  # a shard with a greater share of deleted passages is rewritten

# BM25's usual parameters.
K1 = 1.2
_B = 0.75
_TOOL_OUTPUT = np.float32(0.5)  # what a term in tool output is worth, against one in prose

Postings = tuple[Ints, Floats]


class LengthNorms:
    """The part of BM25 that no query changes: how much a passage's or session's length damps a term's count."""

    def __init__(self, terms: NDArray[np.int32], turn_table: TurnTable) -> None:
        self.worth: Floats = np.maximum(turn_table.corpus.is_prose, _TOOL_OUTPUT)  # of a term in each passage
        self.of_passages = _damping(terms.astype(np.float32), len(terms))
        totals = np.bincount(turn_table.source_of_passage, terms, turn_table.sources)
        self.sessions = max(int(np.count_nonzero(totals)), 1)
        self.of_sessions = _damping(totals.astype(np.float32), self.sessions)


def _damping(lengths: Floats, number: int) -> Floats:
    mean = max(float(lengths.sum(dtype=np.float64)) / max(number, 1), 1)
    return K1 * (1 - _B) + K1 * _B / mean * lengths


class FullText:
    """The keyword index for one version of the catalog. It takes over the open shards of `previous`."""

    def __init__(self, parent: Path, corpus: Corpus, previous: "FullText | None" = None) -> None:
        self.corpus = corpus
        self._folder = parent / corpus.version[0]  # passage ids mean nothing to another catalog
        self._shards: dict[str, Shard] = {}
        if previous and previous._folder == self._folder:
            self._shards = previous._shards
        elif previous:
            previous.close()
        self._rows: dict[str, Ints] = {}  # for each shard, the corpus row of each of its passages, or -1
        self._postings: dict[str, Postings] = {}  # a query asks for each term several times
        self._remembered = 0  # roughly how many postings that cache holds
        self._lengths = np.full(len(corpus), -1, dtype=np.int32)  # in terms; -1 for a passage that isn't indexed
        self.missing: Ints = np.arange(len(corpus))

    def open(self) -> None:
        """Open the shards that are on disk now. A damaged one is dropped, which makes its passages missing."""
        try:
            names = sorted(name for name in os.listdir(self._folder) if name.isalnum())
        except OSError:
            names = []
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
            self._match_rows()

    def _match_rows(self) -> None:
        """Work out which corpus rows each shard covers, and which rows none does."""
        self._rows.clear()
        self._postings.clear()
        self.__dict__.pop("lengths", None)  # the cached property
        self._lengths[:] = -1
        for name, opened in sorted(self._shards.items(), key=lambda item: -len(item[1].ids)):
            rows = positions(self.corpus.ids, opened.ids)
            live = rows >= 0
            live[live] = self._lengths[rows[live]] < 0  # an interrupted merge leaves a passage in two shards
            self._rows[name] = np.where(live, rows, -1)
            self._lengths[rows[live]] = opened.lengths[live]
        self.missing = np.flatnonzero(self._lengths < 0)

    def close(self) -> None:
        for opened in self._shards.values():
            opened.close()
        self._shards.clear()

    @cached_property
    def turn_table(self) -> TurnTable:
        return TurnTable(self.corpus)

    @cached_property
    def lengths(self) -> LengthNorms:
        return LengthNorms(np.maximum(self._lengths, 0), self.turn_table)

    def has(self, term: str) -> bool:
        return len(self.postings(term)[0]) > 0

    def known(self, terms: Sequence[str]) -> list[str]:
        """Return those of the terms that the index has. This is quicker than `has` when most are absent."""
        keys = shard.keys_of(term.encode() for term in terms)
        listed = np.zeros(len(terms), bool)
        for opened in self._shards.values():
            listed |= opened.has(keys)
        return [term for term, is_listed in zip(terms, listed, strict=True) if is_listed and self.has(term)]

    def starting_with(self, prefix: str, limit: int) -> list[str]:
        found = {term for opened in self._shards.values() for term in opened.starting_with(prefix, limit * 4)}
        return list(islice(filter(self.has, sorted(found)[: limit * 4]), limit))

    def postings(self, term: str) -> Postings:
        """Return the corpus rows that hold a term, and its count in each."""
        if term not in self._postings:
            if self._remembered > max(2 * len(self.corpus), 100_000):
                self._postings, self._remembered = {}, 0
            self._postings[term] = self._read_postings(term)
            self._remembered += len(self._postings[term][0]) + 100
        return self._postings[term]

    def _read_postings(self, term: str) -> Postings:
        (key,) = shard.keys_of([term.encode()])
        found = [(name, held) for name, opened in self._shards.items() if (held := opened.postings(key))]
        if not found:
            return np.empty(0, np.int64), np.empty(0, np.float32)
        rows = np.concatenate([self._rows[name].take(documents) for name, (documents, _) in found])
        counts = np.concatenate([counts for _, (_, counts) in found], dtype=np.float32)
        return (rows, counts) if rows.min() >= 0 else (rows[rows >= 0], counts[rows >= 0])

    # The methods below write. The caller must hold the index lock, and have loaded the corpus while holding it.

    def add_next(self, catalog: Catalog, size: int) -> int:
        """Index the newest missing passages, about `size` characters of them. Returns how many."""
        missing = self._newest_missing()
        batch = missing[: np.searchsorted(np.cumsum(self._sizes(missing)), size) + 1]
        self._build(catalog, batch)
        self.open()
        return len(batch)

    def add_in_parallel(self, catalog: Catalog) -> int:
        """Index the newest missing passages with a shard for each core, if there are enough. Returns how many."""
        missing = self._newest_missing()
        ends = np.cumsum(self._sizes(missing))
        if not len(missing) or ends[-1] < _PARALLEL_FROM:
            return 0
        from memvault.system.process_pool import Pool

        number = min(cores(), _MOST_AT_ONCE // (FULL_SHARD // 2))
        # Every round gets the same share, so that the last one has work for all the cores too.
        share = ends[-1] / np.ceil(ends[-1] / min(_MOST_AT_ONCE, number * FULL_SHARD))
        batches = np.split(missing, np.searchsorted(ends, np.arange(1, number + 1) * share / number) + 1)[:-1]
        with Pool[dict[int, str], None](number, partial(_builder, self._folder)) as pool:
            for _ in pool.run(self._texts(catalog, batch) for batch in batches if len(batch)):
                pass
        self.open()
        return len(missing) - len(self.missing)

    def _newest_missing(self) -> Ints:
        return self.missing[np.argsort(-self.corpus.at[self.missing], kind="stable")]

    def tidy(self, catalog: Catalog, thorough: bool, should_stop: Callable[[], bool]) -> None:
        """Merge small shards and rewrite those with many deleted passages; if `thorough`, with any."""
        for other in [*self._folder.parent.glob("*"), *self._folder.glob(f"{shard.UNFINISHED}*")]:
            if other != self._folder:
                shard.remove(other)
        while not should_stop() and (names := self._next_merge(thorough)):
            rows = np.concatenate([self._rows[name] for name in names])
            self._build(catalog, rows[rows >= 0])
            for name in names:
                self._remove(name)
            self.open()

    def _next_merge(self, thorough: bool) -> list[str]:
        """Return the shards to be rebuilt as one next, or an empty list if none is due.

        Only shards of similar size are merged, once there are enough or they would fill a shard. That way any text is
        indexed again only a few times.
        """
        tiers: dict[int, dict[str, int]] = {}
        for name, rows in self._rows.items():
            if np.mean(rows < 0) > (0 if thorough else _DEAD_SHARE):
                return [name]
            size = int(self._sizes(rows[rows >= 0]).sum())
            if size < FULL_SHARD / 2:
                # Each tier holds shards `_MERGE_AT` times smaller than the one before.
                tier = int(np.log(FULL_SHARD / 2 / max(size, 20_000)) / np.log(_MERGE_AT))
                tiers.setdefault(tier, {})[name] = size
        for _, sizes in sorted(tiers.items(), reverse=True):
            fitting = int(np.searchsorted(np.cumsum(list(sizes.values())), FULL_SHARD))
            if fitting >= _MERGE_AT or fitting < len(sizes):
                return list(sizes)[:fitting]
        return []

    def _sizes(self, rows: Ints) -> Ints:
        return np.maximum(self.corpus.size[rows], _LEAST_SIZE)

    def _build(self, catalog: Catalog, rows: Ints) -> None:
        if len(rows):
            shard.build(self._folder, self._texts(catalog, rows))

    def _texts(self, catalog: Catalog, rows: Ints) -> dict[int, str]:
        ids = np.sort(self.corpus.ids[rows]).tolist()
        texts = catalog.texts(ids)
        return {passage: texts.get(passage, "") for passage in ids}

    def _remove(self, name: str) -> None:
        if opened := self._shards.pop(name, None):
            opened.close()
        shard.remove(self._folder / name)


def _builder(folder: Path) -> Callable[[dict[int, str]], None]:
    return partial(shard.build, folder)
