"""A session that was pruned for its age may be resumed. What it adds then is a session of its own: a sequel."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from memvault.core.capture import hook_metadata
from memvault.core.notes.enforce import marker_names
from memvault.core.projects.resolve import stated_by
from memvault.core.workspace import Workspace
from memvault.files import decode
from memvault.model import SEQUEL, Event, Note
from memvault.text import digest
from memvault.vault import layout
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import note_id_of

_CUT_OFF = re.compile(r"([0-9a-f]{12})-(\d{1,12})-[0-9a-f]+\.txt")


@dataclass
class Sequel:
    session_id: str
    after: int = 0  # 0 if the session was never pruned
    old_keys: set[str] = field(default_factory=set)

    def has(self, event: Event) -> bool:
        """Some hosts don't time their events."""
        is_later = int(event.at.timestamp()) > self.after if event.at else bool(self.old_keys)
        return not self.after or (is_later and event.key not in self.old_keys)


def mark(workspace: Workspace, notes: Sequence[Note]) -> None:
    """Use under the write lock. A file's name comes from its content, so two machines never clash."""
    for note in {note.id: note for note in notes if note.kind == "session"}.values():
        ended = max([note.updated, *(part.updated for part in workspace.catalog.notes("id = ?", note.id))])
        keys = "".join(f"{key}\n" for key in sorted(Ledger.load(workspace.root, note.id).turn_of))
        if _CUT_OFF.fullmatch(name := f"{note.id}-{int(ended.timestamp())}-{digest(keys, length=6)}.txt"):
            path = f"{layout.FORGOTTEN}/{name}"
            workspace.store.replace(path, workspace.store.read(path), keys.encode())
        placed = {"project": stated_by(workspace, note), "tags": " ".join(note.tags)}
        hook_metadata.take_in(workspace, {"session_id": note.session_id, **placed})


class CutOffs:
    """Where each pruned session had ended, by its note's id."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        matches = filter(None, map(_CUT_OFF.fullmatch, marker_names(workspace)))
        self._last = {match[1]: match for match in sorted(matches, key=lambda match: int(match[2]))}

    def __contains__(self, note_id: str) -> bool:
        return note_id in self._last

    def sequel(self, host: str, session_id: str) -> Sequel:
        sequel = Sequel(session_id)
        while match := self._last.get(note_id_of(host, sequel.session_id)):
            sequel.after = max(int(match[2]), sequel.after + 1)
            sequel.session_id = f"{session_id}{SEQUEL}{sequel.after}"
            sequel.old_keys.update(decode(self._workspace.store.read(f"{layout.FORGOTTEN}/{match[0]}") or b"").split())
        return sequel
