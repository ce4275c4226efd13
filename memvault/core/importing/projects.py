"""Decides which project a foreign record is filed under, and whether the user keeps it out of the vault."""

import glob
import hashlib
import os
from functools import cache
from pathlib import Path

from memvault.core.capture import opt_out
from memvault.core.importing.records import EXCLUDED, FORGOTTEN, Home
from memvault.core.notes.enforce import is_marked, was_deleted
from memvault.core.projects.resolve import Folders, current_project, matching_projects, name_to_state, stated_by
from memvault.core.workspace import Workspace
from memvault.system.paths import absolute
from memvault.text import one_line, printable
from memvault.transcripts.claude_code.reader import HOST
from memvault.vault import layout
from memvault.vault.git.checkout import checkout_at, folder_name
from memvault.vault.sessions.writer import note_id_of

GLOBAL = "global"


class Homes:
    """Make it from a fresh catalog. `chosen` is the project that the user named, for every record."""

    def __init__(self, workspace: Workspace, chosen: str, homes: list[Home]) -> None:
        self._workspace = workspace
        self._chosen = chosen
        self._folders = Folders(workspace)
        self._aliases = workspace.catalog.project_aliases()
        # What one record's folder tells about a name holds for the records that have the name alone.
        self._by_name = {
            home.name: project
            for home in dict.fromkeys(homes)
            if folder_name(home.folder) == home.name and (project := self._checked_out(home))
        }
        self._excluded = {name for folder in workspace.config.exclude for name in self._names_in(absolute(folder))}
        self.project = cache(self._project)

    def objection(self, home: Home) -> str:
        """Why nothing from this home may come in, if so."""
        if (
            self._folders.is_excluded(home.folder)
            if home.folder
            else folder_name(home.name).casefold() in self._excluded
        ):
            return EXCLUDED
        only, project = self._workspace.config.only_projects, self.project(home)
        if only and project and not any(matching_projects(listed, {project, self.present(project)}) for listed in only):
            return "its project is not in `only_projects`"
        return ""

    def present(self, project: str) -> str:
        """A note states the name that it came with, and is listed under this one."""
        return self._aliases.get(project, project)

    def project_with(self, session_id: str, home: Home) -> str:
        """What was said about a session goes with that session."""
        notes = self._workspace.catalog.notes("id = ?", note_id_of(HOST, session_id))
        return stated_by(self._workspace, notes[0]) if notes else self.project(home)

    def session_objection(self, session_id: str, note_id: str = "") -> str:
        workspace, note_id = self._workspace, note_id or note_id_of(HOST, session_id)
        if was_deleted(workspace, note_id) or is_marked(workspace, note_id):
            return FORGOTTEN
        is_excluded = (workspace.root / layout.marker_path(note_id, layout.EXCLUDED)).exists()
        return EXCLUDED if is_excluded or opt_out.has(str(workspace.home), session_id) else ""

    def _project(self, home: Home) -> str:
        if self._chosen.lower() == GLOBAL or (home.is_global and not self._chosen):
            return ""
        found = "" if self._chosen else self._checked_out(home) or self._by_name.get(home.name)
        name = found or self._chosen or home.name or current_project()
        return name_to_state(self._workspace, one_line(self._workspace.redactor.redact(printable(name)), 200))

    def _names_in(self, folder: str) -> set[str]:
        """What a record with no folder may call an excluded folder, or a repository in it."""
        tops = [folder, *(os.path.dirname(each) for each in glob.glob(f"{glob.escape(folder)}/*/.git"))]
        projects = [found.project for top in tops if (found := checkout_at(top)) and found.top == top]
        return {
            folder_name(name).casefold() for name in [*tops, *projects, *self._folders.projects_under(Path(folder))]
        } - {""}

    def _checked_out(self, home: Home) -> str:
        """The project of the record's repository, if that is on this machine."""
        if home.root_hash and (here := checkout_at(os.getcwd())):
            return here.project if hashlib.sha256(os.fsencode(here.top)).hexdigest()[:8] == home.root_hash else ""
        if not home.folder:
            return ""
        checkout = self._folders.checkout(home.folder)
        return checkout.project if os.path.exists(f"{checkout.main}/.git") else ""
