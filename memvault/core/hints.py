"""What only a session's own hook can know about it, kept until its transcript is read."""

import json
from pathlib import Path

from memvault.core.workspace import Workspace
from memvault.files import read_if_present, write_atomic
from memvault.text import digest


def remember(workspace: Workspace, session_id: str, hints: dict[str, str]) -> None:
    if session_id and any(hints.values()):
        merged = recall(workspace, session_id) | {key: value for key, value in hints.items() if value}
        write_atomic(_file(workspace, session_id), json.dumps(merged).encode())


def recall(workspace: Workspace, session_id: str) -> dict[str, str]:
    try:
        return dict(json.loads(read_if_present(_file(workspace, session_id)) or "{}"))
    except (ValueError, TypeError):
        return {}


def _file(workspace: Workspace, session_id: str) -> Path:
    return workspace.state / "hints" / f"{digest(session_id)}.json"
