"""Groups passages into turns, which are what search ranks. A note that isn't a session is one turn."""

from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from memvault.index.corpus import Corpus, Floats, Ints, Mask
from memvault.model import KINDS, MEMORY_KINDS

_REACH = 2  # how many turns away a neighbour may be


class TurnTable:
    """Columns with one row for each turn. A session's turns are together and in order.

    Sessions come in the order of their files, which keeps memory access local. No result may depend on that order.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        notes = corpus.notes
        # A source is a session with all its files, or any other note. Its number is the row of its first file.
        _, first_files, groups = np.unique(notes.source, return_index=True, return_inverse=True)
        self.source_of_note: Ints = first_files.take(groups)
        self.source_of_passage = self.source_of_note.take(corpus.note)
        self.sources = len(notes.file)  # an upper bound for the sources' numbers

        # Sort the passages by source and turn number. Each run of equal keys is one turn.
        keys = (self.source_of_passage << 32) | corpus.turn
        self._order = np.argsort(keys, kind="stable")
        keys = keys.take(self._order)
        is_first = np.ones(len(keys), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        self._bounds = np.append(np.flatnonzero(is_first), len(keys))
        self.of_passage = np.empty(len(corpus), np.int64)  # each passage's turn
        self.of_passage[self._order] = np.cumsum(is_first) - 1
        keys = keys[is_first]
        self.source: Ints = keys >> 32
        self.number: Ints = keys & 0xFFFFFFFF

        # Slots number the turns with gaps between sessions, so that nearby slots always hold neighbouring turns.
        self.slot: Ints = np.cumsum(np.minimum(np.diff(keys, prepend=-1 << 32), _REACH + 1))
        self.slots = int(self.slot.max(initial=0)) + 2 * _REACH + 1
        self.slot_of_passage: Ints = self.slot.take(self.of_passage)
        self.slot_asks: Mask = np.zeros(self.slots, bool)
        self.slot_asks[self.slot_of_passage[corpus.asks]] = True

        first = self._first_passages()
        self.note: Ints = corpus.note.take(first)
        self.at: Ints = corpus.at.take(first)
        self.is_user: Mask = corpus.is_user.take(first)
        self.is_memory: Mask = np.array([kind in MEMORY_KINDS for kind in KINDS]).take(notes.kind).take(self.note)
        self.prose_size: Ints = np.zeros(len(self), np.int64)
        np.add.at(self.prose_size, self.of_passage, (corpus.size * corpus.is_prose).astype(np.int64))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @cached_property
    def answers(self) -> Ints:
        """Return the turns that follow a question."""
        return np.flatnonzero(self.slot_asks.take(self.slot - 1))

    @cached_property
    def is_work(self) -> Mask:
        """Return a mask of the turns of sessions in which the agent used tools, as opposed to only talking."""
        has_tools = np.zeros(self.sources, bool)
        has_tools[self.source_of_passage[~self.corpus.is_prose]] = True
        return has_tools.take(self.source)

    @cached_property
    def exchanges(self) -> tuple[Ints, Ints]:
        """Return the prompts of sessions of work, and the reply to each."""
        is_answered = self.is_user[:-1] & ~self.is_user[1:] & (np.diff(self.slot) == 1)
        prompts = np.flatnonzero(is_answered & self.is_work[:-1])
        return prompts, prompts + 1

    @cached_property
    def years(self) -> range:
        first, last = (datetime.fromtimestamp(at, UTC).year for at in (self.at.min(), self.at.max()))
        return range(first, last + 1)

    def passages(self, turn: int) -> Ints:
        """Return a turn's corpus rows, in an order that is the same after the catalog is rebuilt."""
        rows = self._order[self._bounds[turn] : self._bounds[turn + 1]]
        return rows[np.lexsort((self.corpus.at[rows], self.corpus.hash[rows]))] if len(rows) > 1 else rows

    def best(self, values: Floats) -> Floats:
        """Return the highest value among each turn's passages, and at least 0."""
        return highest(values, self.of_passage, len(self))

    def any(self, passages: Mask) -> Mask:
        """Return a mask of the turns that have at least one of the passages."""
        found = np.zeros(len(self), bool)
        found[self.of_passage.take(np.flatnonzero(passages))] = True
        return found

    def follows(self, turn: int) -> bool:
        """Return True if the row before this one is the previous turn of the same session."""
        return turn > 0 and bool(self.slot[turn] == self.slot[turn - 1] + 1)

    def _first_passages(self) -> Ints:
        """Return, for each turn, the row that `passages` gives first."""
        corpus = self.corpus
        ranks = (corpus.hash >> 32 << 32) | (corpus.at & 0xFFFFFFFF)  # by hash, then by time
        least = np.full(len(self), np.iinfo(np.int64).max)
        np.minimum.at(least, self.of_passage, ranks)
        rows = np.flatnonzero(ranks == least.take(self.of_passage))
        first = least  # reuse the array: every turn has a row in `rows`
        first[self.of_passage.take(rows)] = rows
        return first


def highest(values: Floats, groups: Ints, size: int) -> Floats:
    """Return the highest value in each of `size` groups, and at least 0."""
    found = np.zeros(size, np.float32)
    np.maximum.at(found, groups, values.astype(np.float32, copy=False))
    return found
