"""Where work on a project stopped: the latest handoff or, if a session is newer, that session's digest."""

import os
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from memvault import __version__
from memvault.core.capture.bookmarks import Bookmarks
from memvault.core.notes.enforce import was_deleted
from memvault.core.notes.short import ShortNote, ShortNotes
from memvault.core.projects.resolve import known_projects, matching_projects, present_name
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note, Reading, Session
from memvault.policy import Use
from memvault.text import digest as text_digest
from memvault.transcripts.common.reader import stamp_if_present, stamp_of

_LARGEST_TRANSCRIPT = 20_000_000
_SPARE = 20  # sessions, for those whose notes turn out to be gone


@dataclass(frozen=True)
class Stop:
    note_id: str
    kind: str  # handoff or session
    at: datetime
    machine: str
    text: str
    session_id: str
    part: str = ""  # of a captured session's latest file

    @property
    def key(self) -> str:
        return f"stop {self.note_id} {self.at.timestamp():.0f}"

    def is_from(self, machine_id: str) -> bool:
        from memvault.vault.sessions.writer import writer_id, writer_of

        return writer_of(self.part) == writer_id(self.note_id, machine_id)

    def is_news(self, told: list[str]) -> bool:
        earlier = (key.rsplit(" ", 1) for key in told if key.startswith("stop "))
        return all(name != f"stop {self.note_id}" and int(at) <= self.at.timestamp() for name, at in earlier)

    @property
    def heading(self) -> str:
        where = f" on {self.machine}" if self.machine else ""
        return f"Where work stopped ({self.kind} {self.note_id}, {self.at:%Y-%m-%d %H:%M} UTC{where}):"


@retry_on_damaged_index
def where_work_stopped(workspace: Workspace, project: str) -> Stop | None:
    """With a handoff's whole text."""
    from memvault.core.notes.read import read

    workspace.catalog.refresh()
    stop = latest(workspace, project, ShortNotes(workspace).for_project(project))
    return replace(stop, text=read(workspace, stop.note_id).text) if stop and stop.kind == "handoff" else stop


def latest(
    workspace: Workspace,
    project: str,
    shorts: list[ShortNote],
    but: str = "",
    beside: Path | None = None,
    digested: bool = True,
) -> Stop | None:
    """`but` is a session to pass over. `beside` is a transcript whose neighbours may not be captured yet.

    Reading a session takes time: unless `digested`, a session's stop has no text.
    """
    project = present_name(workspace, project)
    sessions = [
        stop
        for stop in (
            _captured(workspace, project, but, digested),
            beside and _uncaptured(workspace, project, beside, but),
        )
        if stop
    ]
    session = max(reversed(sessions), key=lambda stop: stop.at, default=None)
    handoffs = [short for short in shorts if short.note.kind == "handoff" and short.note.project]
    if not handoffs:
        return session
    short = handoffs[-1]
    handoff = Stop(short.id, "handoff", short.note.updated, short.value("machine"), short.text, short.note.session_id)
    if session is None:
        return handoff
    parts = workspace.catalog.find(NoteQuery(id=session.note_id), use=Use.INJECT)
    began = min((part.created for part in parts), default=None)
    return handoff if short.outlasts(session.session_id, began, session.at) else session


def keep_digest(workspace: Workspace, project: str) -> list[str]:
    """That of the project's latest session, whose files it returns."""
    stop = _captured(workspace, present_name(workspace, project), "", digested=True, keep=True)
    return list(workspace.catalog.parts(stop.note_id).values()) if stop else []


def _captured(workspace: Workspace, project: str, but: str, digested: bool, keep: bool = False) -> Stop | None:
    catalog = workspace.catalog
    names = matching_projects(project, known_projects(workspace))
    queries = (NoteQuery(project=name, is_session=True, has_parent=False, latest=_SPARE) for name in names)
    notes = [note for query in queries for note in catalog.find(query, use=Use.INJECT)]
    for note in sorted(notes, key=lambda note: note.updated)[::-1]:
        if (not but or note.session_id != but) and catalog.file_at(note.path).exists():
            machine, text = _digest(workspace, note, keep) if digested else ("", "")
            return Stop(note.id, "session", note.updated, machine, text, note.session_id, note.part)
    return None


def _digest(workspace: Workspace, note: Note, keep: bool) -> tuple[str, str]:
    """The machine and the text. A hook doesn't `keep` them: it might have to wait for the catalog."""
    catalog = workspace.catalog
    contents = sorted(facts.content_hashes(catalog, NoteQuery(id=note.id)).items())
    # The catalog may not have seen an edit to an old session yet.
    stamps = [stamp_if_present(workspace.root / path) for path in catalog.parts(note.id).values()]
    version = text_digest(__version__, contents, stamps)
    if stored := facts.stored_digest(catalog, note.id, version):
        return stored
    from memvault.core.notes import session_digest

    found = session_digest.of_note(workspace, note)
    if keep:
        facts.store_digest(catalog, note.id, version, found.machine, found.text())
    return found.machine, found.text()


def _uncaptured(workspace: Workspace, project: str, beside: Path, but: str) -> Stop | None:
    """A session that was killed, or ended by /clear a moment ago. The worker is only now on its way to it."""
    try:
        with os.scandir(beside.parent) as listing:
            files = [each for each in listing if each.name.endswith(".jsonl") and not each.name.startswith("agent-")]
        others = (each for each in files if each.name != beside.name and not each.name.endswith(f"{but or '/'}.jsonl"))
        newest = Path(max(others, key=lambda each: each.stat().st_mtime))
        with closing(Bookmarks(workspace.state / "bookmarks.sqlite")) as bookmarks:
            is_read = bookmarks.get(newest).stamp.split()[:3] == stamp_of(newest).split()
        if is_read or newest.stat().st_size > _LARGEST_TRANSCRIPT:
            return None
        return _in_transcript(workspace, project, newest, but)
    except (ValueError, OSError, MemvaultError):
        return None


def _in_transcript(workspace: Workspace, project: str, file: Path, but: str) -> Stop | None:
    from memvault.core.capture.admission import Admission, Transcript
    from memvault.core.notes import session_digest
    from memvault.transcripts.detect import recognise
    from memvault.vault.sessions.writer import note_id_of

    reader, admission = recognise(file), Admission(workspace)
    if not reader:
        return None
    for whole in reader.read(file, Reading()):
        if whole.parent_session_id or whole.session_id == but:
            return None
        session = admission.admit(whole, Transcript(file, reader))
        if not isinstance(session, Session):
            return None
        note_id, its_project = note_id_of(session.host, session.session_id), admission.project_of(session)
        if was_deleted(workspace, note_id) or not matching_projects(project, {present_name(workspace, its_project)}):
            return None
        found = session_digest.of_transcript(workspace, note_id, session)
        stop = Stop(note_id, "session", found.ended, found.machine, found.text(), session.session_id)
        return stop if found.goal else None
    return None
