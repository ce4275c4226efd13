"""Finds the notes that a vault has although the routes give them to another."""

from collections import Counter
from contextlib import suppress
from functools import cache

from memvault.core.capture.admission import Admission, Transcript
from memvault.core.capture.scan import transcripts
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Reading, known_to_host
from memvault.policy import Use
from memvault.vault.routes import Routes


class Misplaced:
    """Use it with a fresh catalog."""

    def __init__(self, workspace: Workspace, routes: Routes | None = None, by_transcripts: bool = True) -> None:
        """A note doesn't name its folder. Without `by_transcripts`, which reads them all, only its project counts."""
        files = transcripts() if by_transcripts else {}
        admission = Admission(workspace, files=files, routes=routes)
        self._workspace = workspace
        self._of_project = cache(admission.destinations.of_project)
        self._sessions: dict[str, set[str]] = {}
        for path, reader in files.items():
            with suppress(MemvaultError, OSError):
                for session in reader.read(path, Reading()):
                    if (found := admission.routes_of(session, Transcript(path, reader))) is not None:
                        self._sessions[session.session_id] = {route.vault for route in found}

    def vaults_of(self, project: str, session_id: str, is_session: bool) -> set[str]:
        """Return the other vaults that claim a note. A memory goes by its project, or else by its session."""
        by_session = self._sessions.get(known_to_host(session_id))
        by_project = {route.vault for route in self._of_project(project)}
        found = by_session if is_session and by_session is not None else by_project or by_session or set()
        return set() if found == {self._workspace.name} else found

    def projects(self) -> dict[str, dict[str, Counter[str]]]:
        """Return, for each vault, how many notes of each kind this one has of each of that vault's projects."""
        found: dict[str, dict[str, Counter[str]]] = {}
        notes = self._workspace.catalog.find(NoteQuery(is_own=True, is_page=False), use=Use.OPEN)
        for note in {note.id: note for note in notes if note.project and not note.is_subagent}.values():
            for name in self.vaults_of(note.project, note.session_id, note.kind == "session"):
                kind = "session" if note.kind == "session" else "other note"
                found.setdefault(name, {}).setdefault(note.project, Counter())[kind] += 1
        return found
