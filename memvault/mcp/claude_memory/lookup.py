"""Finds notes by the names that claude-memory gave them."""

from contextlib import suppress

from memvault.core.notes.filters import Filters
from memvault.core.notes.read import list_notes, resolve
from memvault.core.projects.resolve import full_project
from memvault.core.workspace import Workspace
from memvault.errors import NotFound
from memvault.model import Note
from memvault.policy import Use


def note_at(workspace: Workspace, filepath: str) -> Note:
    """Return the note named by anything that `show` takes, or by the path that it had in claude-memory."""
    try:
        return resolve(workspace, filepath)
    except NotFound:
        found = None
        match filepath.removesuffix(".md").split("/"):
            case ["sessions", _, _, session_id]:
                with suppress(NotFound):
                    found = resolve(workspace, session_id)
            case ["summaries", _, "digests", session_id]:
                summaries = list_notes(workspace, Filters(kind="summary"), use=Use.OPEN)
                found = next((note for note in summaries if note.session_id == session_id), None)
            case ["summaries", project, topic]:
                found = insight_on(workspace, project, topic)
        if found is None:
            raise
        return found


def insight_on(workspace: Workspace, project: str, topic: str) -> Note | None:
    insights = list_notes(workspace, Filters(kind="insight"), use=Use.FIND)
    wanted = full_project(workspace, project), topic.strip().casefold()
    return next(
        (note for note in insights if (note.project, note.title.casefold()) == wanted and not note.source), None
    )
