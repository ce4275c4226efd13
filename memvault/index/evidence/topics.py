"""Reduces text to the terms by which a prompt is compared with earlier sessions. The prompt hook imports this."""

from memvault.patterns import lazy
from memvault.text import word_set

_STEM = 7  # letters; cutting words is cruder than a stemmer, but works in any language
_ENDINGS = {"g": ("ing",), "s": ("ies", "es", "s"), "d": ("ed",), "e": ("e",), "y": ("y",)}  # by their last letter
_WORD = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d{2,6}|[^\W\d_]+")
_NOISE = lazy(r"\b[0-9a-f]{7,}(?:-[0-9a-f]+)*\b|\d{4}-\d\d-\d\d|https?://[^/\s]+|(?:/Users|/home)/[^/\s]+")
_FILE = lazy(r"(?<![\w-])[\w-]++(?:\.[\w-]+){0,8}\.[A-Za-z]\w{0,4}\b")
# Words that say nothing about what a piece of work is.
_EMPTY = word_set(
    """about add after again ahead all also and any are back because been before but can change changes check claude
    code continue could did does doing don done file files fix following for from get go going good got great has have
    hello help here hey how implement into issue its just keep know let lets like look looks make maybe more need needs
    new next nice not now off okay once one only other our out over please pls proceed really right run same see should
    some something still sure take than thank thanks that the their them then there these they thing things think this
    those too try use using very want was way well were what when where which while who why will with work would yeah
    yep yes you your left last time resume stopped carry"""
)


def terms(text: str) -> list[str]:
    """Return the stems of a text's words, with compound names split, followed by the file names in it."""
    text = _NOISE.sub(" ", text)
    found = []
    for word in map(str.lower, _WORD.findall(text)):
        if word[0] >= "\u2e80":  # Chinese, Japanese and Korean, where pairs of characters stand in for words
            found += [word[at : at + 2] for at in range(len(word) - 1)]
        elif (len(word) > 2 or word.isdecimal()) and word not in _EMPTY:
            found.append(_stem(word))
    return found + [name.lower() for name in _FILE.findall(text)]


def _stem(word: str) -> str:
    for ending in _ENDINGS.get(word[-1], ()):
        if word.endswith(ending) and len(word) - len(ending) > 2:
            return word[: -len(ending)][:_STEM]
    return word[:_STEM]
