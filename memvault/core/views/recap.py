"""What was done, by day and project, worked out from the sessions' notes with no model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from memvault import dates
from memvault.core.notes import session_days
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import escaped_turns, list_notes, written_outcome
from memvault.core.notes.session_days import Day
from memvault.core.projects.resolve import present_name
from memvault.core.views import session_work
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog import facts
from memvault.model import Note
from memvault.policy import Use
from memvault.vault.sessions import turns
from memvault.vault.sessions.outcome import outcome_of

_USUAL_SPAN = timedelta(days=7)


@dataclass
class Entry:
    """One session's work on one day."""

    note: Note
    day: date
    began: datetime
    first_turn: int
    last_turn: int
    outcome: str
    commits: list[str] = field(default_factory=list)
    pull_requests: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Recap:
    since: datetime
    until: datetime
    entries: list[Entry]  # the latest day first, then by project, then in the order of the work


@retry_on_damaged_index
def recap(workspace: Workspace, filters: Filters) -> Recap:
    """Return each session's work on each of the user's days. With no `since`, it covers seven days."""
    since, until = filters.span()
    if not filters.since:
        since = min(until, dates.now()) - _USUAL_SPAN
    notes = list_notes(workspace, Filters(kind="session"), use=Use.FIND)
    days = session_days.days_of(workspace, session_days.near(workspace, notes, since, until))
    sessions, by_id = session_days.counted(notes), {note.id: note for note in notes}
    admitted = replace(filters, kind="session", project=present_name(workspace, filters.project)).admit(sessions)
    commits = facts.commits_by_session(workspace.catalog)
    entries: dict[tuple[str, date], Entry] = {}
    for session in (session for session, ok in zip(sessions, admitted, strict=True) if ok):
        in_span = [day for day in days.get(session.id, []) if day.overlaps(since, until)]
        for part in sorted(
            {part for day in in_span for part in day.turns}, key=lambda part: (part != session.id, part)
        ):
            for entry in _entries(workspace, by_id[part], commits.get(part, []), in_span, (since, until)):
                if part == session.id:
                    entries[part, entry.day] = entry
                elif held := entries.get((session.id, entry.day)):
                    held.commits = list(dict.fromkeys(held.commits + entry.commits))
                    held.pull_requests = list(dict.fromkeys(held.pull_requests + entry.pull_requests))
                else:  # only a subagent worked that day, for the last turn that the session had begun
                    turn = session_days.last_turn_by(entry.day, days[session.id], session.id) or 1
                    entries[session.id, entry.day] = replace(entry, note=session, first_turn=turn, last_turn=turn)
    ordered = sorted(entries.values(), key=lambda entry: (-entry.day.toordinal(), entry.note.project, entry.began))
    return Recap(since, until if filters.until else max(since, dates.now()), ordered)


def _entries(
    workspace: Workspace, note: Note, commits: list[str], days: list[Day], span: tuple[datetime, datetime]
) -> Iterator[Entry]:
    """Yield the work of a session, or of one of its subagents, on each of these days."""
    every = [turn for turn in escaped_turns(workspace, note) if turn.number]
    worked = []
    for day in days:
        numbers = set(day.turns.get(note.id, ()))
        begun = [turn for turn in every if turn.number in numbers and (turn.at or day.began) <= span[1]]
        # A span may start within a day, while a turn is under way.
        if own := [turn for turn in begun if (turn.at or day.ended) >= span[0]] or begun[-1:]:
            worked.append((day, own))
    calls = turns.session_calls(every)
    made = session_work.commits_by_turn(every, calls, commits)
    opened = session_work.pull_requests_by_turn(calls)
    left_open = session_work.left_open(calls, [own[-1] for _, own in worked])
    for day, own in worked:
        is_end = own[-1].number == every[-1].number
        yield Entry(
            note,
            day.date,
            own[0].at or day.began,
            own[0].number,
            own[-1].number,
            (is_end and written_outcome(workspace, note)) or outcome_of(own, []),
            [commit for turn in own for commit in made.get(turn.number, [])],
            [address for turn in own for address in opened.get(turn.number, [])],
            left_open[own[-1].number],
        )
