"""What search knows about writing systems: which signs don't matter, and which stemmer fits a word."""

import unicodedata
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from memvault.patterns import lazy

# Signs that one writer puts in and the next leaves out. Indian vowel signs and Japanese voicing marks aren't such.
_OPTIONAL = lazy(
    "(?<!и)\u0306|[\u0300-\u0305\u0307-\u036f"  # accents; й is a letter of its own, which Russian endings need
    "\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"  # rarer accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\ufb1e"  # Hebrew points and cantillation
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u08ca-\u08ff"  # Arabic, with tatweel
    "\u0711\u0730-\u074a\u07eb-\u07f3"  # Syriac vowels, and N'Ko tones
    "\u093c\u09bc\u0a3c\u0abc\u0b3c\u0951-\u0954]"  # the nukta, and Vedic accents
)
_SAME_LETTERS = (
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
    | dict(zip("ךםןףץ", "כמנפצ", strict=True))  # Hebrew final forms
    | dict(zip("ٱىیکةە", "اييكهه", strict=True))  # as Arabic and Persian keyboards differ
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
)
_VARIANT = lazy(f"[{''.join(_SAME_LETTERS)}]")  # quicker than `str.translate`, since most texts have none
# The first and last letter of a script, and the Snowball stemmer of its most used language.
_STEMMERS = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u04ff", "russian"),
    ("\u0530", "\u058f", "armenian"),
    ("\u0600", "\u06ff", "arabic"),
    ("\u0900", "\u097f", "hindi"),
    ("\u0b80", "\u0bff", "tamil"),
)
_ARABIC_ARTICLE = lazy("^(?:[وف]?[بك]?ال|[وف]?لل)(?=...)")


def fold(text: str) -> str:
    """Return the text without case, accents, optional vowel marks and variant forms of letters."""
    if text.isascii():
        return text.lower()
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _VARIANT.sub(lambda letter: _SAME_LETTERS[letter[0]], unicodedata.normalize("NFC", plain))


def stem(word: str) -> str:
    """Return the stem of a folded word, by the stemmer of its script. Latin letters are taken for English."""
    if word.isascii():
        return str(_stemmer("english")(word)) if word.isalpha() else word
    lowest, highest = min(word), max(word)
    language = next((name for first, last, name in _STEMMERS if first <= lowest and highest <= last), None)
    if language == "arabic":  # Snowball gives many nouns one stem with the article, and another without
        word = _ARABIC_ARTICLE.sub("", word)
    return (language and str(_stemmer(language)(word))) or word


@cache
def combining_marks() -> str:
    """Return the marks that belong to the letter before them, for a character class. Python's `\\w` has none."""
    blocks = (range(0x300, 0xE00), range(0xF00, 0x1000), range(0x1200, 0x1780), range(0x1800, 0x1E00))
    codes = (code for block in (*blocks, range(0xFB1E, 0xFB1F), range(0xFE20, 0xFE30)) for code in block)
    return "".join(each for each in map(chr, codes) if unicodedata.category(each)[0] == "M")


@cache
def _stemmer(language: str) -> Callable[[str], Any]:
    if find_spec("Stemmer") is None:  # PyStemmer has no builds for the newest Pythons
        import snowballstemmer

        return lambda word: snowballstemmer.stemmer(language).stemWord(word)  # threads can't share one
    import Stemmer

    stem_word: Callable[[str], Any] = Stemmer.Stemmer(language, 0).stemWord
    return stem_word
