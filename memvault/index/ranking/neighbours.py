"""What a query's words are worth to each turn. Neighbours supply a word that the turn lacks; repeating adds nothing."""

import numpy as np

from memvault.index.corpus import Floats, Ints
from memvault.index.turns import Timeline

_FROM_QUESTION = 0.9  # an answer seldom repeats the words of its question
_NEARBY = 0.6  # up to two turns away


class Surroundings:
    """Works on the timeline's slots, where a turn's neighbours are next to it and nothing else is."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._own, self._pairs, self._direct, self._nearby = np.zeros((4, timeline.slots), np.float32)

    def add(self, scores: Floats, rows: Ints) -> None:
        """One word's scores in the passages that hold it."""
        own, pairs, timeline = self._own, self._pairs, self._timeline
        slots = timeline.slot_of_passage.take(rows)
        np.maximum.at(own, slots, scores)
        np.maximum(own[:-1], own[1:], out=pairs[:-1])
        nearby = np.maximum(pairs[:-4], pairs[2:-2])
        self._nearby[2:-2] += np.maximum(nearby, own[4:], out=nearby)
        asking = slots[timeline.slot_asks.take(slots)]
        own[asking + 1] = np.maximum(own.take(asking + 1), _FROM_QUESTION * own.take(asking))
        self._direct += own
        own.fill(0)

    def total(self) -> Floats:
        return (self._direct + _NEARBY * self._nearby).take(self._timeline.slot)
