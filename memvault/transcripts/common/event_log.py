"""Reads a log in which tool calls and their results are separate records, from where the last reading stopped."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import IO

from memvault.events import Event, Reading, Session, Speech, ToolCall
from memvault.transcripts.common import jsonl, unknown
from memvault.transcripts.common.jsonl import Line
from memvault.transcripts.common.reader import UNKNOWN_BYTES, unknown_format

# A call whose result never comes must not make the rest of a huge reply pile up in memory.
MAX_HELD = 100


class Held(deque[Event]):
    """Queues events behind any call that has no result yet, so that they come out in the order they happened."""

    def has(self, call: ToolCall) -> bool:
        """Return True if this very call is in the queue, and not merely an equal one."""
        return any(held is call for held in self)

    def ready(self) -> Iterator[Event]:
        """Remove and yield events from the front, up to the first call that still waits for its result."""
        while self and (not self._awaits_result(self[0]) or len(self) > MAX_HELD):
            yield self.popleft()

    def _awaits_result(self, event: Event) -> bool:
        if not isinstance(event, ToolCall) or event.result_key:
            return False
        # Once the user has spoken again, the result isn't coming.
        return not any(isinstance(later, Speech) and later.role == "user" for later in self)


class Log(ABC):
    """Turns one host's records into events. A subclass implements `take`, and adds the events to `held`."""

    def __init__(self, session: Session, problems: list[str]) -> None:
        self.session = session
        self.problems = problems
        self.cwd = session.cwd
        self.held = Held()
        self.open: dict[str, list[ToolCall]] = {}

    @abstractmethod
    def take(self, line: Line) -> bool:
        """Add the events of one record to `held`. Return False if the record is of an unknown kind."""

    def starts_afresh(self, line: Line) -> bool:
        """Return True if a later reading could start at this line, knowing only `cwd`."""
        return False

    def begin(self, call_id: str, calls: list[ToolCall]) -> None:
        """Queue the calls that one record made, and keep them open for their result."""
        self.open[call_id] = calls
        self.held.extend(calls)
        if len(self.open) > MAX_HELD:
            del self.open[next(iter(self.open))]

    def end(self, call_id: str) -> list[ToolCall]:
        """Close and return the calls that a result belongs to. Any that have left the queue are queued again."""
        calls = self.open.pop(call_id, [])
        self.held.extend([call for call in calls if not self.held.has(call)])
        return calls


def resumed(file: IO[bytes], reading: Reading) -> jsonl.Record:
    """Return the bookmark to resume from, or an empty one if the file was replaced. Sets `reading.resumed`."""
    mark = reading.bookmark
    reading.resumed = "offset" in mark and mark["fingerprint"] == jsonl.fingerprint(file, mark["offset"])
    return mark if reading.resumed else {}


def bookmark(file: IO[bytes], offset: int, number: int, **more: object) -> jsonl.Record:
    """Return a bookmark for resuming at byte `offset`, after line `number`."""
    return {"offset": offset, "line": number, "fingerprint": jsonl.fingerprint(file, offset), **more}


def follow(file: IO[bytes], log: Log, reading: Reading, start: Line | None = None) -> Iterator[Event]:
    """Yield the events after the bookmark, or else from `start`, and leave a new bookmark in `reading`."""
    mark = resumed(file, reading)
    if start and not mark:
        mark = {"offset": start.start, "line": start.number - 1}
    offset, number, cwd = mark.get("offset", 0), mark.get("line", 0), mark.get("cwd", "")
    log.cwd = cwd or log.session.cwd
    log.session.branch = mark.get("branch") or log.session.branch
    log.session.model = mark.get("model") or log.session.model
    unknown_bytes, has_events = 0, mark.get("has_events", False)
    for line in jsonl.lines(file, reading.problems, offset, number):
        if log.starts_afresh(line):
            offset, number, cwd = line.start, line.number - 1, log.cwd
        if not log.take(line):
            unknown_bytes += line.end - line.start
            kind = jsonl.string(line.record.get("payload"), "type") or line.record.get("type")
            unknown.report(reading.problems, kind, line.record)
        has_events = has_events or bool(log.held)
        yield from log.held.ready()
    yield from log.held
    if not has_events and unknown_bytes > UNKNOWN_BYTES:
        raise unknown_format(f"it holds no message that memvault knows from {log.session.host}")
    reading.bookmark = bookmark(
        file,
        offset,
        number,
        cwd=cwd,
        branch=log.session.branch,
        model=log.session.model,
        forked_from=log.session.forked_from,
        has_events=has_events,
    )
