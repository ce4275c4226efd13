"""Captures the transcripts that an import found, and reports them as it does other records."""

from pathlib import Path

from memvault.core.capture.admission import IN_DOUBT, Admission, Transcript
from memvault.core.capture.scan import scan
from memvault.core.importing.records import Imported
from memvault.core.workspace import Progress, Workspace
from memvault.errors import MemvaultError, explain
from memvault.events import Reading, Session
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Mark, Use
from memvault.transcripts import Reader
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import note_id_of


def capture(
    workspace: Workspace, files: dict[Path, Reader], project: str, report: Imported, progress: Progress
) -> None:
    """Capture transcripts as `scan` does or, in a dry run, count what that would add."""
    held = _sessions(workspace)
    if report.dry_run:
        with_news = _with_news(workspace, files, project, report, progress)
        updated = len(with_news.keys() & held.keys())
    else:
        scanned = scan(workspace, files, project, progress)
        for problem in scanned.skipped:
            report.skip(problem.path, problem.reason)
        with_news, updated = _sessions(workspace), scanned.updated
    for note_id, its_project in with_news.items():
        if note_id not in held:
            report.add("session", its_project)
    if updated:
        report.updated["session"] += updated


def _sessions(workspace: Workspace) -> dict[str, str]:
    """Return the project of each session in the vault, by note id."""
    return {note.id: note.project for note in workspace.catalog.find(NoteQuery(is_session=True), use=Use.OPEN)}


def _with_news(
    workspace: Workspace, files: dict[Path, Reader], project: str, report: Imported, progress: Progress
) -> dict[str, str]:
    """Return the project of each session that has uncaptured events, by note id."""
    admission, found = Admission(workspace, project, files), {}
    for done, (path, reader) in enumerate(files.items()):
        progress(done, len(files))
        reading = Reading()
        try:
            for session in reader.read(path, reading):
                kept = admission.admit(session, Transcript(path, reader))
                if isinstance(kept, Session):
                    note_id = note_id_of(kept.host, kept.session_id)
                    ledger = Ledger.load(workspace.root, note_id)
                    if sum(bool(ledger.news_in(event)) for event in kept.events):  # read all, to report every problem
                        found[note_id] = admission.project_of(kept)
                elif kept == Mark.DOUBTFUL:
                    reason = admission.reasons.get(session.session_id, IN_DOUBT)
                    reading.problems.append(f"session {session.session_id}: {reason}")
        except (MemvaultError, OSError) as error:
            reading.problems.append(explain(error).replace("\n", ". ", 1))
        for problem in reading.problems:
            report.skip(str(path), problem)
    return found
