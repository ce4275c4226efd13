"""A session that was pruned for its age may be resumed. What it adds then is a session of its own."""

import re
from collections.abc import Sequence

from memvault.core.markers import marker_names
from memvault.core.workspace import Workspace
from memvault.model import Note
from memvault.vault import layout
from memvault.vault.session_writer import note_id_of

_CUT_OFF = re.compile(r"([0-9a-f]{12})-(\d{1,12})\.txt")
_SEQUEL = re.compile(r"/after-\d+$")


def mark(workspace: Workspace, notes: Sequence[Note]) -> None:
    """Use under the write lock. The time is in the name, so that two machines never clash."""
    for note_id in {note.id for note in notes if note.kind == "session" and not note.is_subagent}:
        ended = max((part.updated for part in workspace.catalog.notes("id = ?", note_id)), default=None)
        if ended and _CUT_OFF.fullmatch(name := f"{note_id}-{int(ended.timestamp())}.txt"):
            path = f"{layout.FORGOTTEN}/{name}"
            workspace.store.replace(path, workspace.store.read(path), f"{note_id}\n".encode())


def cut_offs(workspace: Workspace) -> dict[str, int]:
    """When each pruned session had ended, by its note's id."""
    matches = filter(None, map(_CUT_OFF.fullmatch, marker_names(workspace)))
    return dict(sorted((match[1], int(match[2])) for match in matches))


def sequel(known: dict[str, int], host: str, session_id: str) -> tuple[str, int]:
    """The id that a session goes on under, and the time after which it does. 0 if it was never pruned."""
    name, cut_off = session_id, 0
    while (later := known.get(note_id_of(host, name), 0)) > cut_off:
        name, cut_off = f"{session_id}/after-{later}", later
    return name, cut_off


def original(session_id: str) -> str:
    """As its host knows it."""
    return _SEQUEL.sub("", session_id)
