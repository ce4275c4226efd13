"""Lists notes for the viewer, newest first, a page at a time."""

import re
from dataclasses import dataclass, replace

from memvault.core.notes.filters import Filters, is_active_in
from memvault.core.notes.short import cached_short_notes
from memvault.core.projects.resolve import present_name
from memvault.core.views.note_cache import overview
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.text import one_line

_EXCERPT = 240
_MARKUP = re.compile(r"```\w*|`|\*\*|^\*(?=\w)|(?<=:)\*|^#+ |\[\[(?:[^\]|\n]*\|)?|\]\]|[-=|]{3,}", re.MULTILINE)
_LINK = re.compile(r"\[([^\]\n]+)\]\([^\s)]+\)")


@dataclass(frozen=True)
class TimelineEntry:
    note: Note
    excerpt: str  # of a session, its summary, its outcome or the agent's last words
    turns: int


@dataclass(frozen=True)
class Timeline:
    entries: list[TimelineEntry]
    total: int
    next_offset: int | None


@retry_on_damaged_index
def timeline(workspace: Workspace, filters: Filters, limit: int, offset: int = 0) -> Timeline:
    """Return one page of the notes that pass the filters.

    A subagent is left out if its parent is in the vault. Summaries and entities appear only if that kind is asked for.
    """
    everything = overview(workspace)
    filters = replace(filters, project=present_name(workspace, filters.project))
    since, until = filters.span()
    notes = [
        note
        for note, is_admitted in zip(everything.notes, filters.admit(everything.notes), strict=True)
        if is_admitted
        and is_active_in(note, since, until)
        and not (note.is_subagent and note.parent_id in everything.by_id)
        and (filters.kind or note.kind not in ("summary", "entity"))
    ]
    shorts = cached_short_notes(workspace).current
    texts = {short.note.parent_id: short.text for short in shorts if short.note.kind == "summary"}
    texts |= {short.id: short.text for short in shorts}
    entries = [_entry(workspace, note, texts.get(note.id, "")) for note in notes[offset : offset + limit]]
    return Timeline(entries, len(notes), offset + limit if offset + limit < len(notes) else None)


def _entry(workspace: Workspace, note: Note, text: str) -> TimelineEntry:
    catalog, turns = workspace.catalog, 0
    if note.kind == "session":
        turns = facts.last_turns(catalog, NoteQuery(id=note.id)).get(note.id, 0)
        text = text or note.outcome or facts.last_words(catalog, note.id)
    return TimelineEntry(note, one_line(_MARKUP.sub("", _LINK.sub(r"\1", text[: _EXCERPT * 8])), _EXCERPT), turns)
