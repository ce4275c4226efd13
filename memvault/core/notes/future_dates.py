"""Gives a plausible time to notes that a wrong clock has dated in the future, so that they hide no newer ones."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from memvault import dates
from memvault.core.workspace import Workspace
from memvault.local_time import instant
from memvault.model import Note

_FAR_AHEAD = timedelta(days=1)  # more than a wrong time zone explains
_SAME_BATCH = timedelta(minutes=1)  # the files of one scan or pull are written in any order
_SECOND = timedelta(seconds=1)
_LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)


def believed(workspace: Workspace, notes: Sequence[Note]) -> dict[str, datetime]:
    """Return, by path, a time to sort by for each note that is dated in the future.

    It is the time at which the file was written here, moved back to before every note that arrived later. A note that
    is more than a day ahead also goes before those that arrived with it.
    """
    horizon = dates.horizon()
    ahead = {note.path: at for note in notes if (at := max(note.created, note.updated)) > horizon}
    if not ahead:
        return {}
    arrived = {note.path: _arrival(workspace, note, horizon) for note in notes}
    others = sorted((note.updated, arrived[note.path]) for note in notes if note.path not in ahead)
    found = {}
    for path, at in ahead.items():
        since = arrived[path] - _SAME_BATCH if at > horizon + _FAR_AHEAD else arrived[path]
        later = next((updated - _SECOND for updated, came in others if came >= since), arrived[path])
        found[path] = min(arrived[path], later)
    return found


def newest_first(workspace: Workspace, notes: Sequence[Note]) -> list[Note]:
    """Return the notes with the most recently active first."""
    times = believed(workspace, notes)
    return sorted(
        notes, key=lambda note: (times.get(note.path) or instant(note.updated), note.updated, note.id), reverse=True
    )


def _arrival(workspace: Workspace, note: Note, horizon: datetime) -> datetime:
    """Return when a note's file was written, or a time long ago if that is unknown or in the future too."""
    try:
        file = workspace.catalog.file_at(note.path) if note.source else workspace.root / note.path
        written = datetime.fromtimestamp(os.path.getmtime(file), UTC)
    except (OSError, ValueError):
        return _LONG_AGO
    return written if written <= horizon else _LONG_AGO
