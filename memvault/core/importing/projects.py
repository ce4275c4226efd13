"""Decides which project a foreign record goes to, and whether it may be imported."""

import hashlib
import os
from functools import cache

from memvault.core.capture.admission import Admission
from memvault.core.capture.running_session import calling_folder
from memvault.core.importing.records import ELSEWHERE, EXCLUDED, FORGOTTEN, ProjectHint
from memvault.core.projects.excluded import is_listed
from memvault.core.projects.resolve import GLOBAL, current_project, name_to_state
from memvault.core.workspace import Workspace
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Mark, Use, refusal
from memvault.system.named_vaults import DEFAULT
from memvault.text import one_line, printable
from memvault.transcripts.claude_code.reader import HOST
from memvault.vault.git.checkout import checkout_at, folder_name
from memvault.vault.sessions.writer import note_id_of


class ProjectChooser:
    """Turns records' project hints into projects. Refresh the catalog before creating one.

    `chosen` is the project that the user named, if any. It overrides every hint. With `takes_unrouted`, a named vault
    also takes the records that no route claims. `takes_global` says whether this vault gets those of no project.
    """

    def __init__(
        self,
        workspace: Workspace,
        chosen: str,
        hints: list[ProjectHint],
        takes_unrouted: bool = False,
        takes_global: bool = True,
    ) -> None:
        self._takes_global = takes_global
        self._takes_unrouted = takes_unrouted
        self._workspace = workspace
        self._chosen = chosen
        self.admission = Admission(workspace)
        self._aliases = workspace.catalog.project_aliases()
        # A record with both a name and a folder also settles the project of records with only that name.
        self._by_name = {
            hint.name: project
            for hint in dict.fromkeys(hints)
            if folder_name(hint.folder) == hint.name and (project := self._checked_out(hint))
        }
        self.project = cache(self._project)

    def objection(self, hint: ProjectHint) -> str:
        """Return the reason that no record with this hint may be imported, or an empty string."""
        is_here = not (hint.folder or hint.name or hint.is_global or self._chosen)  # it gets the current project
        project = self.project(hint)
        marks = self.admission.place_marks(calling_folder() if is_here else hint.folder, project, hint.name)
        if self._takes_unrouted and self.admission.vaults_of(hint.folder, project) == {DEFAULT}:
            marks &= ~Mark.ELSEWHERE
        if not project and not hint.folder:
            marks = marks & ~Mark.ELSEWHERE if self._takes_global else marks | Mark.ELSEWHERE
        return self.reason(marks, project)

    def reason(self, marks: Mark, project: str = "") -> str:
        """Return in words why these marks keep a record out, or an empty string."""
        if not refusal(marks, Use.CAPTURE):
            return ""
        if Mark.FORGOTTEN in marks:
            return FORGOTTEN
        if Mark.ELSEWHERE in marks and Mark.EXCLUDED not in marks:
            return ELSEWHERE
        if not project or is_listed(self._workspace, project):
            return EXCLUDED
        return "its project is not in `only_projects`"

    def present(self, project: str) -> str:
        """Return a project's current name. A note keeps the name that it came with, but is listed under this."""
        return self._aliases.get(project, project)

    def project_with(self, session_id: str, hint: ProjectHint) -> str:
        """Return the session's project if the vault has that session, else the hint's project."""
        notes = self._workspace.catalog.find(NoteQuery(id=note_id_of(HOST, session_id)), use=Use.OPEN)
        return notes[0].stated_project if notes else self.project(hint)

    def session_objection(self, session_id: str) -> str:
        """Return the reason that a session may not come in, or an empty string."""
        return self.reason(self.admission.session_marks(HOST, session_id))

    def _project(self, hint: ProjectHint) -> str:
        if self._chosen.lower() == GLOBAL or (hint.is_global and not self._chosen):
            return ""
        name = self._chosen or self._checked_out(hint) or self._by_name.get(hint.name) or hint.name or current_project()
        return name_to_state(self._workspace, one_line(self._workspace.redactor.redact(printable(name)), 200))

    def _checked_out(self, hint: ProjectHint) -> str:
        """Return the project of the record's repository if that is on this machine, else an empty string."""
        if hint.root_hash and (here := checkout_at(os.getcwd())):
            return here.project if hashlib.sha256(os.fsencode(here.top)).hexdigest()[:8] == hint.root_hash else ""
        if not hint.folder:
            return ""
        checkout = self.admission.folders.checkout(hint.folder)
        return checkout.project if os.path.exists(f"{checkout.main}/.git") else ""
