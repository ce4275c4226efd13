"""Runs one import, from the records that were read to a commit."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from memvault.core.capture import replace_imported
from memvault.core.importing import chats, restore, sessions, transcripts
from memvault.core.importing.graph import GraphImporter
from memvault.core.importing.imported_hashes import ImportedHashes
from memvault.core.importing.memories import NoteImporter
from memvault.core.importing.projects import ProjectChooser
from memvault.core.importing.records import ELSEWHERE, Found, Imported, ProjectHint, Skipped
from memvault.core.notes.commit import commit
from memvault.core.projects.resolve import current_project, unless_global
from memvault.core.workspace import Progress, Workspace, no_progress, retry_on_damaged_index
from memvault.errors import UsageError
from memvault.system.locks import locked
from memvault.text import printable
from memvault.transcripts.common.jsonl import Record

T = TypeVar("T")
Source = Found | Record

_BATCH = 200  # records for each hold of the write lock, so that a long import holds up no agent's save


def needs_project(source: Source) -> bool:
    """Return True if the user has to say which project a source belongs to."""
    return isinstance(source, Found) and source.needs_project and not os.environ.get("MEMVAULT_PROJECT")


def take_into_each(
    workspace: Workspace, source: Source, project: str = "", dry_run: bool = False, progress: Progress = no_progress
) -> Imported:
    """Import each record into the vault of its project. `workspace` gets those of none, and our own export."""
    if not isinstance(source, Found) or not workspace.vaults().are_several:
        return take(workspace, source, project, dry_run, progress)
    others = [each for each in workspace.all() if each.name != workspace.name and each.exists]
    total = take(workspace, source, project, dry_run, progress)
    for other in others:
        report = take(other, source, project, dry_run, progress, takes_global=False)
        total.added.update(report.added)
        total.updated.update(report.updated)
        total.projects.update(report.projects)
        total.present += report.present
        total.redacted += report.redacted
        total.notices = list(dict.fromkeys(total.notices + report.notices))
        total.committed.add(report.committed)
        # A record was left for another vault only if every vault says so.
        passed = {each.record for each in total.skipped if each.reason == ELSEWHERE}
        passed &= {each.record for each in report.skipped if each.reason == ELSEWHERE}
        skipped = dict.fromkeys(total.skipped + report.skipped)
        total.skipped = [each for each in skipped if each.reason != ELSEWHERE or each.record in passed]
    return total


@retry_on_damaged_index
def take(
    workspace: Workspace,
    source: Source,
    project: str = "",
    dry_run: bool = False,
    progress: Progress = no_progress,
    takes_global: bool = True,
) -> Imported:
    """Import what the vault lacks of a source, and commit. A bad record is reported, and the rest goes on."""
    project = project.strip()
    if not project and needs_project(source):
        remedy = "Give --project NAME, or `--project global` for memories that hold everywhere."
        raise UsageError("this export doesn't say which project its memories belong to", remedy)
    report = Imported(source.format if isinstance(source, Found) else restore.NAME, dry_run)
    with locked(workspace.state / "import.lock", "importing"):
        with workspace.store.writing():
            workspace.catalog.refresh()
            if not dry_run:
                commit(workspace)  # so that the import is a commit of its own, which git can revert
        if isinstance(source, Found):
            _foreign(workspace, source, project, report, progress, takes_global)
        else:
            restore.restore(workspace, source, project, report, progress)
        if not dry_run:
            with workspace.store.writing():
                workspace.catalog.refresh()
                replace_imported.settle(workspace)
                report.committed = commit(workspace, f"Import from {report.format}")

    def shown(text: str) -> str:
        return workspace.redactor.redact(printable(text))

    report.skipped = [Skipped(shown(each.record), shown(each.reason)) for each in report.skipped]
    report.present, report.notices = list(map(shown, report.present)), list(map(shown, report.notices))
    return report


def _foreign(
    workspace: Workspace, found: Found, project: str, report: Imported, progress: Progress, takes_global: bool
) -> None:
    report.skipped += found.skipped
    report.notices += found.notices
    stated = [*(session.hint for session in found.sessions), *(foreign.hint for foreign in found.notes)]
    if not project and ProjectHint() in stated:
        report.notices.append(f"It names no project, so {current_project()} is used; --project chooses another.")
    for_sessions = unless_global(project)  # a session always has a project
    if found.transcripts:
        transcripts.capture(workspace, found.transcripts, for_sessions, report, progress)
    originals = sessions.capture_originals(workspace, found.sessions, for_sessions, report)
    projects = ProjectChooser(workspace, project, stated, takes_global=takes_global)
    imported = ImportedHashes(workspace)
    sessions.add(workspace, found.sessions, originals, projects, report, progress)
    if found.chats:
        chats.add(workspace, found.chats, projects, report, progress)

    def in_batches(items: Sequence[T], write: Callable[[Sequence[T]], None]) -> None:
        for start in range(0, len(items), _BATCH):
            progress(start, len(items))
            with workspace.store.writing():
                write(items[start : start + _BATCH])
                if not report.dry_run:
                    imported.write()

    in_batches(found.notes, NoteImporter(workspace, projects, imported, report).write)
    if found.claims:
        workspace.catalog.refresh()
        graph = GraphImporter(workspace, found, projects, imported, report)
        in_batches(graph.entries(), graph.write)
