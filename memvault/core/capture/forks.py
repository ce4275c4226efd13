"""Recognises a session that has copied the first turns of a forgotten or excluded one.

Claude Code doesn't always say that a session is a fork. But a fork's copies keep their keys and times.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.model import Reading, Session
from memvault.transcripts import Reader
from memvault.vault.markers import History, Markers, private_id
from memvault.vault.sessions.writer import note_id_of


class RefusedSessions:
    """The events of the sessions that must stay out, from the vault's markers and from transcripts on this machine."""

    def __init__(
        self, markers: Callable[[], Markers], files: Mapping[Path, Reader], is_refused: Callable[[Path, Reader], bool]
    ) -> None:
        """`is_refused` judges a transcript by its path, so that few have to be opened."""
        self._markers = markers
        self._files = files
        self._is_refused = is_refused
        self._looked_at: set[Path] = set()
        self._by_start: dict[datetime, list[tuple[Path, Reader]]] = {}

    def starting_like(self, session: Session, path: Path, reader: Reader) -> list[tuple[History, Session | None]]:
        """Return the other refused sessions that began at the same moment, each with its header if that is at hand."""
        self._look_around(path, reader)
        stored = self._markers().histories(int(session.started.timestamp()))
        found: list[tuple[History, Session | None]] = [(history, None) for history in stored]
        for other_path, other_reader in self._by_start.get(session.started, ()):
            with suppress(MemvaultError, OSError, StopIteration):
                sessions = other_reader.read(other_path, Reading())
                other = next(sessions)
                keys = {event.key for event in other.events}
                note_id = note_id_of(other.host, other.session_id)
                found.append((History(note_id, private_id(other.session_id), keys), other))
        own_id = note_id_of(session.host, session.session_id)
        return [(history, other) for history, other in found if history.note_id != own_id]

    def _look_around(self, path: Path, reader: Reader) -> None:
        """Note when the refused transcripts began: those of this scan, and those beside this one."""
        if path.parent in self._looked_at:
            return
        files = dict.fromkeys(path.parent.glob(f"*{path.suffix}"), reader) | dict(
            {} if self._looked_at else self._files
        )
        self._looked_at.add(path.parent)
        for other_path, other_reader in files.items():
            if other_path not in self._looked_at and self._is_refused(other_path, other_reader):
                with suppress(MemvaultError, OSError, StopIteration):
                    started = next(other_reader.read(other_path, Reading())).started
                    self._by_start.setdefault(started, []).append((other_path, other_reader))
        self._looked_at.update(files)
