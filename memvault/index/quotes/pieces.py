"""Cuts text into sentences, and into pieces of a few whole sentences, which are what a reply quotes."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memvault.patterns import lazy
from memvault.vault.sessions.plain import outside_code

PIECE = 260  # characters
_LONGEST_SENTENCE = 400  # anything longer is a log or code, and is cut like one
_PART = 200

# A small letter after a full stop or a line break means an abbreviation or a wrapped line.
_SENTENCE_END = lazy(r"(?<=[^\d\s][.!?])[\"')*]*+\s++(?![a-z])|[。！？؟।]\s*+|\n\s*\n\s*+|\n\s*+(?![a-z])")
_WEAK_BREAKS = ("\n", ". ", "; ", ", ", "，", " ")
# A fence, a rule or a heading's mark. Starting with one class of characters makes the search several times quicker.
_DECORATION = lazy(r"(?m)[-=─━_`#](?:(?<=`)``\w*|(?<![`#])[-=─━_]{3,}|(?<=^#)#* )")
# Only a pair is emphasis: `**kwargs` and `src/**` are code.
_BOLD = lazy(r"(?<![\w*/])\*\*([^\s*/,)][^*\n]{0,300}?)(?<![\s(/])\*\*(?![\w*])")


class Sentence(NamedTuple):
    text: str  # with the white space that follows it
    starts_cut: bool = False  # it is a later part of something too long to quote whole
    ends_cut: bool = False


def pieces(text: str) -> list[list[Sentence]]:
    """Return the text's sentences in groups of even size, none much over `PIECE` characters. Nothing is dropped."""
    number = math.ceil(len(text) / PIECE)
    groups: list[list[Sentence]] = [[] for _ in range(number)]
    start = 0
    for sentence in _sentences(text):
        middle = start + len(sentence.text) // 2
        groups[middle * number // len(text)].append(sentence)
        start += len(sentence.text)
    return [group for group in groups if group]


def text_of(sentences: Sequence[Sentence]) -> str:
    return "".join(sentence.text for sentence in sentences)


def as_line(sentences: Sequence[Sentence]) -> str:
    """Return sentences on one line, without markdown's fences, rules and emphasis, unless they have nothing else."""
    text = text_of(sentences)
    bare = outside_code(text, _undecorated, keep_ticks=True)
    line = " ".join(bare.split() or text.split())
    return "…" * sentences[0].starts_cut + line + "…" * sentences[-1].ends_cut


def _undecorated(prose: str) -> str:
    return _DECORATION.sub(" ", _BOLD.sub(r"\1", prose) if "**" in prose else prose)


def _sentences(text: str) -> Iterator[Sentence]:
    start = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]:
        is_cut = False
        while end - start > (_PART if is_cut else _LONGEST_SENTENCE):
            places = (text.rfind(gap, start + _PART // 2, start + _PART) + len(gap) for gap in _WEAK_BREAKS)
            cut = next((place for place in places if place > start + _PART // 2), start + _PART)
            yield Sentence(text[start:cut], is_cut, ends_cut=True)
            start, is_cut = cut, True
        if end > start:
            yield Sentence(text[start:end], is_cut)
        start = end
