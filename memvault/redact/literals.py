"""Reads the value that starts at a position, in any of the ways that languages and formats quote one."""

import re
from typing import NamedTuple

from memvault.patterns import lazy

QUOTE = r"""(?:\\{0,7}["']|&quot;|&#34;|&#39;|%22|[”’])"""
_VALUE = lazy(
    r"""(?:[bruf@LN$]|br|rb)?(?:\\{1,7}["'](?P<escaped>[^"'\\\n]{1,8000}+)"""
    r"""|(?:\"\"\")(?P<triple>[^"\n]{1,8000}+)"""
    r"""|"(?P<double>(?:[^"\\\n]|\\[^rn\n]){1,8000}+)"""
    r"""|'(?P<single>[^'\n]{1,8000}+))"""
    r"""|(?:&quot;|&\#34;|&\#39;)(?P<entity>[^&\s]{1,8000}+)"""
    r"""|%22(?P<encoded>(?:[^%\s]|%(?!22)){1,8000}+)"""
    r"""|(?:%[qQ]?|qq?)[{(](?P<delimited>[^\s(){}]{8,400}+)[})](?![sdr])"""
    r"""|(?:\[\[|r\#"|\'\'\')(?P<raw>[^\s"'\]]{1,400}+)"""
    r"""|[“‘«„「]\ ?(?P<curly>[^”“’»」\s]{1,200}+)"""
    r"""|`(?P<ticked>[^`\s]{1,8000}+)`"""
    r"""|\*\*(?P<bold>[^\s*]\S{1,200}?)\*\*"""
    r"""|(?P<bare>(?:[^\s"'`\\\u2013-\u205f\u2190-\uffff]|\\(?![nrt"'\s])){1,8000}+)"""
)
# Where an unquoted value gives way to the next parameter, or to a tag.
_NEXT = lazy(r"(?:&amp;|[&;,])(?:[A-Za-z][a-z_.-]{0,30}+){1,4}\d?=|%26|</|<br|;(?:[A-Z][a-z]{1,20}+){1,4}$")
_CLOSES_STRING = lazy(r"[,+;.] |\+[\w.]+[,)+]?|\)[,;:]?(?: |$)|[,;)\]}]+$")
_PAIRS = {")": "(", "]": "[", "}": "{"}


class Literal(NamedTuple):
    start: int
    value: str
    is_quoted: bool
    end: int  # of all that was read


def read(text: str, position: int) -> Literal | None:
    match = _VALUE.match(text, position)
    if not match:
        return None
    form = match.lastgroup or ""
    value = match[form]
    if form == "bare":
        if following := _NEXT.search(value):
            value = value[: following.start()]
        value = trimmed(value, "\\,;:")
    elif value[0] == " " or _CLOSES_STRING.match(value):
        return None  # the quote closes a string that ends with the name
    return Literal(match.start(form), value, form != "bare", match.end()) if value else None


def trimmed(value: str, punctuation: str) -> str:
    """Return an unquoted value without the punctuation after it, and without brackets that it didn't open."""
    for _ in range(6):
        value = value.rstrip(punctuation)
        if value[-1:] not in _PAIRS or value.count(value[-1]) <= value.count(_PAIRS[value[-1]]):
            break
        value = value[:-1]
    return value


def unquoted(match: re.Match[str], group: int | str = 0) -> tuple[int, str]:
    """Return the start and text of a match, without the quotes or markdown around it."""
    value = match[group]
    inner = value.strip()
    for mark in ("**", "`", '\\"', '"', "'"):
        if len(inner) > 2 * len(mark) and inner.startswith(mark) and inner.endswith(mark):
            inner = inner[len(mark) : -len(mark)]
    return match.start(group) + value.find(inner), inner
