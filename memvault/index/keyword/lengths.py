"""The part of BM25 that no query changes."""

import numpy as np
from numpy.typing import NDArray

from memvault.index.corpus import Floats
from memvault.index.turns import Timeline

K1, _B = 1.2, 0.75
_TOOL_OUTPUT = np.float32(0.5)


class Lengths:
    """How much each passage's length, and each session's, damps the count of a term in it."""

    def __init__(self, terms: NDArray[np.int32], timeline: Timeline) -> None:
        self.worth: Floats = np.maximum(timeline.corpus.is_prose, _TOOL_OUTPUT)  # of a term in each passage
        self.of_passages = _damping(terms.astype(np.float32), len(terms))
        totals = np.bincount(timeline.source_of_passage, terms, timeline.sources)
        self.sessions = max(int(np.count_nonzero(totals)), 1)
        self.of_sessions = _damping(totals.astype(np.float32), self.sessions)


def _damping(lengths: Floats, number: int) -> Floats:
    mean = max(float(lengths.sum(dtype=np.float64)) / max(number, 1), 1)
    return K1 * (1 - _B) + K1 * _B / mean * lengths
