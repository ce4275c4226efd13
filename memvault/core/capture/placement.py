"""Decides whether a session belongs in the vault, under which project, and which notes it links to."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain

from memvault.core.capture import after_prune, hook_metadata, opt_out, replace_imported
from memvault.core.notes.enforce import has_stray_part, is_marked, stray_parts
from memvault.core.notes.write import clean_tags
from memvault.core.projects import pages as project_pages
from memvault.core.projects.resolve import Folders, matching_projects, present_name
from memvault.core.workspace import Workspace
from memvault.errors import Unparsable
from memvault.model import Event, Session, ToolCall
from memvault.text import printable
from memvault.vault import layout
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import Placement, note_id_of, writer_of


class Placer:
    def __init__(self, workspace: Workspace, project: str, tags: str = "") -> None:
        self.folders = Folders(workspace)
        self._workspace = workspace
        self._project = project
        self._tags = tags

    def admitted(self, session: Session) -> Session | None:
        """The session as the vault may have it, with only the events that belong there."""
        if not self._is_wanted(session):
            return None
        kept = replace(session)
        own = self._cut_offs.sequel(session.host, session.session_id)
        parent = self._cut_offs.sequel(session.host, session.parent_session_id)
        kept.events = events = self._events(session, kept, own if own.after else parent)
        if not own.after and not parent.after:
            return kept
        kept.session_id, kept.parent_session_id = own.session_id, parent.session_id
        if not self._is_wanted(kept) or (first := next(events, None)) is None:
            return None
        kept.events = chain([first], events)
        return kept

    def admits(self, event: Event) -> bool:
        """A session that wanders into an excluded folder, or opens a file there, leaves that part out."""
        if not self._workspace.config.exclude:
            return True
        paths = (event.path, *event.other_paths) if isinstance(event, ToolCall) else ()
        places = (posixpath.normpath(posixpath.join(event.cwd, os.path.expanduser(path))) for path in paths if path)
        return not any(map(self.folders.is_excluded, (event.cwd, *places)))

    def _events(self, session: Session, kept: Session, sequel: after_prune.Sequel) -> Iterator[Event]:
        has_wandered = False  # from then on the branch may be that of an excluded repository

        def follow() -> None:
            kept.titles, kept.model = session.titles, session.model
            kept.branch = kept.branch if has_wandered else session.branch

        for event in session.events:
            is_admitted = self.admits(event)
            has_wandered = has_wandered or not is_admitted
            follow()
            if is_admitted and sequel.has(event):
                yield event
        follow()

    def _is_wanted(self, session: Session) -> bool:
        workspace = self._workspace
        line = hook_metadata.ancestors(workspace, session) | {session.session_id: session.cwd}
        for name in line:
            note_id = note_id_of(session.host, name)
            is_forgotten = is_marked(workspace, note_id) and note_id not in self._cut_offs
            is_excluded = (workspace.root / layout.marker_path(note_id, layout.EXCLUDED)).exists()
            if is_forgotten or is_excluded or opt_out.has(str(workspace.home), name):
                return False
        if any(map(self.folders.is_excluded, (*line.values(), session.parent_cwd))):
            return False
        if not (only := workspace.config.only_projects):
            return True
        project = self.project_of(session)
        return any(matching_projects(listed, {project, present_name(workspace, project)}) for listed in only)

    @cached_property
    def _cut_offs(self) -> after_prune.CutOffs:
        return after_prune.CutOffs(self._workspace)

    def project_of(self, session: Session) -> str:
        """A session keeps the project that it was first given, and a subagent has its parent's."""
        main = session.parent_session_id or session.session_id
        for name in (session.session_id, main):
            query = "SELECT stated_project FROM notes WHERE id = ? AND project != '' ORDER BY updated, part"
            for (stated,) in self._workspace.catalog.rows(query, note_id_of(session.host, name)):
                return str(stated)
        project = self._project or hook_metadata.recall(self._workspace, main).get("project")
        return self._workspace.redactor.redact(
            printable(project or self.folders.checkout(session.parent_cwd or session.cwd).project)
        )

    def place(self, session: Session) -> Placement:
        workspace = self._workspace
        note_id = note_id_of(session.host, session.session_id)
        parts = workspace.catalog.parts(note_id)
        writers = set(captured_keys.paths_of(workspace.root, note_id))
        if writers - set(map(writer_of, parts)) or not all((workspace.root / path).exists() for path in parts.values()):
            workspace.catalog.refresh()  # a pull, a rename or another scan came since ours began
            parts = workspace.catalog.parts(note_id)
        if parts and replace_imported.meet(workspace, session):
            parts = workspace.catalog.parts(note_id)
        hinted = hook_metadata.recall(workspace, session.parent_session_id or session.session_id)
        project = self.project_of(session)
        return Placement(
            workspace.machine_id,
            workspace.machine_name,
            project,
            parts,
            relative=lambda path: self._relative(session, path),
            links=lambda first_key: project_pages.link(workspace, project) | self._links(session, note_id, first_key),
            has_stray_part=bool(writers) and not parts and has_stray_part(workspace, note_id, stray_parts(workspace)),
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
