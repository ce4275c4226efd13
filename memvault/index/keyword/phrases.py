"""Finds passages that hold words in a given order. The index has no positions, so candidates are read."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np

from memvault.index.catalog.database import Catalog
from memvault.index.corpus import Ints, Mask
from memvault.index.keyword import analyzer
from memvault.index.keyword.fulltext import FullText
from memvault.index.keyword.query import telling_words
from memvault.patterns import lazy

_BATCH = 200
# A table for `bytes.translate` that turns everything but ASCII letters and digits into spaces.
_AS_WORDS = bytes(byte if byte < 128 and chr(byte).isalnum() else ord(" ") for byte in range(256))
_NOT_ASCII = lazy(r"[^\0-\x7f]")


def holding(phrase: str, index: FullText, catalog: Catalog, admitted: Mask, enough: int, most_read: int) -> Mask:
    """Return a mask of the admitted passages that hold a phrase, ignoring case, accents and punctuation.

    Candidates are read newest first, until `enough` are found or `most_read` have been read.
    """
    corpus = index.corpus
    found = np.zeros(len(corpus), bool)
    words = filter(analyzer.terms_of, dict.fromkeys(telling_words(phrase) or analyzer.words(phrase)))
    rows_by_word = sorted((_rows_with(word, index) for word in words), key=len)
    rarest, *others = rows_by_word or [np.flatnonzero(admitted)]
    rows = rarest[admitted.take(rarest)]
    for other in others:
        has_word = np.zeros(len(corpus), bool)
        has_word[other] = True
        rows = rows[has_word.take(rows)]
        if not len(rows):
            break
    rows = rows[np.lexsort((corpus.hash[rows], -corpus.at[rows]))][:most_read]
    holds = _test_for(phrase)
    for start in range(0, len(rows), _BATCH):
        texts = catalog.texts(corpus.ids[rows[start : start + _BATCH]])
        ids = [passage for passage, text in texts.items() if holds(analyzer.fold(text))]
        found[np.searchsorted(corpus.ids, ids)] = True
        if np.count_nonzero(found) >= enough:
            break
    return found


def _rows_with(word: str, index: FullText) -> Ints:
    """Return the rows that hold a word or all of its parts: `max_retries` is also found as `max retries`."""
    terms = analyzer.terms_of(word)
    rows = index.postings(terms[0])[0] if terms else np.empty(0, np.int64)
    if parts := analyzer.parts_of(word):
        held = np.zeros(len(index.corpus), np.uint16)
        for part in parts:
            held[index.postings(analyzer.stem(part))[0]] += 1
        held[rows] = len(parts)
        return np.flatnonzero(held == len(parts))
    return rows


def _test_for(phrase: str) -> Callable[[str], bool]:
    """Return a function that says whether a folded text holds the phrase.

    It compiles a pattern only where comparing bytes can't decide, because compiling takes as long as a search.
    """
    pieces = re.findall(r"[^\W_]+(?:\+\+|#)?", analyzer.fold(unicodedata.normalize("NFKC", phrase)))
    if not pieces:
        return lambda text: False
    letter = "[a-z0-9]" if all(map(str.isascii, pieces)) else analyzer.SPACED_LETTER
    # Chinese has no spaces, so there a phrase may begin and end anywhere.
    start = "" if analyzer.is_cjk(pieces[0]) else f"(?<!{letter})"
    end = "" if analyzer.is_cjk(pieces[-1][-1]) else f"(?!{letter})"
    pattern = start + r"[\W_]+".join(map(re.escape, pieces)) + end
    is_plain = all(piece.isascii() and piece.isalnum() for piece in pieces)
    plain = f" {' '.join(pieces)} ".encode()

    def holds(text: str) -> bool:
        if is_plain:
            ascii_words = b" ".join(text.encode().translate(_AS_WORDS).split())
            if plain not in b" " + ascii_words + b" ":
                return False
            if text.isascii() or not any(map(str.isalnum, _NOT_ASCII.findall(text))):
                return True
        return re.search(pattern, text) is not None

    return holds
