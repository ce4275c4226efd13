"""Locates in a note the words that a hit quoted.

A link carries them as checksums of a few words each, which keeps it short and keeps the words out of a browser's
history.
"""

import re
import zlib
from collections.abc import Sequence

WORD = re.compile(r"[^\W_]+")
_RUN = 3  # words
_DIGITS = 6
_MOST = 60  # runs
_NEARBY = 40  # words


def fingerprint(snippet: str) -> str:
    """Return the checksums of a quotation, as one word."""
    found = []
    for piece in snippet.split(" … "):
        runs = _checksums(WORD.findall(piece))
        found += runs[::_RUN] + runs[-1:]
    return "".join(list(dict.fromkeys(found))[:_MOST])


def parse(given: str) -> set[str]:
    """Return the checksums in a fingerprint."""
    return {given[start : start + _DIGITS] for start in range(0, min(len(given), _MOST * _DIGITS), _DIGITS)}


def holders(texts: Sequence[str], wanted: set[str]) -> dict[int, int]:
    """Return the indexes of the texts that hold parts of a quotation, the one with most of it first.

    Each maps to about how many words it adds. Of two texts that hold as much, the earlier is taken.
    """
    held = [wanted.intersection(_checksums(WORD.findall(text))) for text in texts] if wanted else []
    chosen = {}
    while any(held):
        best = max(range(len(held)), key=lambda place: len(held[place]))
        chosen[best] = len(held[best]) * _RUN
        held = [each - held[best] for each in held]
    return chosen


def start_in(words: Sequence[str], wanted: set[str]) -> int | None:
    """Return the index of the word at which a quotation most likely starts, or None if it isn't there."""
    runs = _checksums(words)
    starts = (place for place, run in enumerate(runs) if run in wanted)
    return max(starts, key=lambda place: len(wanted.intersection(runs[place : place + _NEARBY])), default=None)


def _checksums(words: Sequence[str]) -> list[str]:
    runs = (" ".join(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1))
    return [f"{zlib.crc32(run.encode()):08x}"[:_DIGITS] for run in runs]
