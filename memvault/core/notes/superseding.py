"""Which notes have been replaced. The newer note says so, with `supersedes`; the older one is never touched."""

import json
import os
from collections.abc import Container

from memvault.core.workspace import Workspace


def successors(workspace: Workspace, forgotten: Container[str]) -> dict[str, str]:
    """The id of each superseded note, with the id of the newest note that replaces it."""
    rows = workspace.catalog.rows(
        "SELECT id, path, supersedes FROM notes WHERE supersedes != '[]' ORDER BY created, id"
    )
    found = {
        old: new
        for new, path, olds in rows
        if os.fsdecode(path) not in forgotten
        for old in json.loads(olds)
        if old != new
    }
    return {old: new for old, new in found.items() if not _is_in_a_circle(old, found)}


def _is_in_a_circle(start: str, successor: dict[str, str]) -> bool:
    """Notes that replace each other would all vanish."""
    seen = set()
    note = start
    while note in successor and note not in seen:
        seen.add(note)
        note = successor[note]
    return note == start
