"""Transcripts into notes. Hooks, `scan` and the sweep all come through `scan`."""

import errno
import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from memvault import __version__, health
from memvault.core.capture import arrivals, consent, hook_metadata, placement, proposals, unread
from memvault.core.capture.admission import IN_DOUBT, REASON_ENDINGS, Admission, Transcript
from memvault.core.capture.aliased_projects import join_aliased_projects
from memvault.core.capture.bookmarks import Bookmark, Bookmarks
from memvault.core.notes.commit import Committed, commit
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.notes.lost_markers import restore_markers
from memvault.core.workspace import Progress, Workspace, no_progress, retry_on_damaged_index
from memvault.errors import Busy, DamagedIndex, MemvaultError, explain
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Reading, Session, Speech
from memvault.policy import Mark, Use
from memvault.system import profiles
from memvault.system.paths import state_home
from memvault.text import count, digest
from memvault.transcripts import READERS, Reader
from memvault.transcripts.common import unknown
from memvault.transcripts.common.folders import distinct
from memvault.transcripts.common.reader import SESSIONS, UNFINISHED
from memvault.transcripts.detect import at
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.render import Renderer
from memvault.vault.sessions.writer import SessionWriter

# Stands among the ledgers for any session that was left out. Its header is read at every scan: the user may change
# their mind.
_PASSED_OVER = ""
# Stands for any session of another vault. That holds until the transcript or the routes change.
_ELSEWHERE = "elsewhere"


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str
    whole_file: bool


@dataclass
class Scanned:
    transcripts: int = 0
    new: int = 0
    subagents: int = 0  # among the new notes, those that are part of a session in the vault
    updated: int = 0
    skipped: list[Problem] = field(default_factory=list)
    committed: Committed = field(default_factory=Committed)

    def add(self, other: "Scanned") -> None:
        """Count in what another vault took from the same transcripts."""
        self.new, self.updated = self.new + other.new, self.updated + other.updated
        self.subagents += other.subagents
        self.skipped = list(dict.fromkeys(self.skipped + other.skipped))
        self.committed.add(other.committed)


def transcripts(paths: Sequence[Path] = (), hosts: Sequence[str] = ()) -> dict[Path, Reader]:
    """Return the transcripts at or under `paths` or, with none, in every profile of each host.

    With no hosts named either, those that the user hasn't agreed to are left out.
    """
    found: dict[Path, Reader] = {}
    for path in paths:
        found |= at(Path(os.path.abspath(path)), hosts)
    for reader in (
        () if paths else (READERS[host] for host in hosts or consent.swept(Path(state_home())) if host in READERS)
    ):
        for folder in distinct(filter(os.path.lexists, reader.folders())):
            # One that can't be read is listed itself, so that reading reports it.
            found |= dict.fromkeys(reader.find(folder) if os.access(folder, os.R_OK) else [folder], reader)
    kept = distinct(found)
    return found if len(kept) == len(found) else {path: found[path] for path in kept}


@retry_on_damaged_index
def scan(
    workspace: Workspace,
    files: dict[Path, Reader],
    project: str = "",
    progress: Progress = no_progress,
    tags: str = "",
    should_stop: Callable[[], bool] = bool,
) -> Scanned:
    """Capture what is new in each transcript, and commit. A bad line or file is named, and the rest is kept."""
    scanned = Scanned(transcripts=len(files))
    with workspace.store.writing():  # finishes an interrupted write, and refuses a newer format, before any reading
        workspace.catalog.refresh()
        restored = restore_markers(workspace)
        arrivals.keep_routes(workspace)
        arrivals.take_in_waiting(workspace)
    hook_metadata.take_in_waiting(workspace)
    profiles.remember(str(workspace.home))
    admission = Admission(workspace, project, files)
    join_aliased_projects(workspace, admission.folders)  # first, for `only_projects` and teams
    capture = _Capture(workspace, admission, tags, scanned, should_stop)
    with closing(capture.bookmarks):
        for done, (path, reader) in enumerate(files.items()):
            if should_stop():
                break
            progress(done, len(files))
            capture.file(path, reader)
        unread.record(workspace, capture.bookmarks, bool(scanned.skipped))
    progress(len(files), len(files))
    parents = (NoteQuery(id=parent, is_session=True) for parent in capture.parents)
    scanned.subagents = sum(bool(workspace.catalog.find(query, use=Use.OPEN)) for query in parents)
    captured = scanned.new + scanned.updated
    message = f"Capture {count(captured, 'session')}" if captured else ""
    scanned.committed = commit(workspace, message, is_refreshed=True)
    scanned.committed.restored_markers += restored
    join_aliased_projects(workspace, admission.folders)
    health.record(str(workspace.home), str(workspace.root), "capture")
    return scanned


