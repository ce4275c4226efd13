"""Guesses what a word that the vault lacks stands for: the start of a longer word, or a typo."""

import string

from memvault.index.keyword import analyzer
from memvault.index.keyword.fulltext import FullText

_MOST = 20
_MOST_CORRECTED = 6  # each costs hundreds of look-ups, and a pasted log is full of unknown words
_ENDINGS = ("n", "on", "ion", "tion", "ation", "g", "ng", "e", "y", "ty")


class Speller:
    """For one query."""

    def __init__(self, index: FullText) -> None:
        self.index = index
        self._corrections_left = _MOST_CORRECTED

    def guesses(self, word: str) -> list[str]:
        """`word` is folded, and not stemmed."""
        if len(word) < 4 or word.isdecimal():
            return []
        if (found := completions(word, self.index)) or not word.isalpha() or not self._corrections_left:
            return found
        self._corrections_left -= 1
        return _corrections(word, self.index)


def completions(prefix: str, index: FullText) -> list[str]:
    # The index holds stems, and `authentica` is longer than the stem of the word that it begins.
    stems = dict.fromkeys(analyzer.stem(prefix + ending) for ending in _ENDINGS)
    shorter = [stem for stem in stems if len(prefix) > 5 and prefix.startswith(stem) and index.has(stem)]
    return index.starting_with(prefix, _MOST) + shorter


def _corrections(word: str, index: FullText) -> list[str]:
    """Words one slip away. In a short word, or at the first letter, most slips make another real word."""
    if not 5 <= len(word) <= 40:
        return []
    edits = {word[1] + word[0] + word[2:]}
    for cut in range(0 if len(word) > 7 else 1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        edits |= {head + letter + tail for letter in string.ascii_lowercase}
        if len(word) > 5:
            edits |= {head + letter + tail[1:] for letter in string.ascii_lowercase}
    stems = {stem for edit in edits if len(stem := analyzer.stem(edit)) >= max(len(word) - 6, 4)}
    return index.known(sorted(stems))[:_MOST]
