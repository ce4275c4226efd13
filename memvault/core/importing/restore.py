"""Puts our own export back, byte for byte. It never removes or overwrites what the vault got in another way."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from memvault.core.importing.export_format import VERSION
from memvault.core.importing.projects import ProjectChooser
from memvault.core.importing.records import FORGOTTEN, Imported, ProjectHint
from memvault.core.importing.restore_files import File, file_of
from memvault.core.notes.transfer import was_here
from memvault.core.projects import pages
from memvault.core.workspace import Progress, Workspace
from memvault.errors import MemvaultError, Unparsable
from memvault.files import Editable, decode
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.catalog.origins import lineage_of
from memvault.model import KINDS
from memvault.policy import Mark, Use
from memvault.text import one_line
from memvault.transcripts.common.jsonl import Record, string
from memvault.vault import layout, markers
from memvault.vault.conflict_copies import blob_id
from memvault.vault.notes import frontmatter, graph_fields, project_page
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.captured_keys import Ledger

NAME = "memvault export"
_BATCH = 200


def restore(workspace: Workspace, data: Record, project: str, report: Imported, progress: Progress) -> None:
    """Write the notes and files of a parsed export into the vault, and record each outcome in `report`."""
    if str(data.get("version")).removesuffix(".0") != str(VERSION):
        cause = f"the export has version {one_line(str(data.get('version')), 20)}; this memvault reads {VERSION}"
        raise MemvaultError(cause, "Update memvault, or export the vault again.")
    units: dict[str, list[File]] = {}  # a session's notes and ledgers come in together
    for file in _files(workspace, data, report):
        units.setdefault(file.session or f"/{file.path}", []).append(file)
    restorer = _Restorer(workspace, project, report)
    # Statements and project pages come last: they are skipped if the notes that they refer to were.
    ordered = sorted(units.values(), key=lambda unit: (_is_page(unit[0]), unit[0].head.text("by") == "graph"))
    for start in range(0, len(ordered), _BATCH):
        progress(start, len(ordered))
        with workspace.store.writing():
            for unit in ordered[start : start + _BATCH]:
                restorer.take(unit)
    for path, moment in restorer.times.items():
        with suppress(OSError):
            os.utime(workspace.root / path, (moment, moment))


def _files(workspace: Workspace, data: Record, report: Imported) -> Iterator[File]:
    """Yield the export's valid files, and report the others as skipped."""
    paths: set[str] = set()
    folders: set[str] = set()
    for key in ("notes", "files"):
        if not isinstance(entries := data.get(key, [] if key == "files" else None), list):
            raise Unparsable(f"the export has no list of {key}", "Export the vault again.")
        for number, entry in enumerate(entries, 1):
            try:
                file = file_of(workspace, entry)
                parents = set(map(str, PurePosixPath(file.path).parents))
                if file.path in paths or file.path in folders or parents & paths:
                    raise Unparsable("an earlier entry has taken its path")
            except Unparsable as error:
                report.skip(one_line(string(entry, "path"), 200) or f"{key}, entry {number}", error.cause)
                continue
            paths.add(file.path)
            folders |= parents
            yield file


def _is_page(file: File) -> bool:
    return file.kind == "entity" and file.stated_id == project_page.id_of(file.head.text("project"))


