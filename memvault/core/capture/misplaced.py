"""Finds the notes that a vault has although the routes give them to another."""

import json
from collections import Counter
from contextlib import suppress
from functools import cache, cached_property

from memvault.core.capture.admission import Admission, Transcript
from memvault.core.capture.scan import transcripts
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.events import Reading
from memvault.files import write_atomic
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import known_to_host
from memvault.policy import Use
from memvault.system.state import load_state
from memvault.text import digest
from memvault.vault.routes import MOVED, Routes


class Misplaced:
    """Says which other vaults claim this vault's notes. Use it with a fresh catalog."""

    def __init__(self, workspace: Workspace, routes: Routes | None = None, by_transcripts: bool = True) -> None:
        """Work out each session's vault from its transcript, since a note doesn't name its folder.

        Without `by_transcripts` no transcript is read, and the answers stored last time are used.
        """
        files = transcripts() if by_transcripts else {}
        admission = Admission(workspace, files=files, routes=routes)
        self._workspace = workspace
        self._of_project = cache(admission.destinations.of_project)
        self._sessions: dict[str, set[str]] = {}
        file = workspace.state / "misplaced.json"
        version = digest([route for route in admission.destinations.routes.all if route.kind != MOVED])
        if not by_transcripts:
            self._sessions = load_state(
                file, lambda stored: {key: set(names) for key, names in stored[version].items()}, {}
            )
        for path, reader in files.items():
            with suppress(MemvaultError, OSError):
                for session in reader.read(path, Reading()):
                    if (found := admission.routes_of(session, Transcript(path, reader))) is not None:
                        self._sessions[session.session_id] = {route.vault for route in found}
        if by_transcripts:
            routed = {key: sorted(names) for key, names in self._sessions.items() if names}
            write_atomic(file, json.dumps({version: routed}).encode())

    def vaults_of(self, project: str, session_id: str, is_session: bool) -> set[str]:
        """Return the other vaults that claim a note. A memory goes by its project, or else by its session."""
        by_session = self._sessions.get(known_to_host(session_id))
        claims = self._of_project(project)
        by_project = {route.vault for route in claims}
        if any(route.kind == MOVED for route in claims):
            by_session = None
        found = by_session if is_session and by_session is not None else by_project or by_session or set()
        if by_session is None and not found:
            found = self._by_sessions.get(project, set())
        return set() if found == {self._workspace.name} else found

    @cached_property
    def _by_sessions(self) -> dict[str, set[str]]:
        """Return the vaults of each project whose sessions are all claimed by their folders."""
        claims: dict[str, list[set[str]]] = {}
        for note in self._workspace.catalog.find(NoteQuery(is_session=True, has_parent=False), use=Use.OPEN):
            claims.setdefault(note.stated_project, []).append(self._sessions.get(known_to_host(note.session_id), set()))
        return {project: set[str]().union(*each) for project, each in claims.items() if all(each)}

    def projects(self) -> dict[str, dict[str, Counter[str]]]:
        """Return, for each vault, how many notes of each kind this one has of each of that vault's projects."""
        found: dict[str, dict[str, Counter[str]]] = {}
        notes = self._workspace.catalog.find(NoteQuery(is_own=True, is_page=False), use=Use.OPEN)
        for note in {note.id: note for note in notes if note.project and not note.is_subagent}.values():
            for name in self.vaults_of(note.project, note.session_id, note.kind == "session"):
                kind = "session" if note.kind == "session" else "other note"
                found.setdefault(name, {}).setdefault(note.project, Counter())[kind] += 1
        return found
