"""Scores passages against a query."""

import numpy as np

from memvault.index.corpus import Floats, Mask
from memvault.index.fulltext import FullText
from memvault.index.query import Query

_K1, _B = 1.2, 0.75
_FOLDED_WEIGHT = 0.6
# Unrelated texts stay below this cosine.
_LEAST_SIMILARITY = 0.33


def keyword_scores(query: Query, index: FullText) -> tuple[Floats, Mask]:
    """BM25 for each passage, and whether it matches."""
    corpus = index.corpus
    scores, matched = np.zeros(len(corpus)), np.zeros(len(corpus), dtype=bool)
    lengths = np.maximum(index.lengths, 0)
    damping = _K1 * (1 - _B + _B * lengths / max(lengths.sum() / max(len(corpus), 1), 1))
    for concept in query.concepts:
        counts = np.zeros(len(corpus))
        for term in concept.spellings:
            rows, found = index.postings(term)
            counts[rows] += found
        holding = np.count_nonzero(counts)
        rarity = np.log(1 + (len(corpus) - holding + 0.5) / (holding + 0.5))
        scores += concept.weight * rarity * counts * (_K1 + 1) / (counts + damping)
        matched |= (counts > 0) & (not concept.is_optional)
    return scores * np.where(corpus.is_prose, 1, _FOLDED_WEIGHT), matched


def combine(keyword: tuple[Floats, Mask] | None, similarities: Floats | None) -> tuple[Floats, Mask]:
    """The sum of standardised scores, and which passages are close enough to be hits."""
    signals: list[tuple[Floats, Mask]] = [keyword] if keyword else []
    if similarities is not None:
        known = ~np.isnan(similarities)
        filled = np.where(known, similarities, similarities[known].mean() if known.any() else 0)
        signals.append((filled, known & (filled >= _LEAST_SIMILARITY)))
    scores = np.sum([(values - values.mean()) / (values.std() or 1) for values, _ in signals], axis=0)
    return scores, np.asarray(np.any([matched for _, matched in signals], axis=0))
