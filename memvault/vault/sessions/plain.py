"""Reduces markdown to plain sentences, from which titles and outcomes are chosen."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from memvault.patterns import lazy

_LONGEST_LINE = 1500  # which also bounds the work of every pattern
_FENCE = lazy(r"[ \t>]*(?:```|~~~)")
_HEADING = lazy(r"#{1,6} +|(?=\*\*[^*]{1,80}(?<![.!])\*\*:?$)")
_ITEM = lazy(r"(?:[-*+•]|\d{1,3}[.)]) +(?:\[[ xX~]\] +)?")
_LINK = lazy(r"!?\[([^\[\]]{1,300})\]\([^()\s]{0,1000}\)")
_PICTURE = lazy(r"[\u2500-\u27bf\ufe0f\U0001f300-\U0001faff]")
_CODE = lazy(
    r"(?ms)^[ \t>]*(```+|~~~+)[^`\n]*\n(?P<block>.*?)(?:^[ \t>]*\1[`~]*|\Z)"
    r"|(?<!`)(`++)(?P<span>[^\n]{1,1500}?)(?<!`)\3(?!`)"
)
_SIGN = lazy(r"[`*~]|__")
# Stars and underscores that markdown takes for emphasis, though they are part of a name, a pattern or a sum.
LITERAL = lazy(
    r"__[a-z][a-z0-9_]{0,60}?__"
    r"|(?<=/)\*{1,2}+(?=/|\.?[A-Za-z0-9_{])|\*{1,2}+(?=/\*)|(?<![\w*])\*(?=\.[A-Za-z{])"
    r"|(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])|(?<=\d)\*\*(?=\d)"
)
_BOLD = lazy(r"(?<![A-Za-z0-9_*/])\*\*(?![\s,)])(.{1,600}?)(?<![\s(])\*\*(?![A-Za-z0-9_*])")
_ITALIC = lazy(r"(?<![\w*/])\*(?![\s*,)])([^*\n]{1,600})(?<![\s(/])\*(?![\w*])")
_LAYOUT = lazy(r"(?m)^#{1,6} |^[-=|:* \t]{3,}$|\[\[(?:[^\]|\n]{0,300}\|)?([^\]\n]{1,300})\]\]")
# No printable text has a surrogate, so these can stand in for the signs in code while markup is taken out.
_HIDDEN = {sign: chr(0xDC00 + ord(sign)) for sign in "*_`[]#=|-"}
_SHOWN = {hidden: sign for sign, hidden in _HIDDEN.items()}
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
            text = " ".join(_PICTURE.sub("", outside_code(line[start:], _without_inline_markup)).split())
            if not mark and (item := _ITEM.match(text)):  # its number was in bold
                text = text[item.end() :]
            if re.search(r"[^\W_]", text):
                yield Line("heading" if heading else "item" if item else "text", text)


def unmarked(markdown: str) -> str:
    """Return a text without its markup. Code keeps every character, and so does a sign that marks nothing up."""
    return outside_code(markdown, lambda text: _without_inline_markup(_LAYOUT.sub(r"\1", text)))


def outside_code(markdown: str, change: Callable[[str], str], keep_ticks: bool = False) -> str:
    """Return a text after a change that can't see the signs in its code, or in a name such as `__init__.py`."""

    def hidden(code: re.Match[str]) -> str:
        kept = code[0] if keep_ticks and code["span"] else code["span"] or code["block"]
        return _replaced(kept, _HIDDEN)

    if not _SIGN.search(markdown):
        return change(markdown)
    text = _CODE.sub(hidden, markdown) if "`" in markdown or "~~~" in markdown else markdown
    if "*" in text or "__" in text:
        text = LITERAL.sub(lambda signs: _replaced(signs[0], _HIDDEN), text)
    return _replaced(change(text), _SHOWN)


def _replaced(text: str, signs: dict[str, str]) -> str:
    """Return a text with each of the signs replaced. Outside ASCII, `str.translate` is many times slower."""
    for old, new in signs.items():
        text = text.replace(old, new)
    return text


def _without_inline_markup(text: str) -> str:
    text = _LINK.sub(r"\1", text) if "](" in text else text
    return _ITALIC.sub(r"\1", _BOLD.sub(r"\1", text)) if "*" in text else text


def sentences(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if sentence]


def words(text: str) -> list[str]:
    """Return the words in lower case, without apostrophes."""
    return [re.sub("['’]", "", word).rstrip(".-") for word in _WORD.findall(text.lower())]


def capitalized(text: str) -> str:
    """Return the text with a capital first letter, unless it starts with a name such as `iOS` or `app.py`."""
    return text[0].upper() + text[1:] if re.match(r"[a-z']+(?:[ ,]|$)", text) else text
