"""Writes a session for Claude Code."""

import os
import re
import struct
import unicodedata
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memvault.core.resume.history import History, Tool
from memvault.core.resume.hosts.target import Target, create, json_lines
from memvault.hosts import places
from memvault.vault.sessions.callouts import Call

_LONGEST_SLUG = 200


def _folder_for(cwd: str) -> Path:
    """Return the only folder in which the client looks for the sessions of a working folder."""
    data = unicodedata.normalize("NFC", cwd).encode("utf-16-le", "replace")
    units = [unit for (unit,) in struct.iter_unpack("<H", data)]  # it is written in JavaScript
    slug = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(slug) > _LONGEST_SLUG:
        number, digits = 0, ""
        for unit in units:
            number = (number * 31 + unit + 2**31) % 2**32 - 2**31
        number = abs(number)
        while number:
            number, digit = divmod(number, 36)
            digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
        slug = f"{slug[:_LONGEST_SLUG]}-{digits}"
    return places.folder("~/.claude", "CLAUDE_CONFIG_DIR") / "projects" / slug


def _finds(path: Path, cwd: str) -> bool:
    return path.suffix == ".jsonl" and path.parent.resolve() == _folder_for(cwd).resolve()


def _tool(call: Call, folder: str) -> Tool:
    if call.name == "Bash" and call.input:
        is_described = call.subject and not " ".join(call.input.split()).startswith(call.subject.rstrip("…"))
        return "Bash", {"command": call.input} | ({"description": call.subject} if is_described else {})
    if not call.subject or call.subject.endswith("…"):
        return None
    arguments: dict[str, Any] = {"file_path": os.path.join(folder, call.subject)}
    if call.name == "Read":
        numbers = re.findall(r"(?m)^(offset|limit): (\d{1,9})$", call.input)
        return "Read", arguments | {name: int(number) for name, number in numbers}
    if call.name == "Write":
        return "Write", arguments | {"content": call.input}
    if call.name == "Edit" and call.input:
        # The note has a diff. A line with no sign says that something is left out there.
        lines = [
            (line[0], line[2:]) if line[:2] in ("- ", "+ ", "  ", "-", "+") else (" ", line)
            for line in call.input.split("\n")
        ]
        old, new = ("\n".join(text for sign, text in lines if sign != other) for other in "+-")
        return "Edit", arguments | {"old_string": old, "new_string": new}
    return None


def _write(history: History) -> str:
    session_id = str(uuid.uuid4())
    create(_folder_for(history.folder) / f"{session_id}.jsonl", json_lines(_records(history, session_id)))
    return session_id


def _records(history: History, session_id: str) -> Iterator[dict[str, Any]]:
    parent = None
    for message in _messages(history):
        own = str(uuid.uuid4())
        yield {
            "parentUuid": parent,
            "isSidechain": False,
            "type": message["role"],
            "message": message,
            "uuid": own,
            "timestamp": history.stamp,
            "userType": "external",
            "cwd": history.folder,
            "sessionId": session_id,
        }
        parent = own
    yield {"type": "ai-title", "aiTitle": history.title, "sessionId": session_id}


def _messages(history: History) -> Iterator[dict[str, Any]]:
    """Yield a message for each block, as the client stores them. It joins those of one side before it sends them."""
    for message in history.messages:
        if message.role == "user":
            yield from ({"role": "user", "content": text} for text in message.texts)
            continue
        reply = {"id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant"}
        if message.texts:
            yield reply | {"content": [{"type": "text", "text": message.text}]}
        if call := message.call:
            call_id = f"toolu_{uuid.uuid4().hex[:24]}"
            yield reply | {"content": [{"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments}]}
            result = {"type": "tool_result", "tool_use_id": call_id, "content": call.output, "is_error": call.failed}
            yield {"role": "user", "content": [result]}


TARGET = Target("Claude Code", ("claude", "--resume"), _write, _finds, _tool)
