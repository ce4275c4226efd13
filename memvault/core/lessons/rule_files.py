"""Reads what a project's CLAUDE.md and AGENTS.md tell every session anyway. The start hook imports this."""

import contextlib
import os

from memvault.patterns import lazy

_NAMES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md", "GEMINI.md")
_IMPORT = lazy(r"(?<!\S)@([\w./-]+\.md)\b")
_MOST_BYTES = 200_000
_MOST_IMPORTS = 20


def rules_in(top: str) -> str:
    """Return the text of the rule files in a checkout's top folder, and of the files that those import."""
    if not top:
        return ""
    texts = {path: _read(path) for path in (os.path.join(top, name) for name in _NAMES)}
    imports = [os.path.join(os.path.dirname(path), name) for path, text in texts.items() for name in _imports(text)]
    return "\n\n".join(filter(None, [*texts.values(), *map(_read, imports[:_MOST_IMPORTS])]))


def checksum_of_rules(top: str) -> int:
    """Return a number that changes when `rules_in` does."""
    if not (rules := rules_in(top)):
        return 0
    from binascii import crc32  # hashlib takes ten times as long to import

    return len(rules) << 32 | crc32(rules.encode(errors="replace"))


def _imports(text: str) -> list[str]:
    return _IMPORT.findall(text) if "@" in text else []


def _read(path: str) -> str:
    if os.path.isfile(path):  # not a pipe, which would never answer
        from memvault.files import decode

        with contextlib.suppress(OSError), open(path, "rb") as file:
            return decode(file.read(_MOST_BYTES))
    return ""
