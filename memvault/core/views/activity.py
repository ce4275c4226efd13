"""Counts sessions and notes for the viewer's charts."""

from collections import Counter
from dataclasses import dataclass

from memvault.core.notes.filters import Filters
from memvault.core.projects.resolve import present_name
from memvault.core.views import stats
from memvault.core.views.note_cache import overview
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.local_time import local


@dataclass(frozen=True)
class Activity:
    """The charts' counts, without subagents. Days are written as 2026-03-14, in this machine's time zone."""

    sessions_by_day: Counter[str]
    sessions_by_hour: Counter[int]
    sessions_by_project: Counter[str]
    sessions_by_host: Counter[str]
    sessions_by_file: Counter[str]
    notes_by_kind: Counter[str]
    usage: stats.Usage  # of all projects


@retry_on_damaged_index
def activity(workspace: Workspace, project: str = "") -> Activity:
    everything = overview(workspace)
    admitted = Filters(project=present_name(workspace, project)).admit(everything.notes)
    notes = [note for note, ok in zip(everything.notes, admitted, strict=True) if ok and not note.is_subagent]
    sessions = [note for note in notes if note.kind == "session"]
    starts = [local(note.created) for note in sessions]
    return Activity(
        Counter(start.date().isoformat() for start in starts),
        Counter(start.hour for start in starts),
        Counter(note.project for note in sessions),
        Counter(note.host for note in sessions if note.host),
        Counter(file for note in sessions for file in note.files),
        Counter(note.kind for note in notes),
        stats.sent(workspace),
    )
