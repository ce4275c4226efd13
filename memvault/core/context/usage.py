"""A local log of how much memvault has sent to agents. It holds only days, tool names, sizes and ids."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from memvault.core.context import usage_log
from memvault.files import write_atomic

if TYPE_CHECKING:
    from memvault.core.workspace import Workspace

_LONG_LOG = 100_000  # bytes


class UsageRecord(NamedTuple):
    day: str
    tool: str
    tokens: int
    sessions: list[str]  # the ids of the sessions that the reply drew on
    helps: Counter[str]  # how often it held each kind of help


def record(
    workspace: "Workspace", tool: str, reply: str, sessions: Iterable[str] = (), helps: Iterable[str] = ()
) -> None:
    """Log a reply, unless the user turned `track_usage` off."""
    if workspace.config.track_usage:
        usage_log.append(workspace.state, tool, reply, sessions, helps)


def tidy(workspace: "Workspace") -> None:
    """Merge the log's lines by day and tool, if the log is long and that would halve it. Totals stay the same."""
    file = workspace.state / usage_log.FILE
    if not file.exists() or file.stat().st_size < _LONG_LOG:
        return
    totals, sessions, lines = Counter[tuple[str, str, bool]](), defaultdict[object, list[str]](list), 0
    helps = defaultdict[object, Counter[str]](Counter)
    for use in uses(workspace):
        key = use.day, use.tool, bool(use.sessions)
        totals[key] += use.tokens
        sessions[key] += use.sessions
        helps[key] += use.helps
        lines += 1
    if lines > 2 * len(totals):
        counts = {key: [f"{name}={number}" for name, number in helps[key].items()] for key in totals}
        joined = (" ".join([*key[:2], str(totals[key]), *dict.fromkeys(sessions[key]), *counts[key]]) for key in totals)
        write_atomic(file, "".join(f"{line}\n" for line in joined).encode())


def uses(workspace: "Workspace") -> Iterator[UsageRecord]:
    with contextlib.suppress(FileNotFoundError), (workspace.state / usage_log.FILE).open(errors="replace") as file:
        for words in map(str.split, file):
            if len(words) >= 3 and words[2].isdecimal():
                counts = (word.partition("=") for word in words[3:])
                helps = Counter({name: int(number) for name, _, number in counts if number.isdecimal()})
                yield UsageRecord(words[0], words[1], int(words[2]), list(filter(str.isalnum, words[3:])), helps)
