"""A note's history as what each version changed."""

import difflib
from dataclasses import dataclass
from itertools import zip_longest

from memvault.core.memory import history
from memvault.core.workspace import Workspace
from memvault.model import Note
from memvault.vault.escaping import unescape

_MOST_LINES = 400


@dataclass(frozen=True)
class Change:
    version: history.Version
    difference: str


@dataclass(frozen=True)
class Changes:
    changes: list[Change]  # newest first
    total: int


def changes(workspace: Workspace, note: Note, limit: int, offset: int = 0) -> Changes:
    versions = history.versions(workspace, note.path)
    wanted = versions[offset : offset + limit + 1]
    texts = [unescape(history.text_at(workspace, version)).splitlines() for version in wanted]
    pairs = zip_longest(texts[1:], texts, fillvalue=list[str]())
    found = [Change(version, _difference(*pair)) for version, pair in zip(wanted[:limit], pairs, strict=False)]
    return Changes(found, len(versions))


def _difference(before: list[str], after: list[str]) -> str:
    lines = ["…" if line.startswith("@@") else line for line in difflib.unified_diff(before, after, lineterm="", n=1)]
    shown = lines[3 : 3 + _MOST_LINES]
    return "\n".join(shown + [f"… {len(lines) - 3 - len(shown):,} more lines"] * (len(lines) - 3 > len(shown)))
