"""Finds the opening context to show a new user after their first import."""

from collections import Counter

from memvault.core.context.build import fresh
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use


@retry_on_damaged_index
def busiest_brief(workspace: Workspace) -> tuple[str, str] | None:
    """Return the project with the most sessions and what its next session is told, or None if there is no session."""
    workspace.catalog.refresh()
    notes = workspace.catalog.find(NoteQuery(is_session=True, has_parent=False), use=Use.INJECT)
    sessions = Counter(project for project, _ in {(note.project, note.id) for note in notes} if project)
    busiest = max(sorted(sessions), key=sessions.__getitem__, default="")
    return (busiest, fresh(workspace, busiest).text) if busiest else None
