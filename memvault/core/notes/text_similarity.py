"""Compares short texts by their words. It needs no model, so hooks can use it and every machine agrees."""

import re
from functools import lru_cache

from memvault.index.keyword import analyzer
from memvault.index.keyword.english import STOP_WORDS

_LONGEST = 2000


@lru_cache(maxsize=20_000)
def terms(text: str) -> frozenset[str]:
    """Return the stems of a text's words, without stop words."""
    found: set[str] = set()
    for word in analyzer.words(text[:_LONGEST]):
        if word.lower().replace("'", "").replace("’", "") not in STOP_WORDS:
            forms = analyzer.terms_of(word)
            if analyzer.is_cjk(word):  # pairs of characters stand in for words
                found.update([form for form in forms if len(form) == 2] or forms)
            else:
                found.update(forms[:1])
    return frozenset(found)


def similarity(one: str, other: str) -> float:
    """Return the share of their words that two texts have in common, from 0 to 1."""
    first, second = terms(one), terms(other)
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0


def is_identical(one: str, other: str) -> bool:
    """Return True if two texts differ only in spacing. Indentation counts, since it changes what code means."""
    return one.split() == other.split() and _indents(one) == _indents(other)


def _indents(text: str) -> list[str]:
    return re.findall(r"\n([ \t]+\S+)", text)
