"""A prefilter for many vectors: one bit for each dimension says roughly how close two are, from a 32nd of the bytes."""

import numpy as np
from numpy.typing import NDArray

from memvault.index.corpus import Floats, Ints, Mask

Bits = NDArray[np.uint64]

# Signs are taken around the mean of the first vectors: some models point all of theirs one way.
CENTRE_FROM = 2000
_RESCORED = 3000
_SAMPLE = 300
_CHUNK = 32_768  # what stays in the processor's cache


def words_for(width: int) -> int:
    return -(-width // 64)


def of(vectors: Floats, centre: Floats) -> Bits:
    """One row for each vector."""
    bits = np.zeros((len(vectors), 64 * words_for(len(centre))), bool)
    bits[:, : len(centre)] = vectors > centre
    return np.packbits(bits, axis=1).view(np.uint64)


def similarities(query: Floats, wanted: Bits, columns: Bits, matrix: Floats, eligible: Mask, exact: Ints) -> Floats:
    """Each row's cosine with the query: exact for the closest eligible rows and those in `exact`, else estimated.

    `columns` has the matrix's signs, a word at a time, and `wanted` has the query's.
    """
    distances = np.zeros(len(matrix), np.uint16)
    for start in range(0, len(matrix), _CHUNK):
        part = distances[start : start + _CHUNK]
        for column, word in zip(columns, wanted, strict=True):
            part += np.bitwise_count(column[start : start + _CHUNK] ^ word)
    step = len(matrix) // 50_000 + 1
    counts = np.bincount(distances[::step][eligible[::step]], minlength=1).cumsum() * step
    farthest = np.searchsorted(counts, _RESCORED) if counts[-1] > _RESCORED else np.iinfo(np.uint16).max
    is_rescored = eligible & (distances <= int(farthest))
    is_rescored[exact] = True

    sample = np.arange(0, len(matrix), len(matrix) // _SAMPLE + 1)
    spread, cosines = distances[sample] - distances[sample].mean(), matrix[sample] @ query
    slope = float(spread @ cosines) / max(float(spread @ spread), 1)
    found: Floats = distances * np.float32(slope)
    found += np.float32(cosines.mean() - slope * distances[sample].mean())
    rows = np.flatnonzero(is_rescored)
    for start in range(0, len(rows), 256):
        found[rows[start : start + 256]] = matrix.take(rows[start : start + 256], axis=0) @ query
    return found
