"""Lists notes for the viewer, newest first, a page at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from weakref import WeakKeyDictionary

from memvault.core.notes import future_dates, session_days
from memvault.core.notes.filters import Filters
from memvault.core.notes.session_days import Day
from memvault.core.notes.short import cached_short_notes
from memvault.core.projects.resolve import present_name
from memvault.core.views.note_cache import Overview, days_by_session, overview
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.local_time import instant
from memvault.model import Note
from memvault.text import one_line
from memvault.vault.sessions import plain

_EXCERPT = 240

_Listing = tuple[list[tuple[Note, datetime, Day | None]], Counter[bool]]
_kept: WeakKeyDictionary[Workspace, tuple[Overview, object, _Listing]] = WeakKeyDictionary()  # the last, for paging


@dataclass(frozen=True)
class TimelineEntry:
    note: Note
    at: datetime
    days: list[Day] = field(default_factory=list)  # all of a session's
    day: Day | None = None  # the one that this entry stands for
    excerpt: str = ""  # of a session, its summary, its outcome or the agent's last words
    turns: int = 0  # of the whole session

    @property
    def turns_that_day(self) -> list[int]:
        return self.day.turns.get(self.note.id, []) if self.day else []


@dataclass(frozen=True)
class Timeline:
    entries: list[TimelineEntry]
    total: int  # entries
    next_offset: int | None
    sessions: int
    other_notes: int


@retry_on_damaged_index
def timeline(workspace: Workspace, filters: Filters, limit: int, offset: int = 0, daily: bool = False) -> Timeline:
    """Return one page of the notes that pass the filters. With `daily`, a session has an entry on each of its days.

    Summaries and entities appear only if that kind is asked for.
    """
    everything = overview(workspace)
    days = days_by_session(workspace, everything)
    filters = replace(filters, project=present_name(workspace, filters.project))
    asked = filters, filters.span(), daily
    if workspace not in _kept or _kept[workspace][0] is not everything or _kept[workspace][1] != asked:
        _kept[workspace] = everything, asked, _listing(workspace, everything, days, filters, daily)
    found, kinds = _kept[workspace][2]
    shorts = cached_short_notes(workspace).current
    texts = {short.note.parent_id: short.text for short in shorts if short.note.kind == "summary"}
    texts |= {short.id: short.text for short in shorts}
    entries = [
        _described(workspace, TimelineEntry(note, at, days[note.id] if day else [], day), texts.get(note.id, ""))
        for note, at, day in found[offset : offset + limit]
    ]
    following = offset + limit if offset + limit < len(found) else None
    return Timeline(entries, len(found), following, kinds[True], kinds[False])


def _listing(
    workspace: Workspace, everything: Overview, days: dict[str, list[Day]], filters: Filters, daily: bool
) -> _Listing:
    """Return the entries of all pages, newest first, and how many of their notes are sessions and how many aren't."""
    since, until = filters.span()
    found: list[tuple[Note, datetime, Day | None]] = []
    kinds = Counter[bool]()
    for note, is_admitted in zip(everything.counted, filters.admit(everything.counted), strict=True):
        if not is_admitted or (note.kind in ("summary", "entity") and not filters.kind):
            continue
        before = len(found)
        if note.kind == "session":
            in_span = [(note, day.ended, day) for day in reversed(days[note.id]) if day.overlaps(since, until)]
            found += in_span if daily else in_span[:1]
        elif at := session_days.time_in(note, since, until):
            found.append((note, at, None))
        kinds[note.kind == "session"] += len(found) > before
    believed = future_dates.believed(workspace, everything.counted)
    found.sort(key=lambda each: min(at := instant(each[1]), believed.get(each[0].path, at)), reverse=True)
    return found, kinds


def _described(workspace: Workspace, entry: TimelineEntry, text: str) -> TimelineEntry:
    """Return an entry with its excerpt. `text` is the note's own, or a session's summary."""
    catalog, note = workspace.catalog, entry.note
    if not entry.day:
        return replace(entry, excerpt=_excerpt(text))
    turns = facts.last_turns(catalog, NoteQuery(id=note.id)).get(note.id, 0)
    last = session_days.last_turn_by(entry.day.date, entry.days, note.id) or turns
    if last < turns:  # how it ended belongs to a later day
        excerpt = _excerpt(facts.last_words(catalog, note.id, last))
    else:
        excerpt = (
            _excerpt(text) or one_line(note.outcome, _EXCERPT) or _excerpt(facts.last_words(catalog, note.id, last))
        )
    return replace(entry, excerpt=excerpt, turns=turns)


def _excerpt(markdown: str) -> str:
    return one_line(plain.unmarked(markdown[: _EXCERPT * 8]), _EXCERPT)
