"""Finds purged text without knowing it, so that every machine can keep it out and none has to store it.

Text is compared by its letters and digits alone, without case or accents. That also finds it in a file name,
across a line break, and escaped.
"""

import hashlib
import re
import secrets
import unicodedata
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import cache

import numpy as np

SHORTEST = 6

_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, 1 << 64)
_CHUNK = 1 << 20
_LOOSE_FROM = 12  # letters
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_EDGE = re.compile(r"[^\w\s\"'`\[\]|/]")


class Letters:
    """A text's letters and digits, and where each of them is in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        # In JSON a line break is written with a letter.
        self.unescaped = Letters(spaced) if (spaced := _ESCAPED_SPACE.sub("  ", text)) != text else None
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
        table = np.zeros(int(points.max(initial=0)) + 1, dtype=np.uint32)
        table[points] = 1
        present = np.flatnonzero(table)
        table[present] = [_plain(point) for point in present.tolist()]
        folded = table[points]
        self.places = np.flatnonzero(folded)
        self.codes = folded[self.places]
        self.plain = self.codes.tobytes().decode("utf-32-le")

    def span(self, first: int, length: int) -> tuple[int, int]:
        """Return the start and end, in the text, of `length` letters from letter number `first`."""
        return int(self.places[first]), int(self.places[first + length - 1]) + 1

    def gaps(self, first: int, length: int) -> int:
        """Count the places where other characters interrupt these letters."""
        return int(np.count_nonzero(np.diff(self.places[first : first + length]) > 1))

    def quick_hashes(self, length: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield a 24-bit hash of every run of `length` letters, in chunks, each with its offset."""
        for offset in range(0, len(self.codes) - length + 1, _CHUNK):
            codes = self.codes[offset : offset + _CHUNK + length - 1].astype(np.uint64)
            powers, inverses = (np.cumprod(np.full(len(codes), base, np.uint64)) for base in (_BASE, _INVERSE))
            sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(codes * powers)])
            yield offset, ((sums[length:] - sums[:-length]) * inverses[: len(codes) - length + 1]) >> np.uint64(40)


@dataclass(frozen=True)
class Fingerprint:
    """Enough about a text to recognise it, without the text itself."""

    length: int  # in letters and digits
    gaps: int  # how many runs of other characters lie between them
    before: int  # how many other characters lead
    after: int  # and how many follow
    quick: int  # a cheap hash that finds candidates, which `hash` then confirms
    salt: str
    hash: str

    @classmethod
    def of(cls, text: str) -> "Fingerprint":
        letters = Letters(text)
        length, salt = len(letters.plain), secrets.token_hex(8)
        start, end = letters.span(0, length)
        quick = int(next(letters.quick_hashes(length))[1][0])
        return cls(length, letters.gaps(0, length), start, len(text) - end, quick, salt, _hash(salt, letters.plain))

    @classmethod
    def parse(cls, line: str) -> "Fingerprint":
        length, gaps, before, after, quick, salt, hashed = line.split()
        if int(length) < SHORTEST:
            raise ValueError(line)
        return cls(int(length), int(gaps), int(before), int(after), int(quick), salt, hashed)

    def __str__(self) -> str:
        return " ".join(map(str, astuple(self)))

    def find(self, letters: Letters) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each occurrence of the text."""
        text = letters.text
        if letters.unescaped:
            yield from self.find(letters.unescaped)
        for offset, hashes in letters.quick_hashes(self.length):
            for first in (np.flatnonzero(hashes == self.quick) + offset).tolist():
                if _hash(self.salt, letters.plain[first : first + self.length]) != self.hash:
                    continue
                start, end = letters.span(first, self.length)
                is_whole_words = not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum()
                # Other spacing is the same text only if it is long: `Summer2024` isn't "summer 2024".
                if letters.gaps(first, self.length) == self.gaps or (is_whole_words and self.length >= _LOOSE_FROM):
                    yield (
                        start - _leading_punctuation(text[max(start - self.before, 0) : start][::-1]),
                        end + _leading_punctuation(text[end : end + self.after]),
                    )


def _leading_punctuation(text: str) -> int:
    """Count the punctuation marks at the start of `text`."""
    return next((index for index, character in enumerate(text) if not _EDGE.match(character)), len(text))


def _hash(salt: str, plain: str) -> str:
    return hashlib.sha256(f"{salt}{plain}".encode()).hexdigest()[:32]


@cache
def _plain(point: int) -> int:
    """Return a character's code without case or accents, or 0 if it is no letter or digit."""
    character = chr(point)
    if not character.isalnum():
        return 0
    base = unicodedata.normalize("NFD", character)[0] if point < 0x2000 else character
    return ord(base.lower()[0])
