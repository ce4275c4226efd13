"""Recognises a session that has copied the first turns of another: a captured, forgotten or excluded one.

Claude Code doesn't always say that a session is a fork. But a fork's copies keep their keys and times.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice, starmap
from pathlib import Path

from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.events import Reading, Session
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.transcripts import Reader
from memvault.vault.markers import History, Markers, private_id
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import note_id_of

_FIRST_KEYS = 50  # a fork begins with its origin's first event, or one that came in the same second

Refused = tuple[History, Session | None]  # with its header, if that is at hand


class RefusedSessions:
    """The events of the sessions that must stay out, from the vault's markers and from transcripts on this machine."""

    def __init__(
        self, markers: Callable[[], Markers], files: Mapping[Path, Reader], is_refused: Callable[[Path, Reader], bool]
    ) -> None:
        """Prepare to look through `files`. `is_refused` judges one by its path, so that few have to be opened."""
        self._markers = markers
        self._files = files
        self._is_refused = is_refused
        self._looked_at: set[Path] = set()
        self._by_start: dict[datetime, list[tuple[Path, Reader]]] = {}
        # The answer for each moment that several share, with what it rests on, so that each session is read once.
        self._by_key: dict[datetime, tuple[object, dict[str, list[Refused]]]] = {}

    def starting_like(self, session: Session, path: Path, reader: Reader) -> dict[str, list[Refused]]:
        """Return the refused sessions that began at the same moment as this one, under each of their events' keys."""
        self._look_around(path, reader)
        markers, files = self._markers(), self._by_start.get(session.started, [])
        basis, by_key = self._by_key.get(session.started, (None, {}))
        if basis != (markers, len(files)):
            found: list[Refused] = [(history, None) for history in markers.histories(int(session.started.timestamp()))]
            by_key = {}
            for each in (*found, *filter(None, starmap(_read, files))):
                for key in each[0].keys:
                    by_key.setdefault(key, []).append(each)
            if len(found) + len(files) > 1:
                self._by_key[session.started] = (markers, len(files)), by_key
        return by_key

    def _look_around(self, path: Path, reader: Reader) -> None:
        """Record the start time of each refused transcript in this scan or in this one's folder."""
        if path.parent in self._looked_at:
            return
        files = dict.fromkeys(path.parent.glob(f"*{path.suffix}"), reader) | dict(
            {} if self._looked_at else self._files
        )
        self._looked_at.add(path.parent)
        for other_path, other_reader in files.items():
            if other_path not in self._looked_at and self._is_refused(other_path, other_reader):
                with suppress(MemvaultError, OSError, StopIteration):
                    started = other_reader.first_session(other_path).started
                    self._by_start.setdefault(started, []).append((other_path, other_reader))
        self._looked_at.update(files)


class FirstKeys:
    """The first events of the vault's sessions. Each ledger is read once, however many sessions share a second."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last_file: dict[datetime, int] = {}  # that was read, of each second
        self._ids: dict[tuple[datetime, str], list[str]] = {}

    def sessions_with(self, key: str, started: datetime) -> list[Note]:
        """Return the files of the sessions that began in the same second and have an event.

        Two sessions are enough for the caller to find one that isn't its own.
        """
        catalog, second = self._workspace.catalog, started.replace(microsecond=0)
        query = NoteQuery(created=second, is_session=True, after_file=self._last_file.get(second))
        for file, note in catalog.find_by_file(query, use=Use.OPEN).items():
            self._last_file[second] = max(file, self._last_file.get(second, 0))
            for each in islice(Ledger.load(self._workspace.root, note.id).turn_of, _FIRST_KEYS):
                self._ids.setdefault((second, each), []).append(note.id)
        ids = dict.fromkeys(self._ids.get((second, key), ()))
        return [note for each in list(ids)[:2] for note in catalog.find(NoteQuery(id=each), use=Use.OPEN)]


def _read(path: Path, reader: Reader) -> Refused | None:
    with suppress(MemvaultError, OSError, StopIteration):
        sessions = reader.read(path, Reading())
        session = next(sessions)
        keys = {event.key for event in session.events}
        return History(note_id_of(session.host, session.session_id), private_id(session.session_id), keys), session
    return None
