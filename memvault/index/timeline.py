"""Groups passages into turns, which are what search ranks. A note that isn't a session is one turn."""

import numpy as np

from memvault.index.corpus import Corpus, Floats, Ints, Mask
from memvault.model import MEMORY_KINDS


class Timeline:
    """Each array has one row for each turn, a session's turns in order. The order doesn't depend on passage ids."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        notes = corpus.notes
        # A session may have several files, and a copied note may repeat an id.
        self.source_of_note = _numbered([note.id + ("" if note.kind == "session" else note.path) for note in notes])
        self.source_of_passage = self.source_of_note[corpus.note]
        self._order = np.lexsort((corpus.at, corpus.hash, corpus.turn, self.source_of_passage))
        places = (self.source_of_passage << 32 | corpus.turn)[self._order]
        places, self._starts, sizes = np.unique(places, return_index=True, return_counts=True)
        self._ends = self._starts + sizes
        self.of_passage = np.empty(len(corpus), np.int64)
        self.of_passage[self._order] = np.repeat(np.arange(len(places)), sizes)
        self._adjoins = {step: places[step:] - places[:-step] == step for step in (1, 2)}

        first = self._order[self._starts]
        self.source: Ints = self.source_of_passage[first]
        self.sources = len(notes)  # at most
        self.note: Ints = corpus.note[first]
        self.number: Ints = corpus.turn[first]
        self.at: Ints = corpus.at[first]
        self.is_user: Mask = corpus.is_user[first]
        self.asks: Mask = self.any(corpus.asks)
        self.is_memory: Mask = np.array([note.kind in MEMORY_KINDS for note in notes], bool)[self.note]
        self.family: Ints = _numbered([note.parent_id or note.id for note in notes])[self.note]
        self.projects = sorted({note.project for note in notes})
        self.project: Ints = _numbered([note.project for note in notes])[self.note]
        self.prose_size: Ints = self._total(corpus.size * corpus.is_prose)
        self.fingerprint: Ints = self._total(corpus.hash * ~corpus.is_title)  # a fork may have another title

    def __len__(self) -> int:
        return len(self._starts)

    def passages(self, turn: int) -> Ints:
        return self._order[self._starts[turn] : self._ends[turn]]

    def best(self, values: Floats, rows: Ints | None = None) -> Floats:
        """Each turn's highest value, and at least 0. The values are for the passages in `rows`, or for all."""
        return highest(values, self.of_passage if rows is None else self.of_passage[rows], len(self))

    def any(self, passages: Mask) -> Mask:
        found = np.zeros(len(self), bool)
        found[self.of_passage[passages]] = True
        return found

    def before(self, values: Floats, step: int = 1) -> Floats:
        """For each turn, the value of the turn `step` earlier in its session, or 0."""
        moved = np.zeros_like(values)
        moved[step:] = values[:-step] * self._adjoins[step]
        return moved

    def after(self, values: Floats, step: int = 1) -> Floats:
        moved = np.zeros_like(values)
        moved[:-step] = values[step:] * self._adjoins[step]
        return moved

    def follows(self, turn: int) -> bool:
        return turn > 0 and bool(self._adjoins[1][turn - 1])

    def _total(self, values: Ints) -> Ints:
        totals = np.zeros(len(self), np.int64)
        np.add.at(totals, self.of_passage, values)
        return totals


def highest(values: Floats, groups: Ints, size: int) -> Floats:
    found = np.zeros(size, np.float32)
    np.maximum.at(found, groups, values.astype(np.float32, copy=False))
    return found


def _numbered(names: list[str]) -> Ints:
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return np.array([numbers[name] for name in names], np.int64)
