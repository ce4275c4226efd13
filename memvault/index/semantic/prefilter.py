"""Speeds up a search of many vectors by comparing their signs first, which takes a 32nd of the bytes."""

import numpy as np
from numpy.typing import NDArray

from memvault.index.corpus import Floats, Ints, Mask

Bits = NDArray[np.uint64]

# Signs are taken around the mean of the first vectors: some models point all of theirs one way.
CENTRE_FROM = 2000
_RESCORED = 3000  # roughly how many of the closest rows get an exact cosine
_SAMPLE = 300  # rows from which the estimate for the others is fitted
_CHUNK = 32_768  # rows; few enough to stay in the processor's cache


def words_for(width: int) -> int:
    """Return how many 64-bit words hold the signs of a vector of this width."""
    return -(-width // 64)


def of(vectors: Floats, centre: Floats) -> Bits:
    """Return the vectors' signs around the centre, packed into one row of words for each vector."""
    bits = np.zeros((len(vectors), 64 * words_for(len(centre))), bool)
    bits[:, : len(centre)] = vectors > centre
    return np.packbits(bits, axis=1).view(np.uint64)


def similarities(query: Floats, wanted: Bits, columns: Bits, matrix: Floats, eligible: Mask, exact: Ints) -> Floats:
    """Return each row's cosine with the query, exact for the closest eligible rows and for those in `exact`.

    The others are estimates. `columns` holds the matrix's signs, one array for each word, and `wanted` holds the
    query's.
    """
    # Count the signs in which each row differs from the query.
    distances = np.zeros(len(matrix), np.uint16)
    for start in range(0, len(matrix), _CHUNK):
        part = distances[start : start + _CHUNK]
        for column, word in zip(columns, wanted, strict=True):
            part += np.bitwise_count(column[start : start + _CHUNK] ^ word)

    # Find, from a sample, the distance within which enough eligible rows lie.
    step = len(matrix) // 50_000 + 1
    counts = np.bincount(distances[::step][eligible[::step]], minlength=1).cumsum() * step
    farthest = np.searchsorted(counts, _RESCORED) if counts[-1] > _RESCORED else np.iinfo(np.uint16).max
    is_rescored = eligible & (distances <= int(farthest))
    is_rescored[exact] = True

    # Estimate every cosine from its distance with a fitted line, then compute the chosen ones exactly.
    sample = np.arange(0, len(matrix), len(matrix) // _SAMPLE + 1)
    spread, cosines = distances[sample] - distances[sample].mean(), matrix[sample] @ query
    slope = float(spread @ cosines) / max(float(spread @ spread), 1)
    found: Floats = distances * np.float32(slope)
    found += np.float32(cosines.mean() - slope * distances[sample].mean())
    rows = np.flatnonzero(is_rescored)
    for start in range(0, len(rows), 256):
        found[rows[start : start + 256]] = matrix.take(rows[start : start + 256], axis=0) @ query
    return found
