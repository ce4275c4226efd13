"""Defines `Target`, through which a session is given to any host, and writes a host's new file."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memvault.core.resume.history import History, Tool
from memvault.vault.sessions.callouts import Call


@dataclass(frozen=True)
class Target:
    name: str  # as people call it
    command: tuple[str, ...]  # a session's id follows
    write: Callable[[History], str]  # stores a new session, and returns its id
    finds: Callable[[Path, str], bool]  # whether the host finds a transcript when it is started in a folder
    tool: Callable[[Call, str], Tool] = lambda call, folder: None  # its own form of a call that was made in a folder
    tokens: int = 100_000  # about half of its models' context, which leaves room for the instructions and for work


def create(path: Path, text: str) -> None:
    """Write a private file. Raises if there is one already: a host's file is never overwritten."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode(errors="replace"))
    except BaseException:
        path.unlink()
        raise


def json_lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