class _Restorer:
    def __init__(self, workspace: Workspace, project: str, report: Imported) -> None:
        self.times: dict[str, float] = {}  # of notes that state no date
        self._workspace = workspace
        self._report = report
        self._is_refiling = bool(project)
        self._projects = ProjectChooser(workspace, project, [], takes_unrouted=True)  # an export is of one vault
        self._skeleton = layout.skeleton()
        repository = workspace.repository
        self._blobs = {entry.blob for entry in repository.tree(repository.head()).values()}
        notes = workspace.catalog.find(NoteQuery(is_own=True), use=Use.OPEN)
        self._paths = {(note.id, note.part): note.path for note in notes}
        self._marked_if = {markers.path_of(each) for note in notes for each in (note.id, note.parent_id) if each}
        self._marks = workspace.catalog.marks()
        self._taken: set[str] = set()
        self._refused: set[str] = set()  # paths
        self._is_let_in: dict[str, bool] = {}  # by project: whether any of its notes was

    def take(self, unit: list[File]) -> None:
        """Restore one file, or all the files of one session, and report the outcome."""
        report = self._report
        ledgers = [file for file in unit if layout.is_bookkeeping(file.path)]
        notes = [file for file in unit if not layout.is_bookkeeping(file.path)]
        if not notes:
            self._bookkeeping(ledgers)
            return
        first, project = notes[0], notes[0].head.text("project")
        objection = self._objection(first)
        self._is_let_in[project] = self._is_let_in.get(project, False) or not objection
        if objection:
            self._refused.add(first.path)
            report.skip(first.path, objection)
            return
        if ledgers and self._is_captured(first.session, ledgers):
            report.present.append(first.path)
            return
        notes = [self._refiled(note) for note in notes]
        outcomes = [self._put(note) for note in notes]
        if "skipped" not in outcomes:  # a ledger says that all of its notes' turns are in the vault
            self._bookkeeping(ledgers, has_notes=True)
        kind = first.kind if first.kind in (*KINDS, "file") else "note"
        if _is_page(first):
            kind = "project"
        if set(outcomes) == {"added"}:
            report.add(kind, notes[0].head.text("project"))
        elif {"added", "updated"} & set(outcomes):
            report.updated[kind] += 1
        elif "skipped" not in outcomes:
            report.present.append(first.path)
        report.redacted += any(note.is_redacted for note in notes) and "present" not in outcomes

    def _objection(self, file: File) -> str:
        """Return the reason that a note may not be restored, or an empty string."""
        head = file.head
        lineage = lineage_of(file.path, head)
        marks = self._marks.inherited(Mark.NONE, lineage.origins)
        marks |= self._marks.markers.marks_of(file.stated_id or layout.id_by_path(file.path))
        if Mark.FORGOTTEN in marks:
            return FORGOTTEN
        if self._workspace.store.read(file.path) == file.data:
            return ""
        quotes_a_session = file.kind in ("session", "summary") or Mark.PENDING in lineage.marks
        if quotes_a_session and (session_id := head.text("session_id").partition("/")[0]):
            marks |= self._projects.admission.session_marks(head.text("host"), session_id)
            if objection := self._projects.reason(marks & Mark.EXCLUDED):
                return objection
        links = {f"{link.target}.md" for link in graph_fields.links_of(head, "entities")}
        if head.text("by") == "graph" and links and links <= self._refused:
            return "all that it links to was skipped"
        if _is_page(file) and self._is_let_in.get(head.text("project")) is False:
            return "all of its project's notes were skipped"
        return self._projects.objection(ProjectHint(head.text("project"), is_global=not head.text("project")))

    def _is_captured(self, note_id: str, ledgers: list[File]) -> bool:
        """Return True if the vault has all of a session's turns, captured by another machine."""
        root = self._workspace.root
        if not captured_keys.paths_of(root, note_id) or any((root / file.path).exists() for file in ledgers):
            return False
        lines = (line.split() for file in ledgers for line in decode(file.data).splitlines())
        keys = {key for words in lines if words[:1] == ["turn"] for key in words[3:]}
        return keys <= Ledger.load(root, note_id).turn_of.keys()

    def _refiled(self, file: File) -> File:
        """Return a note moved to the project that the user named, if any. A global note stays global."""
        stated, text = file.head.text("project"), Editable(file.data)
        if not self._is_refiling or not stated or file.kind == "entity" or file.head.problem:
            return file
        project = self._projects.project(ProjectHint())
        if project == stated or (not project and file.kind == "session"):  # a session always has a project
            return file
        link = {} if self._report.dry_run else pages.link(self._workspace, project)
        changes = {"project": project or None, "project_page": None, **link}
        return replace(file, data=text.encode(frontmatter.edit(text.text, changes)))

    def _put(self, file: File) -> str:
        """Write a file if the vault lacks it, and return "added", "updated", "present" or "skipped"."""
        store = self._workspace.store
        known = self._paths.get((file.stated_id, file.head.text("part")))
        held = store.read(path := known or file.path)
        if file.data in (held, store.read(file.path)) or (file.data and blob_id(file.data) in self._blobs and not held):
            return "present"
        outcome = "added"
        if held is not None and held != self._skeleton.get(path):
            if not known and file.stated_id:  # another note has its name
                while store.read(path) is not None or path in self._taken:
                    path = layout.next_name(path)
                held = None
            elif was_here(self._workspace, file.data):
                return "present"  # as an earlier version
            elif self._is_outdated(File(path, held), file):
                outcome = "updated"
            else:
                self._report.skip(file.path, f"the vault has another version, which stays: {path}")
                return "skipped"
        while held is None and path in self._taken:
            path = layout.next_name(path)
        self._write(path, held, file)
        return outcome

    def _is_outdated(self, held: File, file: File) -> bool:
        """Return True if the vault's copy is older, came from an export, and hasn't been edited since."""
        repository = self._workspace.repository
        if not (held.updated and file.updated and held.updated < file.updated):
            return False
        last = repository.ask("log", "-1", "--format=%s", "--", held.path)
        return last == f"Import from {NAME}" and repository.read_committed(held.path) == held.data

    def _bookkeeping(self, files: list[File], has_notes: bool = False) -> None:
        """Restore markers and ledgers, where that neither hides a note nor blocks a capture."""
        for file in files:
            held = self._workspace.store.read(file.path)
            if held is None and file.path in self._marked_if:
                self._report.skip(file.path, "it marks a note as forgotten that this vault has, and keeps")
            # A ledger with no note would keep the session from ever being captured.
            elif (has_notes or not file.session) and (held is None or (has_notes and file.data.startswith(held))):
                self._write(file.path, held, file)

    def _write(self, path: str, old: bytes | None, file: File) -> None:
        self._taken.add(path)
        if not self._report.dry_run:
            self._workspace.store.replace(path, old, file.data)
            if file.modified:
                self.times[path] = file.modified.timestamp()
