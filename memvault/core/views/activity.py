"""Counts sessions and notes for the viewer's charts."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from memvault.core.notes.filters import Filters
from memvault.core.projects.resolve import present_name
from memvault.core.views import stats
from memvault.core.views.note_cache import days_by_session, overview
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.local_time import local


@dataclass(frozen=True)
class Activity:
    """The charts' counts. Days are written as 2026-03-14, in this machine's time zone."""

    sessions_by_day: Counter[str]
    sessions_by_hour: Counter[int]
    sessions_by_project: Counter[str]
    sessions_by_host: Counter[str]
    sessions_by_file: Counter[str]
    notes_by_kind: Counter[str]
    usage: stats.Usage  # of all projects
    days: list[list[date]]  # of each session

    def sessions_between(self, first: date, last: date) -> int:
        """Count the sessions with a day in a span. That is less than the sum of its days if one lasted for several."""
        return sum(any(first <= day <= last for day in days) for days in self.days)


@retry_on_damaged_index
def activity(workspace: Workspace, project: str = "") -> Activity:
    everything = overview(workspace)
    admitted = Filters(project=present_name(workspace, project)).admit(everything.counted)
    notes = [note for note, ok in zip(everything.counted, admitted, strict=True) if ok]
    sessions = [note for note in notes if note.kind == "session"]
    days = days_by_session(workspace, everything)
    dates = [[day.date for day in days[note.id]] for note in sessions]
    return Activity(
        Counter(day.isoformat() for each in dates for day in each),
        Counter(local(days[note.id][0].began).hour for note in sessions),
        Counter(note.project for note in sessions),
        Counter(note.host for note in sessions if note.host),
        Counter(file for note in sessions for file in note.files),
        Counter(note.kind for note in notes),
        stats.sent(workspace),
        dates,
    )