def scan_all(
    workspace: Workspace,
    files: dict[Path, Reader],
    project: str = "",
    progress: Progress = no_progress,
    tags: str = "",
    should_stop: Callable[[], bool] = bool,
) -> Scanned:
    """Capture each session into its own vault. A vault that fails stops no other, and its error is raised last."""
    total, errors = Scanned(transcripts=len(files)), []
    for each in workspace.all():
        try:
            each.require_vault()
            total.add(scan(each, files, project, progress, tags, should_stop))
        except (MemvaultError, OSError) as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return total


@retry_on_damaged_index
def survey(workspace: Workspace, files: dict[Path, Reader], with_captured: bool = True) -> Counter[str]:
    """Return how many sessions each project would have after a scan, or would get from it. Writes no note."""
    workspace.catalog.refresh()
    notes = workspace.catalog.find(NoteQuery(is_session=True, has_parent=False), use=Use.OPEN)
    projects = {note.session_id: note.project for note in notes if with_captured}
    admission = Admission(workspace, files=files)
    for path, reader in files.items():
        with suppress(MemvaultError, OSError):
            for session in reader.read(path, Reading()):
                if isinstance(admission.admit(session, Transcript(path, reader)), Session):
                    projects.setdefault(session.parent_session_id or session.session_id, admission.project_of(session))
    return Counter(projects.values())


def still_holds(workspace: Workspace, mark: Bookmark) -> bool:
    """False if the vault has lost something of what was read."""
    read = {key: size for key, size in mark.ledgers.items() if key not in (_PASSED_OVER, _ELSEWHERE)}
    return all(
        captured_keys.size_of(workspace.root, key) >= read[key] and not is_marked_forgotten(workspace, key)
        for key in read
    )


def is_done(mark: Bookmark, stamp: str) -> bool:
    return mark.stamp == stamp and _PASSED_OVER not in mark.ledgers and UNFINISHED not in mark.reader


def _valid_for(settings: str, problems: list[str]) -> str:
    """Return what a bookmark depends on. One that passed over unknown records lasts only until the readers change."""
    is_incomplete = any(unknown.UNKNOWN in problem for problem in problems)
    return digest(settings, unknown.readers_version()) if is_incomplete else settings


