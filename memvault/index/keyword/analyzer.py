"""Splits text into the terms that are indexed and searched. Made for prose mixed with code."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from memvault.patterns import lazy

_CJK = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
# Python's \w leaves out combining marks, which would cut Hindi or Tamil words apart.
_LETTER = rf"(?:[^\W{_CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = (
    r"{cjk}[vV]?\d+(?:\.\d+)+(?!\w)|\b[A-Za-z](?:\+\+|#)(?![A-Za-z])"
    r"|{letter}+(?:[.-]{letter}+){{0,8}}(?:['’](?:s|t|re|ve|ll|d|m)\b)?"
)
_LATIN_WORD = lazy(_WORD.format(cjk="", letter=r"\w"))
VERSION = lazy(r"[vV]?(\d+(?:\.\d+)+)")
_PART = lazy(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_APOSTROPHE = lazy(r"['’](?:s|re|ve|ll|d|m)$|['’]")
_JOINTS = lazy(r"[_.-]+")
_ACCENT = lazy("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_MAX_WORD = 100


class _AnyWord:
    """The pattern for all scripts is slow to compile and to run, and most text can do without it."""

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        is_latin = text.isascii() or not any(_is_special(each) for each in set(text) if each > "\x7f")
        return (_LATIN_WORD if is_latin else re.compile(_WORD.format(cjk=f"[{_CJK}]+|", letter=_LETTER))).finditer(text)


WORD = _AnyWord()


def words(text: str) -> list[str]:
    if text.isascii():
        return _LATIN_WORD.findall(text)
    return [word[0] for word in WORD.finditer(unicodedata.normalize("NFKC", text))]


def terms(text: str) -> list[str]:
    return [term for word in words(text) for term in terms_of(word)]


@lru_cache(maxsize=30_000)
def terms_of(word: str) -> tuple[str, ...]:
    """The whole word first, then its parts: `refreshAccessToken` is also `refresh`, `access` and `token`."""
    if _is_plain(word):
        return (stem(word.lower()[:_MAX_WORD]),)
    if is_cjk(word):
        return (*(word[index : index + 2] for index in range(len(word) - 1)), *word)
    if version := VERSION.fullmatch(word):
        return _releases(version[1])
    if not (whole := joined(word)):
        return ()
    versions = [term for found in VERSION.findall(word[: _MAX_WORD * 2]) for term in _releases(found)]
    return tuple(dict.fromkeys([stem(whole), *map(stem, parts_of(word)), *versions]))


def bare(word: str) -> str:
    return word if word.isalnum() else _APOSTROPHE.sub("", word)


def joined(word: str) -> str:
    """The same for `max_retries`, `max-retries` and `maxRetries`."""
    return fold(_JOINTS.sub("", bare(word)))[:_MAX_WORD]


def parts_of(word: str) -> list[str]:
    """Folded, and empty for a plain word or a version."""
    if _is_plain(word):
        return []
    pieces = [piece for piece in _JOINTS.split(bare(word)[: _MAX_WORD * 2]) if piece]
    parts = [part for piece in pieces for part in _parts(piece)]
    if len(parts) < 2 or VERSION.fullmatch(word):
        return []
    return list(dict.fromkeys(map(fold, (*pieces, *parts) if len(pieces) > 1 else parts)))


def is_cjk(word: str) -> bool:
    return word >= _CJK[0] and any(_CJK[start] <= word[0] <= _CJK[start + 2] for start in range(0, len(_CJK), 3))


def fold(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain).translate(_PLAIN_LETTERS)


def stem(word: str) -> str:
    return str(_stemmer()(word)) if word.isascii() and word.isalpha() else word


def _is_special(character: str) -> bool:
    return "\u0300" <= character <= "\u0dff" or is_cjk(character)


def _is_plain(word: str) -> bool:
    """Most words are, and need none of the rules."""
    return word.isascii() and word.isalpha() and word[1:].islower()


def _releases(version: str) -> tuple[str, ...]:
    """`1.26.2` is also `1.26`."""
    numbers = version.split(".")[:8]
    return tuple(".".join(numbers[:end]) for end in range(len(numbers), 1, -1))


def _parts(piece: str) -> list[str]:
    if not piece.isascii() or not piece.isalnum():
        return [piece]
    parts = _PART.findall(piece)
    # A hash or base64 falls into crumbs that would match anything.
    return [piece] if len(parts) > 2 and len(piece) < 2.6 * len(parts) else parts


@cache
def _stemmer() -> Callable[[str], Any]:
    if find_spec("Stemmer") is None:  # pyproject.toml says on which Pythons
        import snowballstemmer

        return lambda word: snowballstemmer.stemmer("english").stemWord(word)  # threads can't share one
    import Stemmer

    stem_word: Callable[[str], Any] = Stemmer.Stemmer("english", 0).stemWord
    return stem_word
