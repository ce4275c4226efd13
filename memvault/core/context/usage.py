"""A local log of how much memvault has sent to agents. It holds only days, tool names, sizes and ids."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memvault import dates, local_time
from memvault.files import write_atomic
from memvault.text import tokens

if TYPE_CHECKING:
    from memvault.core.workspace import Workspace

_LONG_LOG = 100_000  # bytes


class UsageRecord(NamedTuple):
    day: str
    tool: str
    tokens: int
    sessions: list[str]  # the ids of the sessions that the reply drew on


def record(workspace: "Workspace", tool: str, reply: str, sessions: Iterable[str] = ()) -> None:
    """Log a reply, unless the user turned `track_usage` off."""
    if workspace.config.track_usage:
        append(workspace.state, tool, reply, sessions)


def append(state: Path, tool: str, reply: str, sessions: Iterable[str] = ()) -> None:
    if reply:
        ids = [name for name in dict.fromkeys(sessions) if name.isalnum()]
        with contextlib.suppress(OSError), (state / "usage.log").open("a") as file:
            file.write(" ".join([local_time.day(dates.now()), tool, str(tokens(reply)), *ids]) + "\n")


def tidy(workspace: "Workspace") -> None:
    """Merge the log's lines by day and tool, if the log is long and that would halve it. Totals stay the same."""
    file = workspace.state / "usage.log"
    if not file.exists() or file.stat().st_size < _LONG_LOG:
        return
    totals, sessions, lines = Counter[tuple[str, str, bool]](), defaultdict[object, list[str]](list), 0
    for use in uses(workspace):
        key = use.day, use.tool, bool(use.sessions)
        totals[key] += use.tokens
        sessions[key] += use.sessions
        lines += 1
    if lines > 2 * len(totals):
        joined = (" ".join([*key[:2], str(total), *dict.fromkeys(sessions[key])]) for key, total in totals.items())
        write_atomic(file, "".join(f"{line}\n" for line in joined).encode())


def uses(workspace: "Workspace") -> Iterator[UsageRecord]:
    with contextlib.suppress(FileNotFoundError), (workspace.state / "usage.log").open(errors="replace") as file:
        for words in map(str.split, file):
            if len(words) >= 3 and words[2].isdecimal():
                yield UsageRecord(words[0], words[1], int(words[2]), words[3:])
