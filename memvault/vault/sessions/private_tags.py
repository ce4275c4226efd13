"""Finds the `#private` tags that count in a session's note: those that a person wrote outside code."""

import re

from memvault.model import Role
from memvault.policy import INLINE_PRIVATE_TAG
from memvault.vault.notes.escape import JOINER
from memvault.vault.notes.links import prose_lines
from memvault.vault.sessions import turns

_CODE_SPAN = re.compile(r"(`[^`]*`)")


def without_private_tags(body: str) -> str:
    """Return a session's body with the `#` taken off each such tag. Code, output and replies stay as recorded."""
    return turns.rewrite(body, _untagged) if INLINE_PRIVATE_TAG.search(body) else body


def _untagged(role: Role, text: str) -> str:
    def sign(tag: re.Match[str]) -> str:
        # Capture escapes the agent's tags, so an unescaped one in a reply was added by hand.
        return "" if role == "user" or JOINER not in tag[0] else tag[0]

    lines = text.split("\n")
    for number, line in enumerate(prose_lines(text)):
        if "#" in line:
            pieces = _CODE_SPAN.split(line)
            pieces[::2] = [INLINE_PRIVATE_TAG.sub(sign, piece) for piece in pieces[::2]]
            lines[number] = "".join(pieces)
    return "\n".join(lines)
