"""Picks the stretch of a passage that shows why it was found."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

from memvault.index import analyzer

# About what a language model counts as one token. Code, hashes and Chinese have many more to the line than prose.
_TOKEN = re.compile(r" ?(?:[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|\d{1,2}|\S)")
_TOKENS = 36
_LEAD = 7
_DECORATION = re.compile(r"```\w*|(?<!\S)\*\*(?=\w)|(?<=[\w:.])\*\*(?!\w)|[-=─━_]{4,}|^#+ ", re.MULTILINE)


def snippet(text: str, terms: set[str]) -> str:
    text = " ".join(_DECORATION.sub(" ", text).split()) or " ".join(text.split())
    tokens = list(_TOKEN.finditer(text))
    starts = [token.start() for token in tokens] + [len(text)]
    spent = [0, *accumulate(1 if token[0][-1] < "\u0800" else 2 for token in tokens)]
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
    places = []
    for word in analyzer.WORD.finditer(text):
        for term in terms.intersection(analyzer.terms_of(word[0])):
            # One run of Chinese can be the whole passage.
            places.append((word.start() + (word[0].find(term) if analyzer.is_cjk(term) else 0), term))
    return sorted(places)
