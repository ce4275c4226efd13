"""Recognises the notes that are only ever searched, so that an edit to one needn't cost a hook its stored answer.

The start hook imports this and has no time for a YAML parser. So the test is strict, and a note in doubt isn't plain.
"""

import os

from memvault.files import decode
from memvault.text import printable

_MOST_BYTES = 1_000_000
# No other property may appear: it could give the note a kind, a pin or an origin, or replace another note.
_HARMLESS = ("title:", "tags:", "aliases:", "cssclasses:", "created:", "updated:", "modified:", "date:")


def is_plain(path: bytes, data: bytes) -> bool:
    """Return True if nothing in a file makes it a note that agents are told unasked, or affects one that is."""
    if path.startswith(b"sessions/") or b" (conflict " in path or len(data) > _MOST_BYTES:
        return False
    text = printable(decode(data)).lstrip()
    if "private" in text.lower():  # that tag passes on to the notes made from this one
        return False
    if not text.startswith("---"):
        return True
    head, is_closed, body = text.partition("\n---\n")
    lines = [line for line in head.splitlines()[1:] if not line.lstrip().startswith("- ")]
    # If the YAML is broken, the lines that follow it may be taken for properties too.
    lines += [line for line in body.partition("\n\n")[0].split("\n") if line.partition(":")[0].isidentifier()]
    return bool(is_closed) and all(line.startswith(_HARMLESS) for line in lines if ":" in line)


def is_plain_file(top: str, path: bytes) -> bool:
    """Return `is_plain` for a file under a folder, or False if the file is gone."""
    file = os.path.join(os.fsencode(top), path)
    if not os.path.isfile(file):
        return False
    with open(file, "rb") as stream:
        return is_plain(path, stream.read(_MOST_BYTES + 1))
