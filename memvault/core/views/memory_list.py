"""The notes that a person curates, as a list to browse."""

from collections import Counter
from dataclasses import dataclass, replace

from memvault.core.notes.filters import Filters
from memvault.core.notes.short import ShortNote, cached_short_notes
from memvault.core.projects.resolve import present_name
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import UsageError

STATES = ("current", "pinned", "superseded", "expired")


@dataclass(frozen=True)
class MemoryList:
    shorts: list[ShortNote]  # pins first, then the newest
    kinds: Counter[str]  # before the filters on kind and tag
    tags: Counter[str]
    successor: dict[str, ShortNote]


@retry_on_damaged_index
def memory_list(workspace: Workspace, filters: Filters, state: str = "current") -> MemoryList:
    """Return the short notes in a state that pass the filters. A project's list includes the global notes."""
    if state not in STATES:
        raise UsageError(f"unknown state {state!r}", f"Use one of: {', '.join(STATES)}.")
    workspace.catalog.refresh()
    short_notes = cached_short_notes(workspace)
    in_state = {
        "current": short_notes.current,
        "pinned": [short for short in short_notes.current if short.is_pinned],
        "superseded": [short for short in short_notes.own if short.id in short_notes.successor],
        "expired": [short for short in short_notes.own if short.is_expired and short.id not in short_notes.successor],
    }
    shorts = [short for short in reversed(in_state[state]) if short.note.kind not in ("summary", "entity")]
    of_project = Filters(project=present_name(workspace, filters.project)).admit([short.note for short in shorts])
    shorts = [short for short, ok in zip(shorts, of_project, strict=True) if ok or not short.note.project]
    admitted = replace(filters, project="").admit([short.note for short in shorts])
    shown = [short for short, ok in zip(shorts, admitted, strict=True) if ok]
    return MemoryList(
        sorted(shown, key=lambda short: not short.is_pinned),
        Counter(short.note.kind for short in shorts),
        Counter(tag for short in shorts for tag in short.note.all_tags),
        {old: short_notes.by_id[new] for old, new in short_notes.successor.items() if new in short_notes.by_id},
    )
