"""Lifts a note's privacy. Nothing else in memvault does: see `kept_private` in `notes.write`."""

from memvault.core.capture.running_session import running_session
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.read import resolve
from memvault.core.notes.write import Meta, require_in_history
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError
from memvault.files import Editable
from memvault.model import Note
from memvault.policy import CONFIDENTIAL, INLINE_PRIVATE_TAG, is_private_tag
from memvault.vault import markers
from memvault.vault.notes import frontmatter
from memvault.vault.sessions.private_tags import without_private_tags


@retry_on_damaged_index
def make_not_private(workspace: Workspace, ref: str) -> tuple[Note, bool]:
    """Take the `private` tag off a note. Return the note, and whether its origins still keep it from teams."""
    if running_session(workspace):
        raise MemvaultError("only a person may lift a note's privacy", "Run this in a terminal of your own.")
    with workspace.store.writing():
        note = resolve(workspace, ref)
        paths = workspace.catalog.parts(note.id).values() if note.kind == "session" else [note.path]
        for path in paths:
            _untag(workspace, resolve(workspace, path))
        if note.kind == "session":
            workspace.store.delete(markers.path_of(markers.private_id(note.session_id)))
        commit_if_possible(workspace, "Edit")
        note = resolve(workspace, note.path)
    return note, bool(workspace.catalog.marks().of(note) & CONFIDENTIAL)


def _untag(workspace: Workspace, note: Note) -> None:
    """Remove the tag from one file. In its text only the `#` goes, so no word is lost."""
    old = workspace.store.read(note.path) or b""
    document = frontmatter.parse(Editable(old).text)
    changes: Meta = {}
    if any(map(is_private_tag, document.tags())):
        changes["tags"] = [tag for tag in document.tags() if not is_private_tag(tag)] or None
    if INLINE_PRIVATE_TAG.search(title := document.text("title")):
        changes["title"] = INLINE_PRIVATE_TAG.sub("", title)
    body = without_private_tags(document.body) if note.kind == "session" else INLINE_PRIVATE_TAG.sub("", document.body)
    if body != document.body:
        require_in_history(workspace, note, old)
    workspace.store.revise(note.path, old, changes, body=body if body != document.body else None)
