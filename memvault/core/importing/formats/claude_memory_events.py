"""Turns claude-memory's messages back into Claude Code's records, so that the same reader makes the same events."""

import os
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from memvault.core.importing.formats.claude_memory_messages import RESULT, Message
from memvault.dates import parse_time
from memvault.events import Event, Session
from memvault.transcripts.claude_code.conversation import Conversation
from memvault.transcripts.claude_code.reader import HOST
from memvault.transcripts.common.jsonl import Line, Record

CUT = "…"
_CALL = re.compile(r"^\*\*Tool: (\S+)\*\* *\n``` *\n(.*)\n``` *$", re.MULTILINE)
_FAILURE = re.compile(r"<tool_use_error>|Exit code [1-9]|The user doesn't want to")
_WORDLESS = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp)$")
# A key or password that claude-memory cut short no longer has the shape that the redactor looks for.
_CUT_SECRET = re.compile(
    r"(?<![\w+-])(?=[\w+-]*\d)(?=[\w+-]*[A-Za-z])(?=[\w+-]*[A-Za-z0-9]{10})[\w+-]{10,}(?=…\Z)"
    r"|(?<=://)[^\s/:@]+:[^\s/@]+(?=…\Z)"
)


def events(messages: list[Message], day: datetime, cwd: str) -> list[Event]:
    conversation = Conversation(Session(HOST, "", cwd, day), Path(os.devnull), {})
    found: list[Event] = []
    for number, record in enumerate(_records(messages, day), 1):
        found += conversation.take(Line(number=number, start=0, end=0, record=record, terminated=True), [])
    return [*found, *conversation.finish()]


def moments(messages: list[Message], day: datetime) -> Iterator[datetime | None]:
    """Yield each message's date and time, or None if it has no time.

    The file gives one date and each message's time of day, so a clock that goes back over an hour has passed midnight.
    """
    last = None
    dated: dict[str, datetime] = {}  # a rewritten transcript returns to one time again and again
    for message in messages:
        at = parse_time(f"{day:%Y-%m-%d}T{message.time}") if message.time else None
        if at and last and at < last - timedelta(hours=1):
            at = dated.get(message.time) or at + timedelta(days=1)
        if at:
            day = last = dated[message.time] = at
        yield at


def paths_in(messages: list[Message]) -> Iterator[str]:
    """Yield the paths that the tool calls in the messages name."""
    for message in messages:
        if message.role != "assistant":
            continue
        for call in _CALL.finditer(message.text):
            for path in re.findall(r'"(?:file_path|path|notebook_path)":"([^"]+)"', call[2]):
                yield path.replace("\\\\", "/")


def _records(messages: list[Message], day: datetime) -> Iterator[Record]:
    waiting: deque[str] = deque()  # the file doesn't say which call a result answers: take them in order
    for number, (message, at) in enumerate(zip(messages, moments(messages, day), strict=True)):
        if message.role == "assistant" and messages[number - 1].role == "user" and not _CALL.match(message.text):
            waiting.clear()  # it speaks again, so no more results are coming
        blocks = _reply if message.role == "assistant" else _prompt
        yield {
            "type": message.role,
            "uuid": str(number),
            "timestamp": at and at.isoformat(),
            "message": {"content": list(blocks(message.text, number, waiting))},
            "isCompactSummary": message.text.startswith("This session is being continued from a previous conversation"),
        }


def _reply(text: str, number: int, waiting: deque[str]) -> Iterator[Record]:
    """Yield the content blocks of an assistant message, and add its calls to `waiting`."""
    pieces = _CALL.split(text)
    for index in range(0, len(pieces), 3):
        if (prose := pieces[index].lstrip("\n").rstrip()) not in ("", "No response requested."):
            yield {"type": "text", "text": prose}
        if index + 1 < len(pieces):
            name, arguments, call_id = pieces[index + 1], _arguments(pieces[index + 2].strip()), f"{number}-{index}"
            # A result with no text left no message.
            if name != "ToolSearch" and not (name == "Read" and _WORDLESS.search(str(arguments.get("file_path")))):
                waiting.append(call_id)
            yield {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def _prompt(text: str, number: int, waiting: deque[str]) -> Iterator[Record]:
    """Yield the content blocks of a user message, pairing its results with the calls in `waiting`."""
    pieces = RESULT.split(text) if text.startswith("<details>") else [text]
    outputs = [_without_cut_secret(output) for output in pieces[1::2]]
    if len(outputs) > len(waiting):  # one result in several blocks
        outputs = ["\n\n".join(outputs)]
    for output in outputs:
        call_id = waiting.popleft() if waiting else str(number)
        yield {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": output,
            "is_error": bool(_FAILURE.match(output)),
        }
    if prose := "\n\n".join(piece.strip("\n") for piece in pieces[::2] if piece.strip()):
        waiting.clear()
        yield {"type": "text", "text": prose}


def _arguments(text: str) -> dict[str, Any]:
    """Return as much as can be read of a call's JSON arguments, which may be cut short."""
    from pydantic_core import from_json

    try:
        arguments = from_json(text.removesuffix(CUT).encode(errors="replace"), allow_partial="trailing-strings")
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        return {"input": _without_cut_secret(text)} if text else {}
    if text.endswith(CUT):
        last = next(reversed(arguments), "input")
        if isinstance(value := arguments.get(last, ""), str) and not re.search(r'(?<!\\)",(?:"\w*"?:?)?…$', text):
            arguments[last] = _without_cut_secret(value + CUT)
        elif last == "todos":
            arguments = {"input": _without_cut_secret(text)}
        if "old_string" in arguments:
            arguments.setdefault("new_string", CUT)
    return arguments


def _without_cut_secret(text: str) -> str:
    return _CUT_SECRET.sub("", text) if text.endswith(CUT) else text
