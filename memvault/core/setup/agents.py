"""Says, for each agent on this machine, whether its sessions are recorded and whether it is wired."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from memvault.core.capture import consent
from memvault.core.capture.scan import transcripts
from memvault.hosts import HOSTS, claude_code
from memvault.transcripts import READERS

UNREADABLE, SKIPPED, UNDECIDED = "unreadable", "skipped", "undecided"


@dataclass(frozen=True)
class Agent:
    host: str
    wired: bool
    recorded: bool
    reason: str | None  # why it isn't recorded


def agents(home: Path, agreeing: Collection[str] = (), wiring: Collection[str] = ()) -> list[Agent]:
    """Return the agents that are installed, are wired or have left sessions here.

    A dry run passes those that it would begin to record as `agreeing`, and those that it would wire as `wiring`.
    """
    recorded, undecided, found = {*consent.swept(home), *agreeing}, consent.undecided(home), []
    for name, host in HOSTS.items():
        is_wired = host.is_wired() or (name in wiring and bool(host.files()))
        is_wired = is_wired or (name == "claude-code" and claude_code.has_our_plugin())
        if not (is_wired or name in wiring or host.is_present() or transcripts(hosts=[name])):
            continue
        if name not in READERS:
            found.append(Agent(name, is_wired, False, UNREADABLE))
        elif name in recorded:
            found.append(Agent(name, is_wired, True, None))
        else:
            found.append(Agent(name, is_wired, False, UNDECIDED if name in undecided else SKIPPED))
    return found
