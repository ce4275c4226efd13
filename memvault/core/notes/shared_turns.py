"""Finds the captured sessions that have the same turns as another: its forks, or its origin."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from memvault.core.notes.resumed_chain import continuations
from memvault.core.workspace import Workspace
from memvault.index.catalog.marks import private_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.vault.sessions.captured_keys import Ledger


def forks_of(workspace: Workspace, sessions: Sequence[Note]) -> list[Note]:
    """Return the other captured sessions that share turns with these."""
    catalog, forks = workspace.catalog, dict[str, Note]()
    for session in sessions:
        keys = Ledger.load(workspace.root, session.id).turn_of.keys()
        forks |= {
            other.id: other for other in sessions_with(workspace, session.created, keys) if other.id != session.id
        }
        stated = NoteQuery(origin_keys=[private_key(session.session_id)], is_session=True, has_parent=False)
        apart = {session.id, *(copy.id for copy, _ in continuations(workspace, session))}  # a copy repeats no turn
        forks |= {other.id: other for other in catalog.find(stated, use=Use.OPEN) if other.id not in apart}
    return list(forks.values())


def sessions_with(workspace: Workspace, started: datetime, keys: Iterable[str]) -> list[Note]:
    """Return the captured sessions that began at a time and have any of these events."""
    notes = workspace.catalog.find(NoteQuery(created=started, is_session=True), use=Use.OPEN)
    wanted = set(keys)
    return list(
        {note.id: note for note in notes if wanted & Ledger.load(workspace.root, note.id).turn_of.keys()}.values()
    )
