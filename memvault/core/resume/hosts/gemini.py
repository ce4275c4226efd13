"""Writes a session for Gemini CLI. Calls are told as text, because its API wants the model's signature on each."""

import hashlib
import os
import re
import uuid
from itertools import count
from pathlib import Path
from typing import Any

from memvault.core.resume.history import History
from memvault.core.resume.hosts.target import Target, create, json_lines
from memvault.files import decode, read_if_present
from memvault.hosts import places
from memvault.transcripts.common import documents
from memvault.transcripts.common.jsonl import mapping, string

_OWNER = ".project_root"


def _home() -> Path:
    return places.folder("~", "GEMINI_CLI_HOME") / ".gemini"


def _folder_for(cwd: str) -> Path:
    """Return the client's folder for a working folder. It adopts a new one by the file that names its owner."""
    registered = mapping(documents.small(_home() / "projects.json"), "projects")
    owners = {
        file.parent.name: decode(read_if_present(file) or b"").strip()
        for kind in ("history", "tmp")
        for file in sorted(_home().glob(f"{kind}/*/{_OWNER}"))
    }
    name = string(registered, cwd)
    if not name or owners.get(name, cwd) != cwd:
        base = re.sub(r"[^a-z0-9]+", "-", os.path.basename(cwd).lower()).strip("-") or "project"
        names = (f"{base}-{number}" if number else base for number in count())
        free = next(each for each in names if each not in owners and each not in registered.values())
        name = next((each for each, owner in owners.items() if owner == cwd), free)
    return _home() / "tmp" / name


def _finds(path: Path, cwd: str) -> bool:
    return path.parent.resolve() == (_folder_for(cwd) / "chats").resolve()


def _write(history: History) -> str:
    session_id, folder, at = str(uuid.uuid4()), _folder_for(history.folder), history.stamp
    if not (folder / _OWNER).exists():
        create(folder / _OWNER, history.folder)
    hashed = hashlib.sha256(os.fsencode(history.folder)).hexdigest()
    header = {"sessionId": session_id, "projectHash": hashed, "startTime": at, "lastUpdated": at, "kind": "main"}
    records: list[dict[str, Any]] = [header | {"summary": history.title}]
    for message in history.messages:
        kind, content = ("user", [{"text": message.text}]) if message.role == "user" else ("gemini", message.text)
        if message.role == "user" and message.text.startswith(("/", "?")):  # it would leave that out as a command
            content = [{"text": f"[The user typed:]\n{message.text}"}]
        records.append({"id": str(uuid.uuid4()), "timestamp": at, "type": kind, "content": content})
    create(folder / "chats" / f"session-{history.at:%Y-%m-%dT%H-%M}-{session_id[:8]}.jsonl", json_lines(records))
    return session_id


TARGET = Target("Gemini CLI", ("gemini", "--resume"), _write, _finds)
