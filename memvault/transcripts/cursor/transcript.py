"""Turns a Cursor agent's transcript into events. It records no times or ids, and seldom a tool's result."""

import json
import posixpath
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from memvault.errors import Unparsable
from memvault.events import Aside, Event, Session, Speech, ToolCall
from memvault.text import digest
from memvault.transcripts.common import calls, jsonl, markup, unknown
from memvault.transcripts.common.event_log import Log
from memvault.transcripts.common.jsonl import Line, Record, mapping, string

_CONTEXT = (
    *("user_info", "rules", "attached_files", "open_and_recently_viewed_files", "system_reminder", "git_status"),
    *("timestamp", "cursor_commands", "additional_data", "agent_skills", "agent_transcripts", "project_layout"),
    *("hooks_context", "system_notification", "image_files", "external_links", "manually_attached_skills"),
)
_ROLES = {"user:": "user", "assistant:": "assistant", "A:": "assistant"}
_MARKER = re.compile(r"\[(Thinking|Tool call|Tool result)\] ?(.*)")


class Keys:
    """Makes event keys from content, so that a conversation has the same keys in a transcript and in the database."""

    def __init__(self) -> None:
        self._prompt = ""
        self._seen: Counter[str] = Counter()

    def give(self, event: Event) -> None:
        """Set the event's key, from its content and the prompt before it.

        So words repeated after a rewind count as new, unless they follow the same prompt.
        """
        if isinstance(event, ToolCall):
            content = event.name, posixpath.basename(event.path) or (event.detail if event.name == "Bash" else "")
        else:
            content = str(event.role), "".join(getattr(event, "text", "").split())
        place = digest(self._prompt, *content)
        self._seen[place] += 1
        event.key = digest(place, self._seen[place])
        if isinstance(event, Speech) and event.role == "user":
            self._prompt = digest(*content)


class Transcript(Log):
    def __init__(self, session: Session, problems: list[str], times: dict[int, datetime]) -> None:
        super().__init__(session, problems)
        self._times = times  # by line number; only the last message has one, the file's modification time
        self._keys = Keys()

    def take(self, line: Line) -> bool:
        fields: Record = {"key": "", "at": self._times.get(line.number), "cwd": self.cwd}
        if prompt := prompt_in(line.record):
            self.open.clear()
            self._add(Speech(**fields, role="user", text=prompt))
        for block in _blocks(line.record):
            kind = block.get("type")
            # Cursor writes this where it left out the model's reasoning.
            text = re.sub(r"(?m)^\[REDACTED\]\s*\Z", "", string(block, "text")).rstrip("\n")
            if kind == "tool_use":
                self._call(line, block, fields)
            elif kind == "tool_result":
                call_id = string(block, "tool_use_id")
                for call in self.end(call_id if call_id in self.open else next(reversed(self.open), "")):
                    calls.complete(call, markup.text_of(block.get("content")), bool(block.get("is_error")))
            elif thought := string(block, "thinking"):
                self._add(Aside(**fields, role="assistant", title="Thinking", text=thought, is_thinking=True))
            elif line.record.get("role") == "assistant" and text.strip():
                self._add(Speech(**fields, role="assistant", text=text))
            elif kind not in ("text", "thinking", "redacted_thinking", "image"):
                unknown.report(self.problems, kind, block)
        is_message = line.record.get("role") in ("user", "assistant") and bool(_blocks(line.record))
        return is_message or line.record.get("type") == "turn_ended"

    def _call(self, line: Line, block: Record, fields: Record) -> None:
        name, given = string(block, "name"), block.get("input")
        if name == "CallMcpTool":
            name = f"mcp__{string(given, 'server').removeprefix('user-')}__{string(given, 'toolName')}"
            given = mapping(given, "arguments")
        made = calls.described(ToolCall(**fields, role="assistant", name=name), given)
        for call in made:
            self._keys.give(call)
        self.begin(string(block, "id") or f"{line.number} {len(self.open)}", made)

    def _add(self, event: Event) -> None:
        self._keys.give(event)
        self.held.append(event)


def prompt_in(record: Record) -> str:
    """Return what the user typed in a record, or "" if it is no prompt."""
    if record.get("role") != "user":
        return ""
    text = markup.without("\n\n".join(string(block, "text") for block in _blocks(record)), *_CONTEXT)
    is_wrapped = re.search(r"(?m)^<user_query>", text) and "</user_query>" in text
    return markup.inside("user_query", text) if is_wrapped else text.strip()


def is_plain_text(path: Path) -> bool:
    try:
        with jsonl.opened(path) as file:
            return path.suffix == ".txt" and file.read(100).decode("utf-8-sig", "replace").split()[:1] == ["user:"]
    except (OSError, Unparsable):
        return False


@contextmanager
def as_json_lines(path: Path) -> Iterator[IO[bytes]]:
    """Open a transcript as JSON lines, converting the plain text that older versions wrote."""
    with jsonl.opened(path) as file:
        if not is_plain_text(path):
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            for role, kind, name, lines in _passages(file):
                record = {"role": role, "message": {"content": [_block(kind, name, "\n".join(lines))]}}
                copy.write(json.dumps(record).encode() + b"\n")
            yield copy


def _passages(file: IO[bytes]) -> Iterator[tuple[str, str, str, list[str]]]:
    """Split a plain-text transcript, and yield each passage's role, kind, tool name and lines."""
    role, kind, name, in_query, size = "user", "", "", False, 0
    lines: list[str] = []
    while data := file.readline(jsonl.MAX_LINE):
        text = data.decode("utf-8-sig", "replace").rstrip("\r\n")
        marker = _MARKER.fullmatch(text) if role == "assistant" else None
        is_over = (kind == "Tool call" and text[:1].strip() != "") or (kind == "Thinking" and not text)
        if (text in _ROLES and not in_query) or marker or is_over:
            yield role, kind, name, lines
            role, lines, size = _ROLES.get(text, role), [], 0
            kind, name = marker.groups() if marker else ("", "")
            if marker or text in _ROLES:
                continue
        if role == "user":
            in_query = (in_query or text.startswith("<user_query>")) and not text.endswith("</user_query>")
        if size <= jsonl.MAX_LINE:  # a longer record is reported and skipped when it is read
            lines.append(text)
            size += len(data)
    yield role, kind, name, lines


def _block(kind: str, name: str, text: str) -> Record:
    """Return a plain-text passage as the content block that a newer version would have written."""
    if kind == "Tool call":
        pieces = re.split(r"(?m)^  (\w+): ?", text)[1:]
        given = {key: value.rstrip("\n") for key, value in zip(pieces[::2], pieces[1::2], strict=True)}
        return {"type": "tool_use", "name": name, "input": given}
    if kind == "Thinking":
        return {"type": "thinking", "thinking": f"{name}\n{text}".strip()}
    # Results are mostly left out, and the reply goes on after an empty line.
    is_result = kind == "Tool result" and not text.startswith("\n")
    return {"type": "tool_result", "content": text} if is_result else {"type": "text", "text": text.strip("\n")}


def _blocks(record: Record) -> list[Record]:
    text = string(mapping(record, "message"), "content")
    return [{"type": "text", "text": text}] if text else jsonl.items(mapping(record, "message"), "content")
