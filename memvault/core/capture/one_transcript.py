"""Captures what is new in one transcript at a time, and keeps its bookmark."""

import errno
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from memvault import __version__
from memvault.core.capture import arrivals, placement, proposals, unread
from memvault.core.capture.admission import IN_DOUBT, REASON_ENDINGS, Admission, RulesChanged, Transcript
from memvault.core.capture.bookmarks import Bookmark, Bookmarks
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.workspace import Workspace
from memvault.errors import Busy, DamagedIndex, explain
from memvault.events import Reading, Session, Speech
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Mark, Use
from memvault.text import digest
from memvault.transcripts import Reader
from memvault.transcripts.common import unknown
from memvault.transcripts.common.reader import SESSIONS, UNFINISHED
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.render import Renderer
from memvault.vault.sessions.writer import Overtaken, Placement, SessionWriter

# Stands among the ledgers for any session that was left out. Its header is read at every scan: the user may change
# their mind.
_PASSED_OVER = ""
# Stands for any session of another vault. That holds until the transcript or the routes change.
_ELSEWHERE = "elsewhere"
_LEAST_BYTES = 20_000  # what a short session counts for, since committing any file takes time


@dataclass
class Tally:
    """What capture has written."""

    new: int = 0
    updated: int = 0
    size: int = 0  # of the new text, in bytes
    parents: list[str] = field(default_factory=list)  # the parent's id, for each new subagent

    def add(self, other: "Tally") -> None:
        self.new += other.new
        self.updated += other.updated
        self.size += other.size
        self.parents += other.parents


def still_holds(workspace: Workspace, mark: Bookmark) -> bool:
    """Return True if the vault still has all that a bookmark says was captured."""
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


class Capture:
    """Captures transcripts one by one, and calls `report` after each session.

    It holds the write lock only to admit a session and to write it, so that nobody waits while it reads and redacts.
    """

    def __init__(
        self,
        workspace: Workspace,
        admission: Admission,
        tags: str,
        report: Callable[[Tally], None],
        should_stop: Callable[[], bool] = bool,
    ) -> None:
        self.bookmarks = Bookmarks.of(workspace)
        self._workspace = workspace
        self._admission = admission
        self._tags = tags
        self._routes_version = [digest(each) for each in admission.destinations.version]
        self._renderer = Renderer(workspace.redactor)
        self._report = report
        self._should_stop = should_stop

    def file(self, path: Path, reader: Reader) -> tuple[list[str], bool]:
        """Capture a transcript. Return its problems, and whether they kept all of it from being read."""
        try:
            try:
                return self._read(path, reader, keep_lock=False), False
            except Overtaken:
                return self._read(path, reader, keep_lock=True), False
        except Exception as error:
            # Whatever one file does to its reader must not cost the files after it. With no stamp it is tried again.
            problems = [self._reason(error, path)]
            self.bookmarks.put(path, replace(self.bookmarks.get(path), stamp="", problems=problems, failed=True))
            return problems, True

    def _reason(self, error: Exception, path: Path) -> str:
        """Return why a transcript can't be read. An error that is no fault of the transcript's is raised again."""
        is_disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if is_disk_full or isinstance(error, DamagedIndex | RulesChanged):
            raise error
        if os.path.islink(path) and not os.path.exists(path):
            return unread.LOST_LINK
        reason = error.strerror if isinstance(error, OSError) and error.filename == str(path) else explain(error)
        return self._workspace.redactor.redact(f"{reason}".replace("\n", ". ", 1))

    def _read(self, path: Path, reader: Reader, keep_lock: bool) -> list[str]:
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
            note_id, size, tally = _PASSED_OVER, 0, Tally()
            try:
                with self._workspace.store.writing() if keep_lock else nullcontext():
                    note_id, size = self._session(session, Transcript(path, reader), doubts, tally)
            except Exception as error:  # nor must one session of a database cost the others
                if SESSIONS not in reading.bookmark or isinstance(error, Busy):
                    raise
                reading.problems.append(f"session {session.session_id}: {self._reason(error, path)}")
            mark.ledgers[note_id] = size
            self._report(tally)
            if self._should_stop():
                return []
        earlier = mark.problems if reading.resumed and not mark.failed else []
        earlier = [problem for problem in earlier if not problem.endswith((IN_DOUBT, *REASON_ENDINGS))] + doubts
        problems = [self._workspace.redactor.redact(problem) for problem in dict.fromkeys(reading.problems + earlier)]
        mark.settings = _valid_for(settings, problems)
        self.bookmarks.put(path, replace(mark, stamp=stamp, reader=reading.bookmark, problems=problems, failed=False))
        return problems

    def _session(self, session: Session, transcript: Transcript, doubts: list[str], tally: Tally) -> tuple[str, int]:
        """Write what is new in a session, if it is admitted. Return its note's id and the size of its ledgers."""
        workspace, admission = self._workspace, self._admission
        with workspace.store.writing():
            admission.require_same_rules()
            admitted = admission.admit(session, transcript)
            if admitted == Mark.DOUBTFUL:
                doubts.append(f"session {session.session_id}: {admission.reasons.get(session.session_id, IN_DOUBT)}")
            if not isinstance(admitted, Session):
                return _ELSEWHERE if admitted == Mark.ELSEWHERE else _PASSED_OVER, 0
            if not arrivals.continue_here(workspace, admission.destinations, admitted):
                return _ELSEWHERE, 0
            place = placement.place(workspace, admission, admitted, self._tags)
            writer = SessionWriter(workspace.store, self._renderer, admitted, place)
            admission.require_same_rules()  # again, since the writer notices only later changes
        if writer.was_deleted:
            return _PASSED_OVER, 0
        proposed = self._add_events(writer, admitted)
        workspace.catalog.read_ahead(writer.preview())
        with workspace.store.writing():
            writer.finish()
            if writer.written:
                self._file_note(writer, place, proposed, tally)
            return writer.note_id, captured_keys.size_of(workspace.root, writer.note_id)

    def _add_events(self, writer: SessionWriter, session: Session) -> list[proposals.Proposal]:
        """Give the writer a session's events, and return the memories that its new prompts propose."""
        proposed: list[proposals.Proposal] = []
        is_proposing = self._workspace.config.propose_memories and not session.parent_session_id
        for event in session.events:
            turn = writer.add(event)
            if turn and is_proposing and isinstance(event, Speech) and event.role == "user":
                proposed += proposals.in_prompt(event.text, turn, self._renderer.clean)
        return proposed

    def _file_note(
        self, writer: SessionWriter, place: Placement, proposed: list[proposals.Proposal], tally: Tally
    ) -> None:
        """Put a written session in the catalog, save its proposals, and link earlier notes to it."""
        workspace = self._workspace
        workspace.catalog.update(writer.written)
        note = workspace.catalog.find(NoteQuery(id=writer.note_id), use=Use.OPEN)[0]
        proposals.file(workspace, note, proposed)
        tally.size += max(writer.size, _LEAST_BYTES)
        if place.parts:
            tally.updated += 1
        else:
            tally.new += 1
            tally.parents += [note.parent_id] if note.is_subagent else []
            placement.link_earlier_notes(workspace, note)
