"""Turns transcripts into notes. Hooks, `scan` and the sweep all come through `scan`."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from memvault.core.capture import arrivals, consent, hook_metadata, unread
from memvault.core.capture.admission import Admission, RulesChanged, Transcript
from memvault.core.capture.aliased_projects import join_aliased_projects
from memvault.core.capture.in_bulk import capture_in_bulk
from memvault.core.capture.one_transcript import Capture, Tally
from memvault.core.notes.commit import Committed, commit
from memvault.core.notes.lost_markers import restore_markers
from memvault.core.projects.folders import Folders
from memvault.core.workspace import Progress, Workspace, no_progress, refreshed, retry_on_damaged_index
from memvault.errors import MemvaultError
from memvault.events import Reading, Session
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.system import profiles
from memvault.system.paths import state_home
from memvault.text import count
from memvault.transcripts import READERS, Reader
from memvault.transcripts.common.folders import distinct
from memvault.transcripts.detect import at

# A long capture commits after this many bytes of notes, so that a save never has many to check and commit.
_COMMIT_AFTER = 8_000_000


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
        """Add the result of scanning the same transcripts into another vault."""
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
    """Capture what is new in each transcript, and commit. A bad line or file is named, and the rest is kept.

    If the user changes what may be captured meanwhile, it goes on under the new settings. The transcripts of a
    host that is skipped from then on are removed from `files`, so that no second try or other vault reads them.
    """
    scanned = Scanned(transcripts=len(files))
    with workspace.store.writing():  # finishes an interrupted write, and refuses a newer format, before any reading
        workspace.catalog.refresh()
        restored = restore_markers(workspace)
        arrivals.keep_routes(workspace)
        arrivals.take_in_waiting(workspace)
    hook_metadata.take_in_waiting(workspace)
    profiles.remember(str(workspace.home))
    join_aliased_projects(workspace, Folders(workspace))  # first, for `only_projects` and teams
    commits = _Commits(workspace)
    while True:
        try:
            scanned.skipped = _capture(workspace, files, project, tags, commits.add, progress, should_stop)
            break
        except RulesChanged:
            _take_up_settings(workspace, files)
    progress(len(files), len(files))
    scanned.new, scanned.updated = commits.total.new, commits.total.updated
    parents = (NoteQuery(id=parent, is_session=True) for parent in commits.total.parents)
    scanned.subagents = sum(bool(workspace.catalog.find(query, use=Use.OPEN)) for query in parents)
    scanned.committed = commits.finish()
    scanned.committed.restored_markers += restored
    join_aliased_projects(workspace, Folders(workspace))
    workspace.record_health("capture")
    return scanned


def _capture(
    workspace: Workspace,
    files: dict[Path, Reader],
    project: str,
    tags: str,
    report: Callable[[Tally], None],
    progress: Progress,
    should_stop: Callable[[], bool],
) -> list[Problem]:
    """Capture the transcripts, most of a large import on every core, and return what was skipped."""
    done, skipped = 0, list[Problem]()
    for done, tally in enumerate(capture_in_bulk(workspace, files, project, tags, should_stop), 1):
        report(tally)
        progress(done, len(files))
    capture = Capture(workspace, Admission(workspace, project, files), tags, report, should_stop)
    with closing(capture.bookmarks):
        for number, (path, reader) in enumerate(files.items()):
            if should_stop():
                break
            progress(max(done, number), len(files))
            problems, whole_file = capture.file(path, reader)
            skipped += [Problem(str(path), problem, whole_file) for problem in problems]
        unread.record(workspace, capture.bookmarks, bool(skipped))
    return skipped


def _take_up_settings(workspace: Workspace, files: dict[Path, Reader]) -> None:
    """Reload a workspace's settings, and remove from `files` the transcripts of any host that is newly skipped."""
    skipped_before = workspace.config.skip_hosts
    workspace.reload()
    unwanted = set(workspace.config.skip_hosts) - set(skipped_before)
    for path in [path for path, reader in files.items() if reader.host in unwanted]:
        del files[path]
    refreshed(workspace)  # new redaction rules need a new catalog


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


class _Commits:
    """Counts what a scan writes, and commits it in batches."""

    def __init__(self, workspace: Workspace) -> None:
        self.total = Tally()
        self._workspace = workspace
        self._batch = Tally()
        self._committed = Committed()

    def add(self, tally: Tally) -> None:
        self.total.add(tally)
        self._batch.add(tally)
        if self._batch.size > _COMMIT_AFTER:
            with suppress(MemvaultError):  # capture goes on, and the last commit reports the trouble
                self._committed.add(self._commit())

    def finish(self) -> Committed:
        """Commit the rest, and return what all the commits have done."""
        last = self._commit()
        last.add(replace(self._committed, held_back={}, vanished=[]))  # the last commit lists those again
        return last

    def _commit(self) -> Committed:
        captured, self._batch = self._batch.new + self._batch.updated, Tally()
        message = f"Capture {count(captured, 'session')}" if captured else ""
        return commit(self._workspace, message, is_refreshed=True)
