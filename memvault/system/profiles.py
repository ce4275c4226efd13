"""Remembers each folder that a variable has moved a host to, so that a scan finds it from any shell."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memvault.files import write_atomic
from memvault.system.paths import HOST_VARIABLES, absolute
from memvault.system.state import load_state

FILE = "profiles.json"
# Each variable that moves a host, and what follows its value in the path of a transcript that a hook names.
_VARIABLES = dict.fromkeys(HOST_VARIABLES, "") | {
    "CLAUDE_CONFIG_DIR": r"/projects/(?:-|[A-Za-z]--)[^/]*/[^/]+\.jsonl",
    "CODEX_HOME": r"/sessions/\d{4}/\d\d/\d\d/rollout-[^/]+",
    "GEMINI_CLI_HOME": r"/\.gemini/tmp/[^/]+/chats/.+",
    "CURSOR_CONFIG_DIR": r"/projects/[^/]+/agent-transcripts/.+",
    "COPILOT_HOME": r"/session-state/[^/]+/events\.jsonl",
}


def known(home: str) -> dict[str, list[str]]:
    """Return the paths that each variable has been seen to name."""
    return load_state(os.path.join(home, FILE), _checked, {})


def remember(home: str, transcripts: Iterable[str] = ()) -> None:
    """Record the profiles that the environment names now, and those that hold these transcripts."""
    seen = [(name, os.environ[name]) for name in _VARIABLES if os.environ.get(name)]
    for file in transcripts:
        matches = ((name, re.fullmatch(f"(/.+){rest}", file)) for name, rest in _VARIABLES.items() if rest)
        seen += [(name, match[1]) for name, match in matches if match]
    before = known(home) if seen else {}
    after = dict(before)
    for name, value in seen:
        path, user = Path(absolute(value)), absolute("~")
        # Relative to the home folder, so that a copy of that folder reads its own transcripts.
        written = str("~" / path.relative_to(user) if path.is_relative_to(user) else path)
        if value.startswith(("/", "~")) and written not in after.get(name, []) and os.path.exists(path):
            after[name] = [*after.get(name, []), written]
    if after != before:
        with suppress(OSError):  # capture goes on without the record
            write_atomic(Path(home, FILE), json.dumps(after, indent=2).encode())


def _checked(stored: dict[str, list[str]]) -> dict[str, list[str]]:
    return {
        name: [path for path in paths if path.startswith(("/", "~"))]
        for name, paths in stored.items()
        if isinstance(paths, list)
    }
