"""Which of a database's sessions have been read, so that the next reading takes only those that changed."""

from collections.abc import Iterator
from contextlib import contextmanager

from memvault.model import Reading
from memvault.transcripts.common.reader import SESSIONS, UNFINISHED

_MAX_PROBLEMS = 20


class Progress:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._before = reading.bookmark.get(SESSIONS, {})
        self._is_unfinished = False
        reading.bookmark = {SESSIONS: {}}

    def is_read(self, session_id: str, state: str) -> bool:
        known, *problems = self._before.get(session_id, [None])
        if known == state:
            self._done(session_id, state, problems)
        return bool(known == state)

    @contextmanager
    def reading(self, session_id: str, state: str) -> Iterator[list[str]]:
        """Gives a list for the session's problems. One whose events nobody asks for never counts as read."""
        problems: list[str] = []
        self._is_unfinished = False
        yield problems
        if len(problems) > _MAX_PROBLEMS:
            problems[_MAX_PROBLEMS:] = [f"{len(problems) - _MAX_PROBLEMS} more rows of {session_id} can't be read"]
        self._done(session_id, "" if self._is_unfinished else state, problems)

    def leave_unfinished(self) -> None:
        self._is_unfinished = self._reading.bookmark[UNFINISHED] = True

    def _done(self, session_id: str, state: str, problems: list[str]) -> None:
        self._reading.bookmark[SESSIONS][session_id] = [state, *problems]
        self._reading.problems += problems
