"""Captures what is added to a pruned session as a session of its own, called a sequel."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memvault.core.capture import hook_metadata
from memvault.core.workspace import Workspace
from memvault.events import Event
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import SEQUEL, Note
from memvault.policy import Use
from memvault.vault.markers import Markers, cut_off_file
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import note_id_of


@dataclass
class Sequel:
    session_id: str
    after: int = 0  # the Unix time at which the pruned part ended, or 0 if the session was never pruned
    old_keys: set[str] = field(default_factory=set)

    def has(self, event: Event) -> bool:
        """Return True if an event came after the pruned part. Keys decide for hosts that don't time their events."""
        is_later = int(event.at.timestamp()) > self.after if event.at else bool(self.old_keys)
        return not self.after or (is_later and event.key not in self.old_keys)


def record_ends(workspace: Workspace, notes: Sequence[Note]) -> None:
    """Write a cut-off for each note that is about to be pruned. Use under the write lock."""
    for note in {note.id: note for note in notes if not note.is_page}.values():
        parts = workspace.catalog.find(NoteQuery(id=note.id), use=Use.OPEN)
        ended = max(part.updated for part in (note, *parts))
        if file := cut_off_file(note.id, int(ended.timestamp()), list(Ledger.load(workspace.root, note.id).turn_of)):
            path, data = file
            workspace.store.replace(path, workspace.store.read(path), data)
        if note.kind != "session":
            continue
        # The sequel is filed and tagged as the session was.
        hook_metadata.remember(
            workspace, note.session_id, {"project": note.stated_project, "tags": " ".join(note.tags)}
        )


def sequel_of(markers: Markers, host: str, session_id: str) -> Sequel:
    """Return the part of a session that comes after all that was pruned. A sequel may have been pruned too."""
    sequel = Sequel(session_id)
    while cut_off := markers.cut_offs.get(note_id_of(host, sequel.session_id)):
        # If another machine added turns meanwhile, the note and its ledger have outlived the pruning.
        sequel.old_keys.update(Ledger.load(markers.root, note_id_of(host, sequel.session_id)).turn_of)
        sequel.after = max(cut_off.ended, sequel.after + 1)
        sequel.session_id = f"{session_id}{SEQUEL}{sequel.after}"
        sequel.old_keys.update(markers.words_in(cut_off.path))
    return sequel
