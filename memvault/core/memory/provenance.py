"""Records which session new text comes from, so that it is as private as that session."""

import os

from memvault.core.capture import hook_metadata, opt_out
from memvault.core.notes.write import Meta, clean_tags, extended
from memvault.core.workspace import Workspace
from memvault.index.catalog.origins import origins_in_session
from memvault.model import Note
from memvault.policy import PRIVATE_TAG, Mark, Use, is_private_tag, refusal
from memvault.vault.notes.authorship import Author


def tags_from(workspace: Workspace, *session_ids: str) -> list[str]:
    """Return the tags for a note that is saved in these sessions.

    Only this machine knows that capture is off in a session, or which tags it was started with. The note has to
    say that it is private, or another machine would share it.
    """
    tags = clean_tags(workspace, os.environ.get("MEMVAULT_TAGS", "").split())
    is_private = opt_out.is_switched_off()
    for session_id in filter(None, session_ids):
        main = session_id.partition("/")[0]
        started_with = clean_tags(workspace, hook_metadata.recall(workspace, main).get("tags", "").split())
        is_private |= opt_out.has(str(workspace.home), main) or any(map(is_private_tag, started_with))
    return [*tags, PRIVATE_TAG] if is_private and not any(map(is_private_tag, tags)) else tags


def author_in(session_id: str | None, claimed: Author) -> Author:
    """Return who wrote a text. A command that runs inside an agent's session is the agent's."""
    return Author.AGENT if session_id and claimed is Author.CALLER else claimed


def marks_from(workspace: Workspace, kind: str, session_id: str) -> Mark:
    """Return the marks that a note of this kind inherits if it is saved in a session."""
    if not session_id:
        return Mark.NONE
    return workspace.catalog.marks().inherited(Mark.NONE, origins_in_session(kind, session_id))


def is_confidential(workspace: Workspace, *session_ids: str) -> bool:
    """Return True if what is saved in these sessions is kept from teams, or may turn out to be."""
    is_tagged = any(map(is_private_tag, tags_from(workspace, *session_ids)))
    marks = [marks_from(workspace, "note", each) | _doubt_about(workspace, each) for each in session_ids]
    return is_tagged or any(refusal(each, Use.SHARE) for each in marks)


def _doubt_about(workspace: Workspace, session_id: str) -> Mark:
    """Return the mark of a session that isn't in the vault yet. With no team, nothing depends on it."""
    if not session_id or not any(source.is_team for source in workspace.sources.load().values()):
        return Mark.NONE
    keys = [key for _, key in origins_in_session("note", session_id)]
    return Mark.NONE if workspace.catalog.marks().is_known(keys) else Mark.DOUBTFUL


def added_from(workspace: Workspace, note: Note, *session_ids: str) -> Meta:
    """Return the change which records that a note has gained text from these sessions."""
    others = [each for each in session_ids if each and each != note.session_id]
    return extended(workspace, note, "also_from", others) if note.kind != "entity" else {}
