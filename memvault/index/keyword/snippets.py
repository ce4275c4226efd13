"""Picks the stretch of a passage that shows why it was found."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from memvault.index.keyword import analyzer
from memvault.patterns import lazy

# About what a language model counts as one token. Code, hashes and Chinese have many more to the line than prose.
_TOKEN = re.compile(r" ?(?:[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|\d{1,2}|\S)")
_TOKENS = 36
_LEAD = 7
_DECORATION = lazy(r"```\w*|(?<!\S)\*\*(?=\w)|(?<=[\w:.])\*\*(?!\w)|[-=─━_]{4,}|^#+ ", re.MULTILINE)
_SIGNS_OF_DECORATION = ("``", "**", "# ", "--", "==", "__", "-=", "=-", "-_", "=_", "_-", "_=", "─", "━")


def snippet(text: str, terms: set[str]) -> str:
    is_decorated = any(sign in text for sign in _SIGNS_OF_DECORATION)
    text = " ".join((_DECORATION.sub(" ", text) if is_decorated else text).split()) or " ".join(text.split())
    tokens = _TOKEN.findall(text)
    starts = [0, *accumulate(map(len, tokens))]
    spent: Sequence[int] = range(len(starts))
    if not text.isascii():
        spent = [0, *accumulate([1 if token[-1] < "\u0800" else 2 for token in tokens])]
    if spent[-1] <= _TOKENS:
        return text
    marks = [(spent[bisect_right(starts, place) - 1], term) for place, term in _places(text, terms)]

    def shown(start: int) -> int:
        near = marks[bisect_left(marks, (start, "")) : bisect_left(marks, (start + _TOKENS - _LEAD - 2, ""))]
        return sum(map(len, {term for _, term in near}))

    best = max((start for start, _ in marks), key=shown, default=0)
    first = bisect_left(spent, min(best - _LEAD, spent[-1] - _TOKENS))
    last = bisect_right(spent, spent[first] + _TOKENS) - 1
    start, end, mark = starts[first], starts[last], starts[bisect_left(spent, best)]
    # Whole words, where the text has spaces.
    start = text.find(" ", start, mark + 1) + 1 or start if start else 0
    if end < len(text):
        end = max(text.rfind(" ", max(end - 15, mark + 1), end + 1), 0) or end
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


def _places(text: str, terms: set[str]) -> list[tuple[int, str]]:
    """Analyzing every word would take longer than the search. A word starts as its term does, unless it has accents."""
    lower = text.encode("ascii", "replace").lower().decode()
    beginnings = {term[: 3 if len(term) > 3 else 2 if term.isalpha() and len(term) > 2 else 1] for term in terms}
    starts = set()
    for beginning in beginnings | (set() if text.isascii() else {"?"}):
        place = lower.find(beginning)
        while place >= 0:
            starts.add(lower.rfind(" ", 0, place) + 1)
            place = lower.find(beginning, lower.find(" ", place) + 1 or len(lower))
    places = []
    for start in starts:
        piece = text[start : lower.find(" ", start) + 1 or None]
        if piece[:-1].isalpha() and piece.isascii() and piece[-1] == " ":
            places += [(start, term) for term in analyzer.terms_of(piece[:-1]) if term in terms]
            continue
        for word in analyzer.WORD.finditer(piece):
            for term in terms.intersection(analyzer.terms_of(word[0])):
                # One run of Chinese can be the whole passage.
                places.append((start + word.start() + (word[0].find(term) if analyzer.is_cjk(term) else 0), term))
    return sorted(places)
