"""Adds a line to the log that `usage` reads. Hooks import this, so it is light."""

import os
import time

from memvault.text import tokens

TYPE_CHECKING = False  # importing `typing` would slow the failure hook
if TYPE_CHECKING:
    from collections.abc import Iterable

FILE = "usage.log"
# The kinds of help that an agent gets unasked.
BRIEF, RELATED_WORK, KNOWN_FIX = HELPS = "brief", "related_work", "known_fixes"


def append(
    state: "str | os.PathLike[str]", tool: str, reply: str, sessions: "Iterable[str]" = (), helps: "Iterable[str]" = ()
) -> None:
    """Log the day, the tool, the reply's size, the sessions that it drew on, and the kinds of help in it."""
    if not reply:
        return
    ids = [name for name in dict.fromkeys(sessions) if name.isalnum()]
    words = [time.strftime("%Y-%m-%d"), tool, str(tokens(reply)), *ids, *(f"{name}=1" for name in helps)]
    try:
        with open(os.path.join(state, FILE), "a") as file:
            file.write(" ".join(words) + "\n")
    except OSError:
        pass  # the agent gets its answer all the same
