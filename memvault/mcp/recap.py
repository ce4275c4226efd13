"""Answers a `search` that has dates and no query, with a recap and the other notes of those days."""

from memvault.core.memory.states import notes_in_state
from memvault.core.notes.filters import Filters
from memvault.core.views import recap_format
from memvault.core.views.recap import recap
from memvault.core.workspace import Workspace
from memvault.mcp import replies

_FOR_EACH = 400  # characters, so that `limit` widens the reply
_LEAST = 2000


def recap_reply(workspace: Workspace, filters: Filters, limit: int) -> str:
    notes = notes_in_state(workspace, filters)
    found = recap(workspace, filters)
    budget = min(max(limit * _FOR_EACH, _LEAST), replies.PAGE)
    # With no `since`, a recap covers only a week. If that is empty, earlier sessions are listed.
    others = [note for note in notes if note.kind != "session" or not (found.entries or filters.since)]
    listed = replies.listing(others, max(limit // 2, 1) if found.entries else limit).removeprefix(replies.RECORD)
    listed = listed if others else ""
    return f"{replies.RECORD}\n{recap_format.as_brief(found, limit, budget - len(listed))}{listed}"
