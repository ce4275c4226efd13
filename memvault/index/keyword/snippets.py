"""Picks the stretch of a passage that shows why it was found."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from memvault.index.keyword import analyzer
from memvault.patterns import lazy

# Roughly one token of a language model. Code, hashes and Chinese have many more tokens to the line than prose.
_TOKEN = re.compile(r" ?(?:[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|\d{1,2}|\S)")
_TOKENS = 36  # in a snippet
_LEAD = 7  # tokens shown before the first match
_DECORATION = lazy(r"```\w*|(?<!\S)\*\*(?=\w)|(?<=[\w:.])\*\*(?!\w)|[-=─━_]{4,}|^#+ ", re.MULTILINE)
_SIGNS_OF_DECORATION = ("``", "**", "# ", "--", "==", "__", "-=", "=-", "-_", "=_", "_-", "_=", "─", "━")


def snippet(text: str, terms: set[str]) -> str:
    """Return the short stretch of the text that shows the most of the terms."""
    text = _undecorated(text)
    tokens = _TOKEN.findall(text)
    starts = [0, *accumulate(map(len, tokens))]
    # The cost of the text before each token. A token of an Asian script, or a symbol, costs double.
    spent: Sequence[int] = range(len(starts))
    if not text.isascii():
        spent = [0, *accumulate([1 if token[-1] < "\u0800" else 2 for token in tokens])]
    if spent[-1] <= _TOKENS:
        return text
    matches = [(spent[bisect_right(starts, place) - 1], term) for place, term in _places(text, terms)]

    def shown(start: int) -> int:
        """Return the total length of the distinct terms that a snippet from this match would show."""
        near = matches[bisect_left(matches, (start, "")) : bisect_left(matches, (start + _TOKENS - _LEAD - 2, ""))]
        return sum(map(len, {term for _, term in near}))

    best = max((start for start, _ in matches), key=shown, default=0)
    first = bisect_left(spent, min(best - _LEAD, spent[-1] - _TOKENS))
    last = bisect_right(spent, spent[first] + _TOKENS) - 1
    start, end, first_match = starts[first], starts[last], starts[bisect_left(spent, best)]
    # Cut between words, where the text has spaces.
    if start:
        space = text.find(" ", start, first_match + 1)
        if space >= 0:
            start = space + 1
    if end < len(text):
        space = text.rfind(" ", max(end - 15, first_match + 1), end + 1)
        if space > 0:
            end = space
    return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")


def _undecorated(text: str) -> str:
    """Return the text on one line, without markdown's fences, rules and emphasis, unless it has nothing else."""
    is_decorated = any(sign in text for sign in _SIGNS_OF_DECORATION)  # quicker than the pattern
    plain = _DECORATION.sub(" ", text) if is_decorated else text
    return " ".join(plain.split() or text.split())


def _beginning(term: str) -> str:
    """Return the first letters of a term, as many as stemming leaves unchanged."""
    if len(term) > 3:
        return term[:3]
    return term[:2] if len(term) == 3 and term.isalpha() else term[:1]


def _places(text: str, terms: set[str]) -> list[tuple[int, str]]:
    """Return the position and term of each match in the text, in order.

    Analyzing every word would take longer than the search, so only words that hold a term's first letters, or a
    character outside ASCII, are analyzed.
    """
    lower = text.encode("ascii", "replace").lower().decode()
    beginnings = {_beginning(term) for term in terms}
    if not text.isascii():
        beginnings.add("?")  # what every other character has become in `lower`
    starts = set()
    for beginning in beginnings:
        place = lower.find(beginning)
        while place >= 0:
            starts.add(lower.rfind(" ", 0, place) + 1)
            space = lower.find(" ", place)
            place = lower.find(beginning, space + 1) if space >= 0 else -1
    places = []
    for start in starts:
        space = lower.find(" ", start)
        piece = text[start : space + 1] if space >= 0 else text[start:]
        if piece[:-1].isalpha() and piece.isascii() and piece[-1] == " ":
            places += [(start, term) for term in analyzer.terms_of(piece[:-1]) if term in terms]
            continue
        for word in analyzer.WORD.finditer(piece):
            for term in terms.intersection(analyzer.terms_of(word[0])):
                # One run of Chinese can be the whole passage.
                offset = word[0].find(term) if analyzer.is_cjk(term) else 0
                places.append((start + word.start() + offset, term))
    return sorted(places)
