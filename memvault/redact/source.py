"""A text, with what several rules need to know about it."""

import string
from collections.abc import Iterable, Iterator

# What a tool puts before a line: a diff's sign, a quote mark, a line number, or grep's file name.
MARGIN = r"(?:[ \t>+-]{0,60}+(?:[\w./-]{1,80}[:-]\d{1,6}[:-]|\d{1,6} {0,3}[→\t│|:])?[ \t+-]{0,60}+)"
_WORD_CHARACTERS = string.ascii_lowercase + string.digits
_ONLY_WORDS = bytes(byte if chr(byte) in _WORD_CHARACTERS else ord(" ") for byte in range(256))
_REACH = 400


class Source:
    """A text with `lower`, its lower case at the same positions, and `words`, its runs of letters and digits."""

    __slots__ = ("_spaced", "lower", "text", "words")

    def __init__(self, text: str) -> None:
        data = text.encode("ascii", "replace").lower()  # `str.lower` can change the length
        self.text = text
        self.lower = data.decode()
        self._spaced = f" {data.translate(_ONLY_WORDS).decode()} "
        self.words = set(self._spaced.split())

    def places(self, word: str) -> Iterator[int]:
        """Yield each position where one of `words` stands as a whole word."""
        at, whole = -1, f" {word} "
        while (at := self._spaced.find(whole, at + 1)) >= 0:
            yield at

    def passages(self, positions: Iterable[int], before: int, after: int) -> list[tuple[int, int]]:
        """Return the stretches around some positions, joined where they overlap and widened to whole lines."""
        spans: list[tuple[int, int]] = []
        for position in sorted(positions):
            start, end = self.line_start(max(position - before, 0)), self.line_end(position + after)
            if spans and start <= spans[-1][1]:
                start = spans.pop()[0]
            spans.append((start, end))
        return spans

    def line_start(self, position: int, reach: int = _REACH) -> int:
        """Return where a line starts, looking back no further than `reach`, so that a long line isn't read often."""
        floor = max(position - reach, 0)
        return self.text.rfind("\n", floor, position) + 1 or floor

    def line_end(self, position: int, reach: int = _REACH) -> int:
        end = self.text.find("\n", position, position + reach)
        return end if end >= 0 else min(position + reach, len(self.text))
