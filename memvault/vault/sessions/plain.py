"""Reduces markdown to plain sentences, from which titles and outcomes are chosen."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memvault.patterns import lazy

_LONGEST_LINE = 1500  # which also bounds the work of every pattern
_FENCE = lazy(r"[ \t>]*(?:```|~~~)")
_HEADING = lazy(r"#{1,6} +|(?=\*\*[^*]{1,80}(?<![.!])\*\*:?$)")
_ITEM = lazy(r"(?:[-*+•]|\d{1,3}[.)]) +(?:\[[ xX~]\] +)?")
_LINK = lazy(r"!?\[([^\[\]]{1,300})\]\([^()\s]{0,1000}\)")
_EMPHASIS = lazy(r"\*\*|`+|(?<![\w*/])\*(?=\w)|(?<=[\w.:])\*(?![\w*])|[\u2500-\u27bf\ufe0f\U0001f300-\U0001faff]")
_SENTENCE_END = lazy(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)(?<!\bre\.)(?<!\.\.)\s+|(?<=[。！？])"
)
_WORD = lazy(r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|\w[\w'’.+-]*")  # Chinese and Japanese have no spaces


class Line(NamedTuple):
    style: Literal["text", "heading", "item"]
    text: str


def lines(markdown: str) -> Iterator[Line]:
    """Yield the lines that hold words, without their markup. Code blocks and tables are left out."""
    in_code = False
    for raw in markdown.split("\n"):
        line = raw[:_LONGEST_LINE].strip().lstrip("> ")
        if _FENCE.match(line):
            in_code = not in_code
        elif not in_code and not line.startswith("|"):
            heading, item = _HEADING.match(line), _ITEM.match(line)
            start = mark.end() if (mark := heading or item) else 0
            text = " ".join(_EMPHASIS.sub("", _LINK.sub(r"\1", line[start:])).split())
            if not mark and (item := _ITEM.match(text)):  # its number was in bold
                text = text[item.end() :]
            if re.search(r"[^\W_]", text):
                yield Line("heading" if heading else "item" if item else "text", text)


def sentences(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if sentence]


def words(text: str) -> list[str]:
    """Return the words in lower case, without apostrophes."""
    return [re.sub("['’]", "", word).rstrip(".-") for word in _WORD.findall(text.lower())]


def word_set(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


def capitalized(text: str) -> str:
    """Return the text with a capital first letter, unless it starts with a name such as `iOS` or `app.py`."""
    return text[0].upper() + text[1:] if re.match(r"[a-z']+(?:[ ,]|$)", text) else text
