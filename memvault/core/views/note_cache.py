"""A list of all notes, which a server keeps between requests until the vault changes."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from weakref import WeakKeyDictionary

from memvault.core.memory import findings
from memvault.core.notes import session_days
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import list_notes
from memvault.core.notes.session_days import Calendar, Day
from memvault.core.review.queue import Item, queue
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.model import Note
from memvault.policy import Use


@dataclass(frozen=True)
class Overview:
    state: tuple[object, ...]  # differs after any change that matters here
    notes: list[Note]  # most recently active first, and only those that may be found
    to_review: list[Item]

    @cached_property
    def counted(self) -> list[Note]:
        return session_days.counted(self.notes)

    @cached_property
    def _sessions(self) -> dict[str, Note]:
        sessions = {note.id: note for note in self.counted if note.kind == "session"}
        return sessions | {part: sessions[owner.id] for part, owner in session_days.owners(self.notes).items()}

    def session_of(self, note: Note) -> Note:
        """Return the session that a session's or a subagent's note counts as, with its subagents' files."""
        return self._sessions.get(note.id, note)

    @cached_property
    def projects(self) -> dict[str, int]:
        """Return each project's number of notes, most recently active project first."""
        return dict(session_days.by_project(self.notes))

    @cached_property
    def hosts(self) -> list[str]:
        return sorted({note.host for note in self.notes if note.host})

    @cached_property
    def tags(self) -> list[str]:
        return sorted({tag for note in self.notes for tag in (note.tags if note.kind == "session" else note.all_tags)})

    @cached_property
    def by_id(self) -> dict[str, Note]:
        return {note.id: note for note in self.notes}

    @cached_property
    def _shared_ids(self) -> set[str]:
        return {note_id for note_id, uses in Counter(note.id for note in self.notes).items() if uses > 1}

    def ref_of(self, note: Note) -> str:
        """Return a note's id for use in a link, or its path if the id is unusual or shared, as a template's is."""
        return note.id if note.id.isalnum() and note.id not in self._shared_ids else note.path

    def linked(self, target: str) -> Note | None:
        """Return the note that a wikilink names, by the end of its path or else by its title."""
        name = target.partition("#")[0].strip().casefold().removesuffix(".md")
        by_path = (note for note in self.notes if f"/{note.path.casefold()}".endswith(f"/{name}.md"))
        by_title = (note for note in self.notes if note.title.casefold() == PurePosixPath(name).name)
        return next(by_path, None) or next(by_title, None)


_kept: WeakKeyDictionary[Workspace, Overview] = WeakKeyDictionary()
_days: WeakKeyDictionary[Workspace, tuple[Overview, Calendar, dict[str, list[Day]]]] = WeakKeyDictionary()


@retry_on_damaged_index
def overview(workspace: Workspace, refresh: bool = True) -> Overview:
    """Return the cached overview, rebuilt if the vault changed. `refresh=False` skips checking the files."""
    workspace.catalog.keep_notes()
    if refresh:
        workspace.catalog.refresh()
    staged = workspace.repository.git_dir / "index"
    state = (
        workspace.catalog.marks(),  # a new object after any change to a note or a marker
        staged.exists() and staged.stat().st_mtime_ns,  # a pull can bring a conflict copy that isn't a note
        findings.version(workspace),
        time.time() // 3600,  # notes go stale by themselves
    )
    if workspace not in _kept or _kept[workspace].state != state:
        notes = list_notes(workspace, Filters(), use=Use.FIND)
        _kept[workspace] = Overview(state, notes, queue(workspace))
    return _kept[workspace]


def days_by_session(workspace: Workspace, everything: Overview) -> dict[str, list[Day]]:
    """Return the days of an overview's sessions. They are kept apart from it, since most pages do without them."""
    if workspace not in _days or _days[workspace][0] is not everything:
        calendar = _days[workspace][1] if workspace in _days else Calendar()
        _days[workspace] = everything, calendar, calendar.days_of(workspace, everything.notes)
    return _days[workspace][2]
