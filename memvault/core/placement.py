"""Decides whether a session belongs in the vault, under which project, and which notes it links to."""

import posixpath
from contextlib import suppress

from memvault import uncaptured
from memvault.core import hints, project_pages
from memvault.core.importing import takeover
from memvault.core.memory.writing import clean_tags
from memvault.core.projects import Folders, matching_projects
from memvault.core.workspace import Workspace
from memvault.errors import Unparsable
from memvault.model import Event, Session, ToolCall
from memvault.text import printable
from memvault.vault import layout, ledger
from memvault.vault.ledger import Ledger
from memvault.vault.session_writer import Placement, note_id_of, writer_of


class Placer:
    def __init__(self, workspace: Workspace, project: str, tags: str = "") -> None:
        self.folders = Folders(workspace)
        self._workspace = workspace
        self._project = project
        self._tags = tags

    def is_wanted(self, session: Session) -> bool:
        workspace = self._workspace
        line = hints.ancestors(workspace, session) | {session.session_id: session.cwd}
        for name in line:
            note_id = note_id_of(session.host, name)
            markers = (layout.marker_path(note_id, folder) for folder in (layout.FORGOTTEN, layout.EXCLUDED))
            if any((workspace.root / marker).exists() for marker in markers) or uncaptured.has(
                str(workspace.home), name
            ):
                return False
        if any(map(self.folders.is_excluded, (*line.values(), session.parent_cwd))):
            return False
        only = workspace.config.only_projects
        return not only or any(matching_projects(listed, {self.project_of(session)}) for listed in only)

    def admits(self, event: Event) -> bool:
        """A session that wanders into an excluded folder, or opens a file there, leaves that part out."""
        paths = (event.path, *event.other_paths) if isinstance(event, ToolCall) else ()
        return not any(map(self.folders.is_excluded, (event.cwd, *paths)))

    def project_of(self, session: Session) -> str:
        """A session keeps the project that it was first given, and a subagent has its parent's."""
        main = session.parent_session_id or session.session_id
        for name in (session.session_id, main):
            query = "SELECT stated_project FROM notes WHERE id = ? AND project != '' ORDER BY updated, part"
            for (stated,) in self._workspace.catalog.rows(query, note_id_of(session.host, name)):
                return str(stated)
        project = self._project or hints.recall(self._workspace, main).get("project")
        return self._workspace.redactor.redact(
            printable(project or self.folders.checkout(session.parent_cwd or session.cwd).project)
        )

    def place(self, session: Session) -> Placement:
        workspace = self._workspace
        note_id = note_id_of(session.host, session.session_id)
        parts = workspace.catalog.parts(note_id)
        writers = set(ledger.paths_of(workspace.root, note_id))
        if writers - set(map(writer_of, parts)) or not all((workspace.root / path).exists() for path in parts.values()):
            workspace.catalog.refresh()  # a pull, a rename or another scan came since ours began
            parts = workspace.catalog.parts(note_id)
        if parts and takeover.meet(workspace, session):
            parts = workspace.catalog.parts(note_id)
        hinted = hints.recall(workspace, session.parent_session_id or session.session_id)
        project = self.project_of(session)
        return Placement(
            workspace.machine_id,
            workspace.machine_name,
            project,
            parts,
            relative=lambda path: self._relative(session, path),
            links=lambda first_key: project_pages.link(workspace, project) | self._links(session, note_id, first_key),
            keep_thinking=workspace.config.keep_thinking,
            tags=clean_tags(workspace, hinted.get("tags", self._tags).split()),
        )

    def link_subagents(self, note_id: str) -> None:
        """For subagents, and saved notes, that came before the session was captured."""
        catalog, store = self._workspace.catalog, self._workspace.store
        parent = catalog.notes("id = ?", note_id)[0]
        waiting = "(parent_id = ?1 AND kind = 'session') OR (session_id = ?2 AND kind != 'session')"
        for child in catalog.notes(waiting, note_id, parent.session_id):
            link = {"parent" if child.is_subagent else "session": layout.link_to(parent.path, parent.title)}
            if (old := store.read(child.path)) is not None:
                with suppress(Unparsable):
                    store.revise(child.path, old, link)
        store.apply()

    def _relative(self, session: Session, path: str) -> str:
        top = self.folders.checkout(session.cwd).top.replace("\\", "/").rstrip("/")
        return posixpath.normpath(path.replace("\\", "/")).removeprefix(f"{top}/") if top else path

    def _links(self, session: Session, note_id: str, first_key: str) -> dict[str, str]:
        catalog = self._workspace.catalog
        if session.parent_session_id:
            parent_id = note_id_of(session.host, session.parent_session_id)
            for parent in catalog.notes("id = ?", parent_id):
                return {"parent_id": parent_id, "parent": layout.link_to(parent.path, parent.title)}
            return {"parent_id": parent_id}
        # A fork copies its origin's records, times included. Neither file says which of the two came first.
        for note in catalog.notes("created = ? AND id != ?", int(session.started.timestamp()), note_id)[:20]:
            if first_key in Ledger.load(self._workspace.root, note.id).turn_of:
                return {"shares_history_with": layout.link_to(note.path, note.title)}
        return {}
