"""Where work on a project stopped: the latest handoff or, if a session is newer, that session's digest."""

import os
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from memvault import __version__, dates, local_time
from memvault.core.capture.bookmarks import Bookmarks
from memvault.core.notes import future_dates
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
from memvault.transcripts.common.reader import modified, stamp_if_present, stamp_of

_LARGEST_TRANSCRIPT = 20_000_000
_SPARE = 20  # sessions to fetch, in case the newest ones' files are gone


@dataclass(frozen=True)
class LastWork:
    """The handoff or session that says where work on a project stopped."""

    note_id: str
    kind: str  # handoff or session
    at: datetime
    machine: str
    text: str
    session_id: str
    part: str = ""  # of a captured session's latest file
    dated: datetime | None = None  # the note's own time, if that is in the future and `at` stands in for it

    @property
    def key(self) -> str:
        return f"stop {self.note_id} {int(self.at.timestamp())}"

    def is_from(self, machine_id: str) -> bool:
        """Return True if that machine captured the session's latest file."""
        from memvault.vault.sessions.writer import writer_id, writer_of

        return writer_of(self.part) == writer_id(self.note_id, machine_id)

    def is_news(self, told: list[str]) -> bool:
        """Return True if the keys in `told` name neither this note nor any later work."""
        earlier = (key.rsplit(" ", 1) for key in told if key.startswith("stop "))
        own, horizon = self.at.timestamp(), dates.horizon().timestamp()
        return not any(name == f"stop {self.note_id}" or own < int(at) <= horizon for name, at in earlier)

    @property
    def heading(self) -> str:
        where = f" on {self.machine}" if self.machine else ""
        where += ", dated in the future" if self.dated else ""
        return f"Where work stopped ({self.kind} {self.note_id}, {local_time.minute(self.dated or self.at)}{where}):"


@retry_on_damaged_index
def where_work_stopped(workspace: Workspace, project: str) -> LastWork | None:
    """Return a project's latest work from a refreshed catalog, with a handoff's text in full."""
    from memvault.core.notes.read import read

    workspace.catalog.refresh()
    last = latest(workspace, project, ShortNotes(workspace).for_project(project))
    if not last or last.kind != "handoff":
        return last
    path = workspace.catalog.find(NoteQuery(id=last.note_id), use=Use.INJECT)[-1].path
    return replace(last, text=read(workspace, path).text)


def latest(
    workspace: Workspace,
    project: str,
    shorts: list[ShortNote],
    skip_session: str = "",
    transcript: Path | None = None,
    with_text: bool = True,
) -> LastWork | None:
    """Return a project's latest handoff or session, ignoring the session `skip_session`.

    The folder of `transcript` is searched for a session that isn't captured yet. Reading a session is slow, so a
    captured one has text only if `with_text` is true.
    """
    project = present_name(workspace, project)
    session = _captured(workspace, project, skip_session, with_text)
    uncaptured = _uncaptured(workspace, project, transcript, skip_session) if transcript else None
    if uncaptured and (session is None or uncaptured.at >= session.at):
        session = uncaptured
    handoffs = [short for short in shorts if short.note.kind == "handoff" and short.note.project]
    if not handoffs:
        return session
    short = handoffs[-1]
    handoff = LastWork(
        short.id,
        "handoff",
        short.updated,
        short.value("machine"),
        short.text,
        short.note.session_id,
        dated=short.believed and short.note.updated,
    )
    if session is None:
        return handoff
    parts = workspace.catalog.find(NoteQuery(id=session.note_id), use=Use.INJECT)
    began = min((part.created for part in parts), default=None)
    if (handoff.dated or session.dated) and parts:
        times = future_dates.believed(workspace, [short.note, parts[-1]])
        is_later = times.get(short.note.path, short.updated) >= times.get(parts[-1].path, session.at)
        return handoff if is_later else session
    return handoff if short.outlasts(session.session_id, began, session.at) else session


