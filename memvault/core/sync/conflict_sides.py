"""Finds on which machine, and when, each version in a conflict was written."""

from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from memvault import dates, local_time
from memvault.core.notes.commit import MACHINE, machine_label
from memvault.core.sync.conflicts import Copy
from memvault.core.workspace import Workspace
from memvault.text import one_line, printable
from memvault.vault import layout

_MOST_VERSIONS = "--max-count=30"


@dataclass(frozen=True)
class Side:
    machine: str = ""  # empty if its commit names none, as those of other git tools don't
    is_here: bool = False
    written: datetime | None = None

    def __str__(self) -> str:
        where = f"this machine ({self.machine})" if self.is_here else self.machine or "an unknown machine"
        return f"from {where}" + (f", {local_time.minute(self.written)}" if self.written else "")


def sides(workspace: Workspace, copy: Copy) -> tuple[Side, Side]:
    """Return where the note's version comes from, and where the copy's does."""
    repository, original = workspace.repository, layout.original_of(copy.path)
    # The oldest commit with the copy is the merge that made it, if one did.
    made = repository.ask("rev-list", "--full-history", "--topo-order", "HEAD", "--", copy.path)
    commit = made.rpartition("\n")[2]
    parents = repository.ask("rev-parse", f"{commit}^@").split() if commit else []
    if len(parents) != 2 or original == copy.path:
        return _last_change(workspace, copy.original), Side(written=_last_change(workspace, copy.path).written)
    won, lost = _lines(workspace, commit, original), _lines(workspace, commit, copy.path)

    def writer(own: set[bytes]) -> Side:
        """Return the machine and time of the commit that brought in the lines which only one version has."""
        tip = max(parents, key=lambda parent: len(own & _lines(workspace, parent, original)))
        held = own & _lines(workspace, tip, original)
        earlier = repository.ask("rev-list", _MOST_VERSIONS, tip, "--", original).split()
        having = list(takewhile(lambda each: held <= _lines(workspace, each, original), earlier))
        return _side(workspace, having[-1]) if held and having else Side()

    return writer(won - lost), writer(lost - won)


def _last_change(workspace: Workspace, path: str) -> Side:
    commit = workspace.repository.ask("rev-list", "-1", "HEAD", "--", path)
    return _side(workspace, commit) if commit else Side()


def _lines(workspace: Workspace, commit: str, path: str) -> set[bytes]:
    entry = workspace.repository.tree(commit, path).get(path)
    return set(workspace.repository.read(entry.blob).splitlines()) if entry and entry.is_file else set()


def _side(workspace: Workspace, commit: str) -> Side:
    shape = f"--format=%cI %(trailers:key={MACHINE},valueonly)"
    date, _, label = workspace.repository.ask("log", "-1", "--no-show-signature", shape, commit).partition(" ")
    label = one_line(workspace.redactor.redact(printable(label)), 80)
    return Side(label.rpartition(" (")[0] or label, label == machine_label(workspace), dates.parse_time(date))
