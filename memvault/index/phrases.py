"""Finds passages that hold words in a given order. The index has no positions, so candidates are read."""

import re
import unicodedata
from functools import reduce

import numpy as np

from memvault.index import analyzer
from memvault.index.catalog import Catalog
from memvault.index.corpus import Ints, Mask
from memvault.index.fulltext import FullText
from memvault.index.query import telling_words

_BATCH = 200


def holding(phrase: str, index: FullText, catalog: Catalog, admitted: Mask, enough: int, most_read: int) -> Mask:
    """Case, accents and punctuation don't count. Newest first, it stops at `enough` found or `most_read` read."""
    corpus = index.corpus
    found = np.zeros(len(corpus), bool)
    candidates = admitted.copy()
    for word in dict.fromkeys(telling_words(phrase) or analyzer.words(phrase)):
        has_word = np.zeros(len(corpus), bool)
        has_word[_rows_with(word, index)] = True
        candidates &= has_word | (not analyzer.terms_of(word))
    rows = np.flatnonzero(candidates)
    rows = rows[np.lexsort((corpus.hash[rows], -corpus.at[rows]))][:most_read]
    pattern = _pattern(phrase)
    for start in range(0, len(rows), _BATCH):
        texts = catalog.texts(corpus.ids[rows[start : start + _BATCH]])
        ids = [passage for passage, text in texts.items() if pattern.search(analyzer.fold(text))]
        found[np.searchsorted(corpus.ids, ids)] = True
        if np.count_nonzero(found) >= enough:
            break
    return found


def _rows_with(word: str, index: FullText) -> Ints:
    """`max_retries` is also there as `max retries`."""
    terms = analyzer.terms_of(word)
    rows = index.postings(terms[0])[0] if terms else np.empty(0, np.int64)
    if parts := analyzer.parts_of(word):
        return np.union1d(rows, reduce(np.intersect1d, (index.postings(analyzer.stem(part))[0] for part in parts)))
    return rows


def _pattern(phrase: str) -> re.Pattern[str]:
    pieces = re.findall(r"[^\W_]+(?:\+\+|#)?", analyzer.fold(unicodedata.normalize("NFKC", phrase)))
    if not pieces:
        return re.compile("(?!)")
    # Chinese has no spaces, so there a phrase may begin and end anywhere.
    start = "" if analyzer.is_cjk(pieces[0]) else r"(?<![a-z0-9])"
    end = "" if analyzer.is_cjk(pieces[-1][-1]) else r"(?![a-z0-9])"
    return re.compile(start + r"[\W_]+".join(map(re.escape, pieces)) + end)
