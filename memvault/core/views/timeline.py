"""What happened, newest first, a page at a time."""

import re
from dataclasses import dataclass, replace

from memvault.core.notes.filters import Filters
from memvault.core.notes.short import deck_of
from memvault.core.projects.resolve import present_name
from memvault.core.recovery import self_healing
from memvault.core.views.note_cache import overview
from memvault.core.workspace import Workspace
from memvault.model import Note
from memvault.text import one_line

_EXCERPT = 240
_MARKUP = re.compile(r"```\w*|`|\*\*|^\*(?=\w)|(?<=:)\*|^#+ |\[\[(?:[^\]|\n]*\|)?|\]\]|[-=|]{3,}", re.MULTILINE)
_LINK = re.compile(r"\[([^\]\n]+)\]\([^\s)]+\)")
_LAST_WORDS = """SELECT p.id FROM notes n JOIN passages p USING (file)
    WHERE n.id = ? AND is_prose AND NOT is_user ORDER BY turn DESC, p.id DESC LIMIT 1"""


@dataclass(frozen=True)
class Entry:
    note: Note
    excerpt: str  # of a session, its summary or the agent's last words
    turns: int


@dataclass(frozen=True)
class Timeline:
    entries: list[Entry]
    total: int
    next_offset: int | None


@self_healing
def timeline(workspace: Workspace, filters: Filters, limit: int, offset: int = 0) -> Timeline:
    """Subagents are left to their sessions; so are summaries and entities, unless that kind is asked for."""
    everything = overview(workspace)
    filters = replace(filters, project=present_name(workspace, filters.project))
    since, until = filters.span()
    notes = [
        note
        for note, is_admitted in zip(everything.notes, filters.admit(everything.notes), strict=True)
        if is_admitted
        and note.updated >= since
        and note.created <= until
        and not (note.is_subagent and note.parent_id in everything.by_id)
        and (filters.kind or note.kind not in ("summary", "entity"))
    ]
    cards = deck_of(workspace).cards
    texts = {card.note.parent_id: card.text for card in cards if card.note.kind == "summary"}
    texts |= {card.id: card.text for card in cards}
    entries = [_entry(workspace, note, texts.get(note.id, "")) for note in notes[offset : offset + limit]]
    return Timeline(entries, len(notes), offset + limit if offset + limit < len(notes) else None)


def _entry(workspace: Workspace, note: Note, text: str) -> Entry:
    catalog, turns = workspace.catalog, 0
    if note.kind == "session":
        turns = catalog.rows("SELECT max(turn) FROM notes n JOIN passages USING (file) WHERE n.id = ?", note.id)[0][0]
        text = text or "".join(catalog.texts(row[0] for row in catalog.rows(_LAST_WORDS, note.id)).values())
    return Entry(note, one_line(_MARKUP.sub("", _LINK.sub(r"\1", text[: _EXCERPT * 8])), _EXCERPT), turns or 0)
