"""Follows the links between a session and the copies in which it was resumed."""

from memvault.core.workspace import Workspace
from memvault.events import Resumed
from memvault.files import decode, read_if_present
from memvault.index.catalog.marks import note_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.text import one_line, printable
from memvault.vault.notes import frontmatter


def documents(workspace: Workspace, session: Note) -> list[frontmatter.Document]:
    """Return each of a session's files, parsed, in the order in which they ended."""
    files = workspace.catalog.find(NoteQuery(id=session.id, is_session=True), use=Use.OPEN)
    paths = (workspace.catalog.file_at(file.path) for file in sorted(files, key=lambda file: file.updated))
    return [frontmatter.parse(printable(decode(read_if_present(path) or b""))) for path in paths]


def resumed_from(workspace: Workspace, session: Note) -> Resumed | None:
    """Return the session and turn that this session goes on from, or None if it wasn't resumed from one."""
    for document in documents(workspace, session):
        if note_id := document.text("resumed_from"):
            turn = document.text("resumed_after")
            return Resumed(note_id, int(turn) if turn.isdecimal() else 10**9, document.text("resumed_hash"))
    return None


def continuations(workspace: Workspace, session: Note) -> list[tuple[Note, int]]:
    """Return the copies that resume a session, each with the turn after which it does. The latest is last."""
    query = NoteQuery(origin_keys=[note_key(session.id)], is_session=True, has_parent=False)
    files = sorted(workspace.catalog.find(query, use=Use.OPEN), key=lambda note: note.updated)
    others = {note.id: note for note in files if note.id != session.id}
    links = ((note, resumed_from(workspace, note)) for note in sorted(others.values(), key=lambda note: note.updated))
    return [(note, resumed.turn) for note, resumed in links if resumed and resumed.note_id == session.id]


def links_in_words(workspace: Workspace, session: Note) -> list[str]:
    """Return a line for the session that this one resumes, and one for each copy that resumes this one."""
    lines = []
    if resumed := resumed_from(workspace, session):
        origins = workspace.catalog.find(NoteQuery(id=resumed.note_id), use=Use.OPEN)
        where = "has the earlier turns" if origins else "isn't in the vault"
        lines.append(f"Resumed from {one_line(resumed.note_id, 40)}, which {where}")
    return lines + [f"Continued after turn {turn} in {note.id}" for note, turn in continuations(workspace, session)]
