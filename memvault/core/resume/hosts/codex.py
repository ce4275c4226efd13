"""Writes a session for Codex."""

import json
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memvault import __version__, local_time
from memvault.core.resume.history import History, Tool
from memvault.core.resume.hosts.target import Target, create, json_lines
from memvault.hosts import places
from memvault.vault.sessions.callouts import Call


def _sessions() -> Path:
    return places.folder("~/.codex", "CODEX_HOME") / "sessions"


def _finds(path: Path, cwd: str) -> bool:
    return path.resolve().is_relative_to(_sessions().resolve())


def _tool(call: Call, folder: str) -> Tool:
    return ("exec_command", {"cmd": call.input}) if call.name == "Bash" and call.input else None


def _new_id() -> str:
    """Return a version 7 UUID, like the client's own."""
    digits = f"{time.time_ns() // 10**6:012x}7{os.urandom(2).hex()[:3]}8{os.urandom(8).hex()[:15]}"
    return str(uuid.UUID(digits))


def _write(history: History) -> str:
    session_id, at = _new_id(), local_time.local(history.at)
    meta = {
        "id": session_id,
        "timestamp": history.stamp,
        "cwd": history.folder,
        "originator": "memvault",
        "cli_version": __version__,
        "source": "cli",
    }
    entries = [("session_meta", meta), *_entries(history)]
    records = ({"timestamp": history.stamp, "type": kind, "payload": payload} for kind, payload in entries)
    create(_sessions() / f"{at:%Y/%m/%d}" / f"rollout-{at:%Y-%m-%dT%H-%M-%S}-{session_id}.jsonl", json_lines(records))
    return session_id


def _entries(history: History) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each message as an item for the model, and as an event for the display."""
    for message in history.messages:
        if message.texts:
            part, event = ("input_text", "user_message") if message.role == "user" else ("output_text", "agent_message")
            content = [{"type": part, "text": message.text}]
            yield "response_item", {"type": "message", "role": message.role, "content": content}
            yield "event_msg", {"type": event, "message": message.text}
        if call := message.call:
            call_id, arguments = f"call_{uuid.uuid4().hex[:24]}", json.dumps(call.arguments, ensure_ascii=False)
            output = f"[The command failed.]\n{call.output}" if call.failed else call.output
            yield (
                "response_item",
                {"type": "function_call", "name": call.name, "arguments": arguments, "call_id": call_id},
            )
            yield "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}


TARGET = Target("Codex", ("codex", "resume"), _write, _finds, _tool)
