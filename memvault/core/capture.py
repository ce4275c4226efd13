"""Transcripts into notes. Hooks, `scan` and the sweep all come through `scan`."""

import errno
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from memvault import __version__, health
from memvault.core.bookmarks import Bookmark, Bookmarks, stamp_of
from memvault.core.commit import Committed, commit
from memvault.core.placement import Placer
from memvault.core.recovery import self_healing
from memvault.core.summaries import proposals
from memvault.core.workspace import Progress, Workspace, no_progress
from memvault.errors import DamagedIndex, MemvaultError, explain
from memvault.hosts import HOSTS
from memvault.model import Reading, Session, Speech
from memvault.text import count, digest
from memvault.transcripts import READERS, Reader
from memvault.vault import ledger
from memvault.vault.rendering import Renderer
from memvault.vault.session_writer import SessionWriter

# As a ledger's size it never holds, so the transcript's header is read at every scan: the user may change their mind.
_PASSED_OVER = 1 << 62


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str
    whole_file: bool


@dataclass
class Scanned:
    transcripts: int = 0
    new: int = 0
    updated: int = 0
    skipped: list[Problem] = field(default_factory=list)
    committed: Committed = field(default_factory=Committed)


def transcripts(paths: Sequence[Path] = (), hosts: Sequence[str] = ()) -> dict[Path, Reader]:
    """The transcript files at or under `paths`; with none, in each host's own folders."""
    found: dict[Path, Reader] = {}
    for host in hosts or READERS:
        for path in paths or HOSTS[host].transcript_folders():
            path = Path(os.path.abspath(path))
            if path.is_dir():
                found |= dict.fromkeys(READERS[host].find(path), READERS[host])
            elif paths:
                found |= dict.fromkeys([path, *READERS[host].find(path.with_suffix("") / "subagents")], READERS[host])
    return found


@self_healing
def scan(
    workspace: Workspace, files: dict[Path, Reader], project: str = "", progress: Progress = no_progress, tags: str = ""
) -> Scanned:
    """Capture what is new in each transcript, and commit. A bad line or file is named, and the rest is kept."""
    scanned = Scanned(transcripts=len(files))
    with workspace.store.writing():  # finishes an interrupted write, and refuses a newer format, before any reading
        workspace.catalog.refresh()
    capture = _Capture(workspace, Placer(workspace, project, tags), scanned)
    with closing(capture.bookmarks):
        for done, (path, reader) in enumerate(files.items()):
            progress(done, len(files))
            capture.file(path, reader)
    progress(len(files), len(files))
    captured = scanned.new + scanned.updated
    scanned.committed = commit(workspace, f"Capture {count(captured, 'session')}" if captured else "")
    health.record(str(workspace.home), str(workspace.root), "capture")
    return scanned


@self_healing
def survey(workspace: Workspace, files: dict[Path, Reader]) -> Counter[str]:
    """How many sessions each project would have in the vault after a scan. Writes nothing to it."""
    workspace.catalog.refresh()
    notes = workspace.catalog.notes("kind = 'session' AND parent_id = ''")
    projects = {note.session_id: note.project for note in notes}
    placer = Placer(workspace, "")
    for path, reader in files.items():
        try:
            session = next(reader.read(path, Reading()), None)
        except (MemvaultError, OSError):
            continue
        if session and placer.is_wanted(session):
            projects.setdefault(session.parent_session_id or session.session_id, placer.project_of(session))
    return Counter(projects.values())


class _Capture:
    def __init__(self, workspace: Workspace, placer: Placer, scanned: Scanned) -> None:
        self.bookmarks = Bookmarks(workspace.state / "bookmarks.sqlite")
        self._workspace = workspace
        self._scanned = scanned
        self._placer = placer
        self._renderer = Renderer(workspace.redactor)
        self._settings = digest(__version__, workspace.config.exclude)

    def file(self, path: Path, reader: Reader) -> None:
        try:
            problems, whole_file = self._read(path, reader), False
        except DamagedIndex:
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            # Whatever one file does to its reader must not cost the files after it. With no stamp it is tried again.
            reason = error.strerror if isinstance(error, OSError) and error.filename == str(path) else explain(error)
            problems, whole_file = [self._workspace.redactor.redact(f"{reason}".replace("\n", ". ", 1))], True
            self.bookmarks.put(path, Bookmark(problems=problems))
        self._scanned.skipped += [Problem(str(path), problem, whole_file) for problem in problems]

    def _read(self, path: Path, reader: Reader) -> list[str]:
        root = self._workspace.root
        stamp = stamp_of(path)
        mark = self.bookmarks.get(path)
        if mark.settings != self._settings or any(
            ledger.size_of(root, key) < size for key, size in mark.ledgers.items()
        ):
            mark = Bookmark(settings=self._settings)
        if mark.stamp != stamp:
            reading = Reading(bookmark=mark.reader)
            with self._workspace.store.writing():
                mark.ledgers |= dict(self._sessions(reader.read(path, reading)))
            mark.problems = reading.problems + (mark.problems if reading.resumed else [])
            mark.stamp, mark.reader, mark.problems = stamp, reading.bookmark, list(dict.fromkeys(mark.problems))
            self.bookmarks.put(path, mark)
        return mark.problems

    def _sessions(self, sessions: Iterator[Session]) -> Iterator[tuple[str, int]]:
        """Captures each session, and yields its note's id with the size that its ledgers should keep."""
        workspace = self._workspace
        for session in sessions:
            if not self._placer.is_wanted(session):
                yield "", _PASSED_OVER
                continue
            placement = self._placer.place(session)
            writer = SessionWriter(workspace.store, self._renderer, session, placement)
            if writer.was_deleted:
                yield "", _PASSED_OVER
                continue
            proposed: list[proposals.Proposal] = []
            is_proposing = workspace.config.propose_memories and not session.parent_session_id
            for event in filter(self._placer.admits, session.events):
                turn = writer.add(event)
                if turn and is_proposing and isinstance(event, Speech) and event.role == "user":
                    proposed += proposals.in_prompt(event.text, turn, self._renderer.clean)
            writer.finish()
            workspace.catalog.update(writer.written)
            if proposed:
                proposals.file(workspace, workspace.catalog.notes("id = ?", writer.note_id)[0], proposed)
            if writer.written and placement.parts:
                self._scanned.updated += 1
            elif writer.written:
                self._scanned.new += 1
                self._placer.link_subagents(writer.note_id)
            yield writer.note_id, ledger.size_of(workspace.root, writer.note_id)
