"""How much memvault has said to agents. Only days, tool names, sizes and ids; it stays on this machine."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memvault import dates
from memvault.core.workspace import Workspace
from memvault.text import tokens


class Use(NamedTuple):
    day: str
    tool: str
    tokens: int
    sessions: list[str]  # the ids of the sessions that the reply drew on


def record(workspace: Workspace, tool: str, reply: str, sessions: Iterable[str] = ()) -> None:
    if workspace.config.track_usage and reply:
        ids = [name for name in dict.fromkeys(sessions) if name.isalnum()]
        with contextlib.suppress(OSError), (workspace.state / "usage.log").open("a") as file:
            file.write(" ".join([f"{dates.now():%Y-%m-%d}", tool, str(tokens(reply)), *ids]) + "\n")


def uses(workspace: Workspace) -> Iterator[Use]:
    with contextlib.suppress(FileNotFoundError), (workspace.state / "usage.log").open(errors="replace") as file:
        for words in map(str.split, file):
            if len(words) >= 3 and words[2].isdecimal():
                yield Use(words[0], words[1], int(words[2]), words[3:])
