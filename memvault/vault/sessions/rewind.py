"""Takes out of a session's file what capture has added since an earlier version, and keeps the owner's edits."""

from collections import Counter

from memvault import flatyaml
from memvault.dates import parse_time
from memvault.errors import Unparsable
from memvault.files import Editable, decode
from memvault.text import digest
from memvault.vault.notes import frontmatter
from memvault.vault.notes.frontmatter import Document
from memvault.vault.sessions import turns


def lines_added(old_ledger: bytes, ledger: bytes) -> list[list[str]]:
    """Return the words of each line that a ledger has gained."""
    return [line.split() for line in Counter(decode(ledger).splitlines()) - Counter(decode(old_ledger).splitlines())]


def rewound(data: bytes, earlier: bytes, added: list[list[str]]) -> bytes:
    """Return a session's file without the events of the ledger lines `added`, which `earlier` doesn't have.

    Edits among and after the new turns go too: nothing tells them from what was captured.
    """
    file = Editable(data)
    now, before = frontmatter.parse(file.text), frontmatter.parse(Editable(earlier).text)
    if now.problem or before.problem or not now.meta:
        return earlier
    numbers = [int(words[1]) for words in added if words[:1] == ["turn"] and words[1:2] and words[1].isdecimal()]
    body = now.body
    if numbers:
        # A turn that went on has no new heading to cut at.
        is_new_turn = all(turn.number < min(numbers) for turn in turns.split(before.body))
        start = turns.start_of(now.body, min(numbers)) if is_new_turn else None
        body = before.body if start is None else now.body[:start].removesuffix("\n")
    keys = ["ended", "turns", "files", "commits"]
    for key in ("title", "outcome"):
        if any(words[:1] == [key] and digest(now.text(key)) in words for words in added):
            keys.append(key)
    changes = {key: _value(before, key) for key in keys if now.meta.get(key) != before.meta.get(key)}
    try:
        return file.encode(frontmatter.edit(file.text[: frontmatter.head_length(file.text)], changes) + body)
    except Unparsable:
        return earlier


def _value(document: Document, key: str) -> flatyaml.Value | None:
    """Return a property in the type that capture writes it with."""
    text = document.text(key)
    if key in ("files", "commits"):
        return document.items(key) or None
    if key == "turns":
        return int(text) if text.isdecimal() else None
    return parse_time(text) if key == "ended" else text or None
