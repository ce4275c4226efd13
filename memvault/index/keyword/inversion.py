"""Turns passages into the list of passages that hold each term. Each distinct word is analyzed only once."""

from array import array
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from memvault.index.corpus import Ints
from memvault.index.keyword import analyzer

MOST_PASSAGES = 1 << 16


@dataclass(frozen=True)
class InvertedIndex:
    terms: list[bytes]  # sorted
    bounds: Ints  # where each term's postings start, and where the last one's end
    documents: NDArray[np.uint16]
    counts: NDArray[np.uint8]  # capped at 255, beyond which BM25 hardly changes
    lengths: Ints  # of each passage, in terms


def invert(texts: Collection[str]) -> InvertedIndex:
    """Return the postings of the texts, which are numbered from 0 in the order given."""
    assert len(texts) <= MOST_PASSAGES
    # Number each distinct piece of text, and write all the passages as one stream of those numbers.
    numbers: dict[str, int] = defaultdict(count().__next__)
    stream, sizes = array("i"), []
    for text in texts:
        pieces = text.split()  # no term spans white space
        stream.fromlist(list(map(numbers.__getitem__, pieces)))
        sizes.append(len(pieces))

    # `ranked` holds the terms of all the distinct pieces, end to end; `widths` says how many each piece has.
    terms_of = cache(analyzer.terms_of.__wrapped__)  # its own cache is too small for a shard
    analyzed = [
        terms_of(words[0]) if len(words) == 1 else [term for word in words for term in terms_of(word)]
        for words in map(analyzer.words, numbers)
    ]
    terms = sorted(set(chain.from_iterable(analyzed)))
    ranks = dict(zip(terms, count()))
    ranked = np.fromiter(map(ranks.__getitem__, chain.from_iterable(analyzed)), np.int64)
    widths = np.fromiter(map(len, analyzed), np.int32)

    # Expand the stream to one entry for each term: its passage in `documents`, and its position in `ranked`.
    repeats = widths[stream]
    documents = np.repeat(np.repeat(np.arange(len(texts), dtype=np.uint16), sizes), repeats)
    places = np.repeat(np.cumsum(widths, dtype=np.int32)[stream] - np.cumsum(repeats, dtype=np.int32), repeats)
    places += np.arange(len(places), dtype=np.int32)

    # Pack term and passage into one integer, so that one sort both orders and counts the postings.
    pairs, counts = np.unique((ranked << 16)[places] | documents, return_counts=True)
    return InvertedIndex(
        [term.encode() for term in terms],
        np.searchsorted(pairs, np.arange(len(terms) + 1) << 16),
        pairs.astype(np.uint16),
        np.minimum(counts, 255).astype(np.uint8),
        np.bincount(documents, minlength=len(texts)),
    )