def keep_digest(workspace: Workspace, project: str) -> list[str]:
    """Store the digest of the project's latest session in the catalog, and return that session's paths."""
    last = _captured(workspace, present_name(workspace, project), "", with_text=True, keep=True)
    return list(workspace.catalog.parts(last.note_id).values()) if last else []


def _captured(
    workspace: Workspace, project: str, skip_session: str, with_text: bool, keep: bool = False
) -> LastWork | None:
    catalog = workspace.catalog
    names = matching_projects(project, known_projects(workspace))
    queries = [NoteQuery(project=name, is_session=True, has_parent=False, latest=_SPARE) for name in names]
    notes = [note for query in queries for note in catalog.find(query, use=Use.INJECT)]
    horizon = dates.horizon()
    if any(note.updated > horizon for note in notes):  # they may have crowded out all others
        notes += [
            note for query in queries for note in catalog.find(replace(query, updated_by=horizon), use=Use.INJECT)
        ]
    times = future_dates.believed(workspace, notes)
    for note in sorted(notes, key=lambda note: (times.get(note.path, note.updated), note.updated))[::-1]:
        if (not skip_session or note.session_id != skip_session) and catalog.file_at(note.path).exists():
            machine, text = _digest(workspace, note, keep) if with_text else ("", "")
            at, dated = (times[note.path], note.updated) if note.path in times else (note.updated, None)
            return LastWork(note.id, "session", at, machine, text, note.session_id, note.part, dated)
    return None


def _digest(workspace: Workspace, note: Note, keep: bool) -> tuple[str, str]:
    """Return a session's machine and digest text, from the catalog if they are stored there.

    `keep` stores a new digest. Hooks don't, because writing might have to wait for the catalog's lock.
    """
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


def _uncaptured(workspace: Workspace, project: str, transcript: Path, skip_session: str) -> LastWork | None:
    """Return the newest other session in a transcript's folder, if capture hasn't read all of it yet.

    That happens when a session was killed, or was ended by /clear a moment ago.
    """
    try:
        with os.scandir(transcript.parent) as listing:
            files = [each for each in listing if each.name.endswith(".jsonl") and not each.name.startswith("agent-")]
        others = (
            each
            for each in files
            if each.name != transcript.name and not each.name.endswith(f"{skip_session or '/'}.jsonl")
        )
        horizon = dates.horizon().timestamp()
        newest = Path(max(others, key=lambda each: (each.stat().st_mtime <= horizon, each.stat().st_mtime)))
        with closing(Bookmarks(workspace.state / "bookmarks.sqlite")) as bookmarks:
            is_read = bookmarks.get(newest).stamp.split()[:3] == stamp_of(newest).split()
        if is_read or newest.stat().st_size > _LARGEST_TRANSCRIPT:
            return None
        return _in_transcript(workspace, project, newest, skip_session)
    except (ValueError, OSError, MemvaultError):
        return None


def _in_transcript(workspace: Workspace, project: str, file: Path, skip_session: str) -> LastWork | None:
    from memvault.core.capture.admission import Admission, Transcript
    from memvault.core.notes import session_digest
    from memvault.transcripts.detect import recognise
    from memvault.vault.sessions.writer import note_id_of

    reader, admission = recognise(file), Admission(workspace)
    if not reader:
        return None
    for whole in reader.read(file, Reading()):
        if whole.parent_session_id or whole.session_id == skip_session:
            return None
        session = admission.admit(whole, Transcript(file, reader))
        if not isinstance(session, Session):
            return None
        note_id, its_project = note_id_of(session.host, session.session_id), admission.project_of(session)
        if was_deleted(workspace, note_id) or not matching_projects(project, {present_name(workspace, its_project)}):
            return None
        found = session_digest.of_transcript(workspace, note_id, session)
        last = LastWork(note_id, "session", found.ended, found.machine, found.text(), session.session_id)
        if found.ended > dates.horizon():
            if (written := modified(file)) > dates.horizon():
                return None  # nothing tells when it ran, until it is captured
            last = replace(last, at=written.replace(microsecond=0), dated=found.ended)
        return last if found.goal else None
    return None
