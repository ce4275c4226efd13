"""Reads and edits a note's frontmatter: optional YAML between `---` lines, before the body."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from memvault import flatyaml
from memvault.errors import Unparsable
from memvault.files import decode
from memvault.patterns import lazy
from memvault.vault.notes.inert_properties import JOINER, escaped, unescaped

_OPENING = lazy(r"(?:[ \t]*\r?\n){0,5}---[ \t]*\r?\n")
_CLOSING = lazy(r"^(?:---|\.\.\.)[ \t]*\r?(?:\n|\Z)", re.MULTILINE)
_IDENTITY_LINE = lazy(
    r"""^(id|part|kind|title|project|created|session_id|host|parent_id|pending|pinned): *["']?(.*?)["']? *$""",
    re.MULTILINE,
)
_TAG = lazy(r"[^\s,#](?:[^\s,#]|#(?![^\W\d]))*")  # `#` begins another tag, except in the likes of `c#`
_PRECEDES = {"outcome": "project"}  # Obsidian shows properties in the order of the file


@dataclass(frozen=True)
class Split:
    """A file in four pieces that join to give it back. With no frontmatter, the first three are empty."""

    opening: str
    yaml: str
    closing: str
    body: str


@dataclass(frozen=True)
class Document:
    meta: dict[str, Any]
    body: str
    problem: str = ""

    def text(self, key: str) -> str:
        return flatyaml.as_text(self.meta.get(key))

    def items(self, key: str) -> list[str]:
        return flatyaml.as_list(self.meta.get(key))

    def tags(self, redact: Callable[[str], str] = str) -> tuple[str, ...]:
        found = (tag for item in self.items("tags") for tag in _TAG.findall(redact(item).lower()))
        return tuple(dict.fromkeys(found))

    @property
    def identity(self) -> tuple[str, str]:
        """Return the id and part, which stay the same when the file is renamed. Either may be empty."""
        return self.text("id"), self.text("part")


def split(text: str) -> Split:
    opening = _OPENING.match(text)
    if not opening:
        return Split("", "", "", text)
    closing = _CLOSING.search(text, opening.end(), opening.end() + flatyaml.MAX_SIZE)
    if not closing:
        cause = "the frontmatter has no closing `---` line"
        if len(text) > flatyaml.MAX_SIZE:
            cause += f", or is {flatyaml.TOO_LARGE}"
        raise Unparsable(cause)
    return Split(opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :])


def head_length(text: str) -> int:
    """Return the number of characters before the body."""
    try:
        return len(text) - len(split(text).body)
    except Unparsable:
        return 0


def parse(text: str) -> Document:
    """Return a note's properties and body. If the frontmatter is broken, the whole file is the body."""
    try:
        pieces = split(text)
        meta = flatyaml.load(pieces.yaml)
        return Document(unescaped(meta) if JOINER in pieces.yaml else meta, pieces.body)
    except Unparsable as error:
        # A typo in one line must not make the note look deleted or approved, or like another note.
        head = text[:8000].split("\n\n", 1)[0]
        return Document(unescaped(dict(reversed(_IDENTITY_LINE.findall(head)))), text, error.cause)


def parse_bytes(data: bytes | None) -> Document:
    """Return the properties and body in a stored file's bytes. A missing file, given as None, has neither."""
    return parse(decode(data or b""))


def compose(meta: Mapping[str, flatyaml.Value | None], body: str) -> str:
    return f"---\n{flatyaml.dump(escaped(meta))}---\n{body}"


def edit(text: str, changes: Mapping[str, flatyaml.Value | None]) -> str:
    """Return the note with some properties changed, and all else as it was. None removes a property."""
    pieces = split(text)
    yaml = flatyaml.edit(pieces.yaml, escaped(changes), _PRECEDES)
    if not pieces.opening:
        return f"---\n{yaml}---\n{text}" if yaml else text
    return pieces.opening + yaml + pieces.closing + pieces.body
