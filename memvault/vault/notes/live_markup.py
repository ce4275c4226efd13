"""Escapes a note's new text, but for the markup that a person wrote into it by hand."""

import re

from memvault.vault.notes.escape import escape_inline, escape_prose, unescape

_INLINE = re.compile(r"!?\[\[[^\]\n<%]{1,300}\]\]|(?<!\S)#[\w/-]+")
_SCRIPT = re.compile(r"(?is)(`{3,}+|~{3,}+)[ \t]*dataviewjs.*?(?:\n[ \t>]*\1|\Z)|<%.*?(?:%>|\Z)")
_RUNS = re.compile(r"(?i)dataviewjs|<%")


def escaped_like(text: str, source: str) -> str:
    """A line of `source` that memvault would have escaped, and that isn't, stays as it is. So do its links and tags."""
    plain = unescape(source)
    versions = zip(source.split("\n"), plain.split("\n"), escape_prose(plain).split("\n"), strict=False)
    live = {words: written for written, words, escaped in versions if written != escaped}
    if not {script[0] for script in _SCRIPT.finditer(text)} <= {script[0] for script in _SCRIPT.finditer(plain)}:
        # Whoever changes a script or adds one, perhaps an agent, must not have it run.
        live = {words: written for words, written in live.items() if not _RUNS.search(words)}
    escaped = escape_prose(text)
    for markup in sorted(set(_INLINE.findall(source)), key=len, reverse=True):
        escaped = escaped.replace(escape_inline(markup), markup)
    return "\n".join(live.get(unescape(line), line) for line in escaped.split("\n"))
