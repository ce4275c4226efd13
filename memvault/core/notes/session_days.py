"""Defines what counts as one session and on which days it was active, for every count and list.

- A subagent is part of the session that started it. If the vault lacks that session, it counts as one itself.
- A session's days are the user's days on which one of its turns, or one of its subagents' turns, began.
- The turns that a fork repeats belong to the session that had them first.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cache

from memvault.core.workspace import Workspace
from memvault.index.catalog import facts
from memvault.index.catalog.corpus_rows import CorpusRows
from memvault.index.catalog.database import Catalog
from memvault.local_time import instant, local
from memvault.model import Note

SUBAGENT = "subagent"
_QUARTER = 900  # seconds; every time zone's midnight falls on a quarter of an hour


@dataclass(frozen=True)
class Day:
    """One session's activity on one day."""

    date: date
    began: datetime
    ended: datetime
    turns: dict[str, list[int]] = field(default_factory=dict)  # by the id of the session, or of a subagent

    def overlaps(self, since: datetime, until: datetime) -> bool:
        return self.ended >= since and self.began <= until


def last_turn_by(day: date, days: Sequence[Day], session_id: str) -> int:
    """Return the last turn that a session had begun by the end of a day, or 0 if it had begun none."""
    return max((turn for each in days if each.date <= day for turn in each.turns.get(session_id, ())), default=0)


def owners(notes: Sequence[Note]) -> dict[str, Note]:
    """Return, by the id of each subagent, the session among `notes` that it is part of."""
    sessions = {note.id: note for note in notes if note.kind == "session"}
    found = {}
    for note in (note for note in sessions.values() if note.parent_id in sessions):
        owner, seen = note, set()
        while owner.parent_id in sessions and owner.id not in seen:
            seen.add(owner.id)
            owner = sessions[owner.parent_id]
        if owner.id not in seen:  # an edit by hand can make a circle
            found[note.id] = owner
    return found


def counted(notes: Sequence[Note]) -> list[Note]:
    """Return the notes that count, in their order. A session takes the place of its subagents, with their files."""
    owned, parts = owners(notes), defaultdict(list)
    for note in notes:
        if note.is_subagent and note.id in owned:
            parts[owned[note.id].id].append(note)
    return [
        _with_parts(note, parts[note.id]) if note.kind == "session" and note.id in parts else note
        for note in notes
        if not (note.is_subagent and note.id in owned)
    ]


def by_kind(notes: Sequence[Note]) -> dict[str, int]:
    """Count notes by kind, most first. The subagents that are part of a session are counted apart."""
    kinds = Counter(note.kind for note in counted(notes))
    return dict((kinds + Counter({SUBAGENT: len(notes) - kinds.total()})).most_common())


def by_project(notes: Sequence[Note]) -> Counter[str]:
    """Count each project's notes, in the order of each project's first one."""
    return Counter(note.project for note in counted(notes) if note.project)


def days_of(workspace: Workspace, notes: Sequence[Note]) -> dict[str, list[Day]]:
    """Return the days of each session that counts among `notes`, earliest first, by its id. Each has at least one."""
    return Calendar().days_of(workspace, notes)


class Calendar:
    """Works out sessions' days. When it is asked again, it does so only for the sessions that have changed."""

    def __init__(self) -> None:
        self._read = "", 0  # which catalog the turns are from, and up to which change
        self._turns: dict[str, _Turns] = {}
        self._days: dict[str, tuple[list[_Part], list[Day]]] = {}

    def days_of(self, workspace: Workspace, notes: Sequence[Note]) -> dict[str, list[Day]]:
        """Return what the function `days_of` does."""
        owned = owners(notes)
        sessions = [note for note in notes if note.kind == "session"]
        sessions.sort(key=lambda note: (note.id in owned, note.created, note.updated, note.id))
        self._read_turns(workspace.catalog, sessions)
        parts: dict[str, list[_Part]] = defaultdict(list)
        seen: set[int] = set()
        for note in sessions:
            turns, copied = self._turns[note.id], 0
            while copied < len(turns.keys) and turns.keys[copied] in seen:
                copied += 1
            seen.update(turns.keys)
            parts[owned.get(note.id, note).id].append((turns, copied))
        day_in = cache(lambda quarter: local(_moment(quarter * _QUARTER)).date())
        earlier, self._days = self._days, {}
        for owner, each in parts.items():
            is_same = owner in earlier and earlier[owner][0] == each
            self._days[owner] = earlier[owner] if is_same else (each, _days_from(each, day_in))
        return {owner: days for owner, (_, days) in self._days.items()}

    def _read_turns(self, catalog: Catalog, sessions: list[Note]) -> None:
        """Keep the turns of just these sessions, reading those of the new and the changed ones."""
        with catalog.unchanging():
            instance, rows = catalog.version()[0], CorpusRows(catalog)
            kept = self._turns if self._read[0] == instance else {}
            changed = set(rows.changed_files(self._read[1])) if kept else set()
            grown = {note_id for _, note_id, *_ in rows.changed_notes(self._read[1])} if kept else set()
            turns = {
                note.id: old
                for note in sessions
                if (old := kept.get(note.id))
                and note.id not in grown
                and changed.isdisjoint(old.files)
                and old.span == (note.created, note.updated)
            }
            unread = [note for note in sessions if note.id not in turns]
            ids = [note.id for note in unread]
            starts, files = facts.turn_starts(catalog, ids), facts.files_of(catalog, ids)
            turns |= {note.id: _Turns(note, starts.get(note.id, []), files.get(note.id, [])) for note in unread}
            self._turns, self._read = turns, (instance, rows.last_change())


