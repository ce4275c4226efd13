"""Builds a session's events from the parts that most hosts' messages have: words, thinking, calls and results."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from memvault.dates import parse_time
from memvault.events import Aside, Event, Reading, Session, Speech, ToolCall
from memvault.model import ANSWERED, Role
from memvault.text import digest
from memvault.transcripts.common import calls, event_log, jsonl, markup, relayed, unknown
from memvault.transcripts.common.jsonl import Line, Record, string
from memvault.transcripts.common.reader import UNKNOWN_BYTES, Head, known_header, modified, unknown_format

COMPACTED, INTERRUPTED, API_ERROR = "Conversation compacted", "Interrupted by the user", "API error"


class Chat(event_log.Log):
    """A subclass implements `message`, which calls `enter` and then one of the other methods for each part."""

    def __init__(self, session: Session, problems: list[str]) -> None:
        super().__init__(session, problems)
        self.origin = ""
        self.at: datetime | None = None
        self._repeats: dict[str, int] = {}

    @abstractmethod
    def message(self, record: Record) -> bool:
        """Add the events of one record. Return False if the record is of an unknown kind."""

    def is_prompt(self, record: Record) -> bool:
        """Return True if a later reading of a log may start at this record."""
        return False

    def take(self, line: Line) -> bool:
        return self.message(line.record)

    def starts_afresh(self, line: Line) -> bool:
        return not self.open and self.is_prompt(line.record)

    def enter(self, origin: object, time: object = None) -> None:
        """Start a message. `origin` must be the same at every reading, since the events' keys are made from it."""
        if str(origin) != self.origin:
            self.origin, self._repeats = str(origin), {}
        self.at = time if isinstance(time, datetime) else parse_time(time)

    def enter_after(self, prompt: str, time: object = None) -> None:
        """Start an exchange in a format without ids. It is known by its prompt and all the prompts before that."""
        self.enter(digest(self.origin, prompt), time)

    def prompt(self, *texts: str) -> None:
        if text := "\n\n".join(each for each in texts if each.strip()):
            self.held.append(relayed.or_typed(Speech(**self._fields("user", text), role="user", text=text)))

    def reply(self, text: str, label: str = "") -> None:
        if text.strip():
            self.held.append(Speech(**self._fields("assistant", text), role="assistant", text=text, label=label))

    def answer(self, text: str) -> None:
        """Add what the user said to a question of the agent's."""
        self.reply(text, ANSWERED)

    def think(self, text: str) -> None:
        if text.strip():
            fields = self._fields("thinking", text)
            self.held.append(Aside(**fields, role="assistant", title="Thinking", text=text, is_thinking=True))

    def aside(self, title: str, text: str = "") -> None:
        role: Role | None = None if title in (COMPACTED, INTERRUPTED) else "assistant"
        self.held.append(Aside(**self._fields(title, text), role=role, title=title, text=text))

    def call(self, call_id: str, name: str, *arguments: object) -> None:
        """Add a tool call. A tool that does several things at once has a set of arguments for each."""
        blanks = (ToolCall(**self._fields("call", call_id), role="assistant", name=name) for _ in arguments)
        described = (calls.described(blank, given) for blank, given in zip(blanks, arguments, strict=True))
        self.begin(call_id, [call for made in described for call in made])

    def result(self, call_id: str, output: str, failed: bool = False) -> None:
        for call in self.end(call_id):
            calls.complete(call, output, failed)
            if call.name == "AskUserQuestion" and not failed:
                self.answer(output)

    def users_command(self, command: str, output: str, failed: bool = False) -> None:
        """Add a command that the user ran through the client, as with `!`."""
        blank = ToolCall(**self._fields("shell", command), role="user", name="Bash")
        for call in calls.described(blank, {"command": command}):
            call.name = "Shell"
            calls.complete(call, output, failed)
            self.held.append(call)

    def block(self, block: Record) -> None:
        """Add a content block in the form of Anthropic's API, other than the text of a prompt."""
        kind = string(block, "type")
        if kind == "text":
            self.reply(string(block, "text"))
        elif kind == "thinking":
            self.think(string(block, "thinking"))
        elif kind == "tool_use":
            self.call(string(block, "id"), string(block, "name"), block.get("input"))
        elif kind == "tool_result":
            output = markup.text_of(block.get("content"))
            self.result(string(block, "tool_use_id"), output, block.get("is_error") is True)
        elif kind not in ("image", "redacted_thinking"):
            self.report(block)

    def report(self, part: Record, kind: object = None) -> None:
        unknown.report(self.problems, kind or part.get("type"), part)

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        """Yield the events of records that are read whole each time, such as those of a JSON document."""
        unknown_bytes, has_events = 0, False
        for record in records:
            if not self.message(record):
                unknown_bytes += len(calls.plain(record))
                self.report(record, record.get("type") or record.get("role"))
            has_events = has_events or bool(self.held)
            yield from self.held.ready()
        yield from self.held
        if not has_events and unknown_bytes > UNKNOWN_BYTES:
            raise unknown_format(f"it holds no message that memvault knows from {self.session.host}")

    def _fields(self, *identity: str) -> dict[str, Any]:
        """Return an event's key, time and folder. The same words get a new key each time that they are repeated."""
        key = digest(self.origin, *identity)
        self._repeats[key] = self._repeats.get(key, 0) + 1
        return {"key": digest(key, self._repeats[key]), "at": self.at, "cwd": self.cwd}


def read_log(
    path: Path,
    reading: Reading,
    recognises: Callable[[Path, Head], bool],
    identify: Callable[[Path, list[Record]], Session],
    chat: type[Chat],
) -> Iterator[Session]:
    """Yield the one session of a JSON-lines log, which `identify` makes from the first records."""
    with jsonl.opened(path) as file:
        if header := known_header(path, file, recognises, "message of this host"):
            session = identify(path, header)
            session.events = event_log.follow(file, chat(session, reading.problems), reading)
            yield session


def content_blocks(message: object) -> list[Record]:
    """Return a message's content as a list of blocks, even if it is one string."""
    text = string(message, "content")
    return [{"type": "text", "text": text}] if text else jsonl.items(message, "content")


def first_time(path: Path, *times: object) -> datetime:
    """Return the first of the values that is a time, or else when the file was last written."""
    return next(filter(None, map(parse_time, times)), None) or modified(path)
