"""What was done, by day and project, worked out from the sessions' notes with no model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from memvault import dates
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import escaped_turns, list_notes, written_outcome
from memvault.core.views import session_work
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog import facts
from memvault.model import Note, Turn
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
    found = list_notes(workspace, replace(filters, kind="session"), use=Use.FIND)
    notes = sorted((note for note in found if note.updated >= since), key=lambda note: (note.created, note.updated))
    ids, commits = {note.id for note in notes}, facts.commits_by_session(workspace.catalog)
    entries: dict[tuple[str, date], Entry] = {}
    told: set[tuple[datetime | None, int]] = set()
    for note in sorted(notes, key=lambda note: note.is_subagent):
        for entry in _entries(workspace, note, commits.get(note.id, []), (since, until), told):
            # A subagent's commits and pull requests are its session's.
            owner = note.parent_id if note.is_subagent and note.parent_id in ids else note.id
            if (held := entries.setdefault((owner, entry.day), entry)) is not entry:
                held.commits = list(dict.fromkeys(held.commits + entry.commits))
                held.pull_requests = list(dict.fromkeys(held.pull_requests + entry.pull_requests))
    ordered = sorted(entries.values(), key=lambda entry: (-entry.day.toordinal(), entry.note.project, entry.began))
    return Recap(since, until if filters.until else max(since, dates.now()), ordered)


def _entries(
    workspace: Workspace,
    note: Note,
    commits: list[str],
    span: tuple[datetime, datetime],
    told: set[tuple[datetime | None, int]],
) -> Iterator[Entry]:
    """Yield a session's work by day. `told` holds the turns of earlier sessions, which a fork repeats."""
    every = [turn for turn in escaped_turns(workspace, note) if turn.number]
    days: dict[date, list[Turn]] = defaultdict(list)
    at = note.created
    for turn in every:
        at = turn.at or at
        if span[0] <= at <= span[1]:
            days[at.astimezone().date()].append(replace(turn, at=at))
    calls = turns.session_calls(every)
    made = session_work.commits_by_turn(every, calls, commits)
    opened = session_work.pull_requests_by_turn(calls)
    left_open = session_work.left_open(calls, [of_day[-1] for of_day in days.values()])
    for day, of_day in days.items():
        keys = [(turn.at, hash(turn.text)) for turn in of_day]
        # A copy has the time and words of the original from its first turn on.
        copied = next((index for index, key in enumerate(keys) if key not in told), len(keys))
        told.update(keys)
        if not (own := of_day[copied:]):
            continue
        is_end = own[-1].number == every[-1].number
        yield Entry(
            note,
            day,
            own[0].at or note.created,
            own[0].number,
            own[-1].number,
            (is_end and written_outcome(workspace, note)) or outcome_of(own, []),
            [commit for turn in own for commit in made.get(turn.number, [])],
            [address for turn in own for address in opened.get(turn.number, [])],
            left_open[own[-1].number],
        )
