"""Secrets that span lines: private keys, whole or cut short at either end, and `<private>` text."""

import re
from collections.abc import Iterator

from memvault.redact.values import Secret

_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# Between two lines of a key: line ends, real or escaped, with any quoting, indent, line numbers or grep's file name.
_GAP = r"(?:\r?\n[\w./~-]{1,200}?(?::|-\d+-)(?=[\dA-Za-z+/-]))??(?:\\{1,2}[nr]|[^A-Za-z\\]){0,60}?"
_KEY = re.compile(
    rf"-----BEGIN {_LABEL}"
    rf"(?:{_GAP}(?:[A-Za-z0-9+/=]{{16,}}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+))++"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]{{1,15}}+){{0,2}}?{_GAP}-----END {_LABEL}|\n[A-Za-z0-9+/=]{{1,15}}+(?![^\n]))?"
)
_END = re.compile(rf"-----END {_LABEL}")
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}+")
_MAX_KEY = 16_000
_MAX_GAP = 100
_PRIVATE_TAG = re.compile(r"<(/?)private>")


def find(text: str, lower: str, is_typed: bool) -> Iterator[Secret]:
    if "PRIVATE KEY" in text:
        for match in _KEY.finditer(text):
            yield Secret(*match.span(), "private-key")
        yield from _without_head(text)
    if "<private>" in lower:
        yield from _marked_private(text, lower, is_typed)


def _without_head(text: str) -> Iterator[Secret]:
    """Yield the private keys whose BEGIN line was cut off, by working back from their END line."""
    floor = 0
    for end in _END.finditer(text):
        start = end.start()
        for line in reversed(list(_BASE64_LINE.finditer(text, max(floor, start - _MAX_KEY), start))):
            if start - line.end() > _MAX_GAP:
                break
            start = line.start()
        if start < end.start():
            yield Secret(start, end.end(), "private-key")
        floor = end.end()


def _marked_private(text: str, lower: str, is_typed: bool) -> Iterator[Secret]:
    """Yield the text inside `<private>` tags. In typed text, an unclosed tag hides everything after it."""
    opened: list[int] = []
    for tag in _PRIVATE_TAG.finditer(lower):
        if tag[1] and opened:
            yield Secret(opened.pop(), tag.end(), "private")
        elif not tag[1] and not lower.startswith("`<private>`", max(tag.start() - 1, 0)):
            opened.append(tag.start())
    # A person's forgotten closing tag must not publish the text. In a log, or in `Key<Private>`, it is no tag.
    if is_typed:
        for start in opened:
            if text.startswith("<private>", start) and not text[start - 1 : start].isalnum():
                yield Secret(start, len(text), "private")
                return