class _Turns:
    """When each turn of a session or a subagent began."""

    def __init__(self, note: Note, starts: list[facts.TurnStart], files: list[int]) -> None:
        self.id, self.files, self.span = note.id, files, (note.created, note.updated)
        self.end = int(instant(note.updated).timestamp())
        self.starts: list[tuple[int, int]] = []  # each turn's number and time
        self.keys: list[int] = []  # the same for a turn and a fork's copy of it
        stated, at = int(note.created.timestamp()), int(instant(note.created).timestamp())
        for number, began, content in starts:
            at = at if began == stated else began  # the catalog gives the note's time to a turn that has none
            self.starts.append((number, at))
            self.keys.append(hash((at, content)))


_Part = tuple[_Turns, int]  # and how many of its first turns an earlier session had


def _days_from(parts: list[_Part], day_in: Callable[[int], date]) -> list[Day]:
    """Return a session's days. Its own turns come first among `parts`, and then each subagent's."""
    times: dict[date, list[int]] = {}
    numbers: dict[date, dict[str, list[int]]] = defaultdict(dict)
    for turns, copied in parts:
        for number, at in turns.starts[copied:]:
            day = day_in(at // _QUARTER)
            times.setdefault(day, []).append(at)
            numbers[day].setdefault(turns.id, []).append(number)
        last = day_in(turns.end // _QUARTER)
        if last in times or not times:  # a session with no turn of its own has the day of its end
            times.setdefault(last, []).append(turns.end)
    return [Day(day, _moment(min(at)), _moment(max(at)), numbers[day]) for day, at in sorted(times.items())]


def active_in(workspace: Workspace, notes: Sequence[Note], since: datetime, until: datetime) -> list[Note]:
    """Return the sessions and subagents with a day in a span, and the other notes written or last changed in it."""
    active = {
        note_id
        for owner, days in days_of(workspace, near(workspace, notes, since, until)).items()
        for day in days
        if day.overlaps(since, until)
        for note_id in (owner, *day.turns)
    }
    return [note for note in notes if (note.id in active if note.kind == "session" else time_in(note, since, until))]


def near(workspace: Workspace, notes: Sequence[Note], since: datetime, until: datetime) -> list[Note]:
    """Return the sessions and subagents that `days_of` needs to find the days in a span."""
    owned, sessions = owners(notes), [note for note in notes if note.kind == "session"]
    # A turn's time may lie outside its note's, and a note may state only its own.
    found = facts.sessions_with_turns_in(workspace.catalog, since.timestamp(), until.timestamp())
    found |= {note.id for note in sessions if instant(note.updated) >= since and instant(note.created) <= until}
    wanted = {owned[note_id].id if note_id in owned else note_id for note_id in found}
    return [note for note in sessions if owned.get(note.id, note).id in wanted]


def time_in(note: Note, since: datetime, until: datetime) -> datetime | None:
    """Return when a note that is no session last changed, or else when it was written, if that is within a span."""
    return next((moment for moment in (note.updated, note.created) if since <= instant(moment) <= until), None)


def _with_parts(session: Note, subagents: list[Note]) -> Note:
    whole = [session, *sorted(subagents, key=lambda note: note.created)]
    return replace(
        session,
        files=tuple(dict.fromkeys(file for note in whole for file in note.files)),
        inline_tags=tuple(dict.fromkeys(tag for note in whole for tag in note.all_tags)),
    )


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