class _Capture:
    def __init__(
        self, workspace: Workspace, admission: Admission, tags: str, scanned: Scanned, should_stop: Callable[[], bool]
    ) -> None:
        self.bookmarks = Bookmarks(workspace.state / "bookmarks.sqlite")
        self._workspace = workspace
        self._scanned = scanned
        self.parents: list[str] = []  # the parent's id, for each new subagent
        self._admission = admission
        self._tags = tags
        self._routes_version = [digest(each) for each in admission.destinations.version]
        self._renderer = Renderer(workspace.redactor)
        self._should_stop = should_stop

    def file(self, path: Path, reader: Reader) -> None:
        try:
            problems, whole_file = self._read(path, reader), False
        except Exception as error:
            # Whatever one file does to its reader must not cost the files after it. With no stamp it is tried again.
            problems, whole_file = [self._reason(error, path)], True
            self.bookmarks.put(path, replace(self.bookmarks.get(path), stamp="", problems=problems, failed=True))
        self._scanned.skipped += [Problem(str(path), problem, whole_file) for problem in problems]

    def _reason(self, error: Exception, path: Path) -> str:
        """Raises again what is no fault of the transcript's."""
        is_disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if is_disk_full or isinstance(error, DamagedIndex):
            raise error
        if os.path.islink(path) and not os.path.exists(path):
            return unread.LOST_LINK
        reason = error.strerror if isinstance(error, OSError) and error.filename == str(path) else explain(error)
        return self._workspace.redactor.redact(f"{reason}".replace("\n", ". ", 1))

    def _read(self, path: Path, reader: Reader) -> list[str]:
        stamp = reader.stamp(path)
        mark = self.bookmarks.get(path)
        settings = digest(__version__, self._workspace.config.exclude, reader.host, *self._routes_version)
        may_be_ours_now = _ELSEWHERE in mark.ledgers and self._admission.is_project_named
        is_outdated = may_be_ours_now or mark.settings != _valid_for(settings, mark.problems)
        if is_outdated or not still_holds(self._workspace, mark):
            mark = Bookmark(settings=settings)
        if is_done(mark, stamp):
            return mark.problems
        mark.ledgers.pop(_PASSED_OVER, None)
        reading, doubts = Reading(bookmark=mark.reader), list[str]()
        for session in reader.read(path, reading):
            note_id = _PASSED_OVER
            try:
                with self._workspace.store.writing():  # for each session, so that a large database keeps nobody waiting
                    admitted = self._admission.admit(session, Transcript(path, reader))
                    if isinstance(admitted, Session):
                        note_id = self._session(admitted)
                    elif admitted == Mark.DOUBTFUL:
                        reason = self._admission.reasons.get(session.session_id, IN_DOUBT)
                        doubts.append(f"session {session.session_id}: {reason}")
                    elif admitted == Mark.ELSEWHERE:
                        note_id = _ELSEWHERE
            except Exception as error:  # nor must one session of a database cost the others
                if SESSIONS not in reading.bookmark or isinstance(error, Busy):
                    raise
                reading.problems.append(f"session {session.session_id}: {self._reason(error, path)}")
            mark.ledgers[note_id] = (
                captured_keys.size_of(self._workspace.root, note_id) if note_id not in (_PASSED_OVER, _ELSEWHERE) else 0
            )
            if self._should_stop():
                return []
        earlier = mark.problems if reading.resumed and not mark.failed else []
        earlier = [problem for problem in earlier if not problem.endswith((IN_DOUBT, *REASON_ENDINGS))] + doubts
        problems = [self._workspace.redactor.redact(problem) for problem in dict.fromkeys(reading.problems + earlier)]
        mark.settings = _valid_for(settings, problems)
        self.bookmarks.put(path, replace(mark, stamp=stamp, reader=reading.bookmark, problems=problems, failed=False))
        return problems

    def _session(self, session: Session) -> str:
        """Write what is new in an admitted session, and return its note's id."""
        workspace = self._workspace
        if not arrivals.continue_here(workspace, self._admission.destinations, session):
            return _ELSEWHERE
        place = placement.place(workspace, self._admission, session, self._tags)
        writer = SessionWriter(workspace.store, self._renderer, session, place)
        if writer.was_deleted:
            return _PASSED_OVER
        proposed: list[proposals.Proposal] = []
        is_proposing = workspace.config.propose_memories and not session.parent_session_id
        for event in session.events:
            turn = writer.add(event)
            if turn and is_proposing and isinstance(event, Speech) and event.role == "user":
                proposed += proposals.in_prompt(event.text, turn, self._renderer.clean)
        writer.finish()
        workspace.catalog.update(writer.written)
        if not writer.written:
            return writer.note_id
        note = workspace.catalog.find(NoteQuery(id=writer.note_id), use=Use.OPEN)[0]
        proposals.file(workspace, note, proposed)
        if place.parts:
            self._scanned.updated += 1
        else:
            self._scanned.new += 1
            self.parents += [note.parent_id] if note.is_subagent else []
            placement.link_earlier_notes(workspace, note)
        return writer.note_id
