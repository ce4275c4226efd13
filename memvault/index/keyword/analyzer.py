"""Splits text into the terms that are indexed and searched. Made for prose mixed with code."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

from memvault.index.keyword.alphabets import combining_marks
from memvault.index.keyword.alphabets import fold as fold
from memvault.index.keyword.alphabets import stem as stem
from memvault.patterns import lazy

# Ranges of the scripts that are split into characters: Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
_CJK = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
SPACED_LETTER = rf"[^\W_{_CJK}]"  # a letter or digit of any other script
# A soft hyphen, and the joiners inside Persian and Indian words. They join the parts of a word as a hyphen does.
_INVISIBLE = "\u00ad\u200c\u200d"
# A word is a run of CJK, a version number, a name like C++ or C#, or letters joined by dots and hyphens.
_WORD = (
    r"{cjk}[vV]?\d+(?:\.\d+)+(?!\w)|\b[A-Za-z](?:\+\+|#)(?![A-Za-z])"
    r"|{letter}+(?:[{joints}]{letter}+){{0,8}}(?:['’](?:s|t|re|ve|ll|d|m)\b)?"
)
_LATIN_WORD = lazy(_WORD.format(cjk="", letter=r"\w", joints=".-"))
VERSION = lazy(r"[vV]?(\d+(?:\.\d+)+)")
_PART = lazy(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_APOSTROPHE = lazy(r"['’](?:s|re|ve|ll|d|m)$|['’]")
_JOINTS = lazy(f"[{_INVISIBLE}_.-]+")
_MAX_WORD = 100


class _AnyWord:
    """Finds words in any script. The pattern for all scripts is slow, so it is used only for text that needs it."""

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        is_latin = text.isascii() or not any(_is_special(each) for each in set(text) if each > "\x7f")
        return _LATIN_WORD.finditer(text) if is_latin else _word_of_any_script().finditer(text)


WORD = _AnyWord()


def words(text: str) -> list[str]:
    if text.isascii():
        return _LATIN_WORD.findall(text)
    return [word[0] for word in WORD.finditer(unicodedata.normalize("NFKC", text))]


def terms(text: str) -> list[str]:
    return [term for word in words(text) for term in terms_of(word)]


@lru_cache(maxsize=30_000)
def terms_of(word: str) -> tuple[str, ...]:
    """Return a word's terms: the whole word first, then its parts.

    `refreshAccessToken` is also `refresh`, `access` and `token`. A run of CJK gives its pairs and its single
    characters.
    """
    if _is_plain(word):
        return (stem(word.lower()[:_MAX_WORD]),)
    if is_cjk(word):
        pairs = (word[index : index + 2] for index in range(len(word) - 1))
        return (*pairs, *word)
    if version := VERSION.fullmatch(word):
        return _releases(version[1])
    whole = joined(word)
    if not whole:
        return ()
    versions = [term for found in VERSION.findall(word[: _MAX_WORD * 2]) for term in _releases(found)]
    return tuple(dict.fromkeys([stem(whole), *map(stem, parts_of(word)), *versions]))


def bare(word: str) -> str:
    """Return a word without apostrophes, or endings such as `'s` and `'ll`."""
    return word if word.isalnum() else _APOSTROPHE.sub("", word)


def joined(word: str) -> str:
    """Return a word folded and without separators: the same for `max_retries`, `max-retries` and `maxRetries`."""
    return fold(_JOINTS.sub("", bare(word)))[:_MAX_WORD]


def parts_of(word: str) -> list[str]:
    """Return the folded parts of a compound word. A plain word or a version has none."""
    if _is_plain(word):
        return []
    pieces = [piece for piece in _JOINTS.split(bare(word)[: _MAX_WORD * 2]) if piece]
    parts = [part for piece in pieces for part in _parts(piece)]
    if len(parts) < 2 or VERSION.fullmatch(word):
        return []
    if len(pieces) > 1:
        parts = pieces + parts
    return list(dict.fromkeys(map(fold, parts)))


def is_cjk(word: str) -> bool:
    """Return True if the word starts with a character of a script in `_CJK`."""
    # Each range in `_CJK` is three characters: its first, a hyphen and its last.
    return word >= _CJK[0] and any(_CJK[start] <= word[0] <= _CJK[start + 2] for start in range(0, len(_CJK), 3))


@cache
def _word_of_any_script() -> re.Pattern[str]:
    letter = rf"(?:[^\W{_CJK}]|[{combining_marks()}])"
    return re.compile(_WORD.format(cjk=f"[{_CJK}]+|", letter=letter, joints=f"{_INVISIBLE}.-"))


def _is_special(character: str) -> bool:
    """Return True for a character that the pattern for Latin words may split wrongly."""
    is_mark = unicodedata.category(character)[0] == "M" and character != "\ufe0f"  # which only makes an emoji
    return is_mark or character in _INVISIBLE or is_cjk(character)


def _is_plain(word: str) -> bool:
    """Return True for a word of ASCII letters with no inner capital. Most are, and need only stemming."""
    return word.isascii() and word.isalpha() and word[1:].islower()


def _releases(version: str) -> tuple[str, ...]:
    """Return a version and the releases that it belongs to: `1.26.2` is also `1.26`."""
    numbers = version.split(".")[:8]
    return tuple(".".join(numbers[:end]) for end in range(len(numbers), 1, -1))


def _parts(piece: str) -> list[str]:
    """Split a piece at changes of case and at digits."""
    if not piece.isascii() or not piece.isalnum():
        return [piece]
    parts = _PART.findall(piece)
    # A hash or base64 would split into tiny parts that match anything, so it stays whole.
    return [piece] if len(parts) > 2 and len(piece) < 2.6 * len(parts) else parts
