"""Finds the session that a fork branched off, and a session's forks."""

from typing import NamedTuple

from memvault.core.workspace import Workspace
from memvault.files import read_if_present
from memvault.index.catalog.marks import note_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.text import one_line, printable
from memvault.vault.notes import frontmatter
from memvault.vault.sessions.writer import note_id_of


class ForkOrigin(NamedTuple):
    session_id: str  # the host's
    note: Note | None  # None if it isn't in the vault

    @property
    def line(self) -> str:
        if self.note:
            return f"Forked from {self.note.id}, which has the earlier turns: {self.note.title}"
        return f"Forked from session {self.session_id}, which isn't in the vault. If you have its transcript, scan it."


def origin_of(workspace: Workspace, note: Note) -> ForkOrigin | None:
    """Return the origin that a session's note names, if it names one."""
    if note.kind != "session" or not (session_id := _properties(workspace, note).text("forked_from")):
        return None
    found = workspace.catalog.find(NoteQuery(id=note_id_of(note.host, session_id)), use=Use.OPEN)
    return ForkOrigin(one_line(printable(session_id), 100), found[0] if found else None)


def forks_of(workspace: Workspace, session: Note) -> list[Note]:
    """Return the files of the sessions that name this one as their origin."""
    query = NoteQuery(origin_keys=[note_key(session.id)], is_session=True, has_parent=False)
    others = (note for note in workspace.catalog.find(query, use=Use.OPEN) if note.id != session.id)
    return [note for note in others if _properties(workspace, note).text("forked_from") == session.session_id]


def _properties(workspace: Workspace, note: Note) -> frontmatter.Document:
    return frontmatter.parse_bytes(read_if_present(workspace.catalog.file_at(note.path)))
