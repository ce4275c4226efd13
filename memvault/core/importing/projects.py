"""Decides which project a foreign record is filed under, and asks whether it may come in."""

import hashlib
import os
from functools import cache

from memvault.core.capture.admission import Admission
from memvault.core.capture.running_session import calling_folder
from memvault.core.importing.records import EXCLUDED, FORGOTTEN, Home
from memvault.core.projects.excluded import is_listed
from memvault.core.projects.resolve import current_project, name_to_state
from memvault.core.workspace import Workspace
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Mark, Use, refusal
from memvault.text import one_line, printable
from memvault.transcripts.claude_code.reader import HOST
from memvault.vault.git.checkout import checkout_at, folder_name
from memvault.vault.sessions.writer import note_id_of

GLOBAL = "global"


class Homes:
    """Make it from a fresh catalog. `chosen` is the project that the user named, for every record."""

    def __init__(self, workspace: Workspace, chosen: str, homes: list[Home]) -> None:
        self._workspace = workspace
        self._chosen = chosen
        self.admission = Admission(workspace)
        self._aliases = workspace.catalog.project_aliases()
        # What one record's folder tells about a name holds for the records that have the name alone.
        self._by_name = {
            home.name: project
            for home in dict.fromkeys(homes)
            if folder_name(home.folder) == home.name and (project := self._checked_out(home))
        }
        self.project = cache(self._project)

    def objection(self, home: Home) -> str:
        """Return the reason that nothing from this home may come in, or an empty string."""
        is_here = not (home.folder or home.name or home.is_global or self._chosen)  # it gets the current project
        project = self.project(home)
        marks = self.admission.place_marks(calling_folder() if is_here else home.folder, project, home.name)
        return self.reason(marks, project)

    def reason(self, marks: Mark, project: str = "") -> str:
        """Return in words why these marks keep a record out, or an empty string."""
        if not refusal(marks, Use.CAPTURE):
            return ""
        if Mark.FORGOTTEN in marks:
            return FORGOTTEN
        return (
            EXCLUDED if not project or is_listed(self._workspace, project) else "its project is not in `only_projects`"
        )

    def present(self, project: str) -> str:
        """A note states the name that it came with, and is listed under this one."""
        return self._aliases.get(project, project)

    def project_with(self, session_id: str, home: Home) -> str:
        """What was said about a session goes with that session."""
        notes = self._workspace.catalog.find(NoteQuery(id=note_id_of(HOST, session_id)), use=Use.OPEN)
        return notes[0].stated_project if notes else self.project(home)

    def session_objection(self, session_id: str, host: str = HOST) -> str:
        """Return the reason that a session may not come in, or an empty string."""
        return self.reason(self.admission.session_marks(host, session_id))

    def _project(self, home: Home) -> str:
        if self._chosen.lower() == GLOBAL or (home.is_global and not self._chosen):
            return ""
        found = "" if self._chosen else self._checked_out(home) or self._by_name.get(home.name)
        name = found or self._chosen or home.name or current_project()
        return name_to_state(self._workspace, one_line(self._workspace.redactor.redact(printable(name)), 200))

    def _checked_out(self, home: Home) -> str:
        """The project of the record's repository, if that is on this machine."""
        if home.root_hash and (here := checkout_at(os.getcwd())):
            return here.project if hashlib.sha256(os.fsencode(here.top)).hexdigest()[:8] == home.root_hash else ""
        if not home.folder:
            return ""
        checkout = self.admission.folders.checkout(home.folder)
        return checkout.project if os.path.exists(f"{checkout.main}/.git") else ""
