"""A note's history as what each version changed."""

import difflib
from dataclasses import dataclass
from itertools import pairwise

from memvault.core.memory import history
from memvault.core.workspace import Workspace
from memvault.model import Note
from memvault.vault.notes import frontmatter
from memvault.vault.notes.escape import unescape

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
    texts = [unescape(history.text_at(workspace, version)) for version in wanted]
    differences = [_difference(before, after) for after, before in pairwise(texts)]
    differences += [_difference("", frontmatter.parse(first).body.strip()) for first in texts[-1:]]
    found = [Change(version, shown) for version, shown in zip(wanted[:limit], differences, strict=False)]
    return Changes(found, len(versions))


def _difference(before: str, after: str) -> str:
    unified = difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=1)
    lines = ["…" if line.startswith("@@") else line for line in unified]
    shown = lines[3 : 3 + _MOST_LINES]
    return "\n".join(shown + [f"… {len(lines) - 3 - len(shown):,} more lines"] * (len(lines) - 3 > len(shown)))
