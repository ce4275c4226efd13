"""Gives opencode a session through its own `import` command, so that only opencode writes to its database."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from memvault import __version__
from memvault.core.resume.history import History
from memvault.core.resume.hosts.target import Target, create
from memvault.errors import MemvaultError
from memvault.hosts import places
from memvault.text import one_line, printable
from memvault.transcripts.common.documents import small
from memvault.transcripts.common.jsonl import items, parsed, string

_SECONDS = 120


def _finds(path: Path, cwd: str) -> bool:
    data = places.folder("~/.local/share", "XDG_DATA_HOME") / "opencode"
    moved = os.environ.get("OPENCODE_DB")
    return path.resolve() == (data / moved).resolve() if moved else path.parent.resolve() == data.resolve()


def _run(folder: str, *arguments: str) -> str:
    remedy = "Check that opencode runs here, or choose another host with --host."
    command = ["opencode", *arguments]
    try:
        # A file, because opencode can end before a pipe has taken all that it printed.
        with tempfile.TemporaryFile() as output:
            options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.PIPE}
            done = subprocess.run(command, cwd=folder, env=os.environ | {"PWD": folder}, timeout=_SECONDS, **options)
            output.seek(0)
            printed = output.read().decode(errors="replace")
    except FileNotFoundError:
        raise MemvaultError("opencode isn't on the PATH, and only it can store its sessions", remedy) from None
    except subprocess.TimeoutExpired:
        raise MemvaultError(f"`opencode {arguments[0]}` didn't end within {_SECONDS} seconds", remedy) from None
    if done.returncode:
        said = one_line(printable(done.stderr.decode(errors="replace")), 200)
        raise MemvaultError(f"`opencode {arguments[0]}` failed: {said}", remedy)
    return printed


def _model(folder: str) -> dict[str, str]:
    """Return the model that the user has set or last chosen. opencode goes on with that of a session's last prompt.

    If there is none, none is named: a guess could send the history to a provider that the user never chose.
    """
    provider, _, model = string(parsed(_run(folder, "debug", "config")), "model").partition("/")
    if not model:
        state = small(places.folder("~/.local/state", "XDG_STATE_HOME") / "opencode" / "model.json")
        recent = next(iter(items(state, "recent")), None)
        provider, model = string(recent, "providerID"), string(recent, "modelID")
    return {"providerID": provider, "modelID": model}


def _write(history: History) -> str:
    at, model = int(history.at.timestamp() * 1000), _model(history.folder)

    def new_id(kind: str, order: int) -> str:
        """Return an id that sorts as opencode's own do: by time and a counter, and sessions newest first."""
        number = at * 4096 + order
        return f"{kind}_{(~number if kind == 'ses' else number) % 2**48:012x}{os.urandom(7).hex()}"

    session_id, messages, parent = new_id("ses", 0), [], ""
    for order, message in enumerate(history.messages, 1):
        own = new_id("msg", order)
        info: dict[str, Any] = {"id": own, "sessionID": session_id, "role": message.role, "agent": "build"}
        if message.role == "user":
            info |= {"time": {"created": at}, "model": model}
            parent = own
        else:
            info |= model | {"time": {"created": at, "completed": at}, "parentID": parent, "mode": "build"}
            info |= {"path": {"cwd": history.folder, "root": history.folder}, "finish": "stop", "cost": 0}
            info["tokens"] = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}
        part = {"id": new_id("prt", order), "sessionID": session_id, "messageID": own}
        messages.append({"info": info, "parts": [part | {"type": "text", "text": message.text}]})
    about = {"id": session_id, "slug": "resumed", "projectID": "global", "directory": history.folder}
    about |= {"title": history.title, "version": __version__}
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "session.json")
        create(file, json.dumps({"info": about | {"time": {"created": at, "updated": at}}, "messages": messages}))
        if session_id not in _run(history.folder, "import", str(file)):
            raise MemvaultError("`opencode import` didn't take the session", "Choose another host with --host.")
    return session_id


# It may be set to any model, so the history is kept smaller.
TARGET = Target("opencode", ("opencode", "--session"), _write, _finds, tokens=50_000)
