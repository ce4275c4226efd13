"""Counts of what the vault holds, and of what agents were sent."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from memvault.core.capture.bookmarks import Bookmarks
from memvault.core.context import usage, usage_log
from memvault.core.notes import session_days
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import list_notes
from memvault.core.workspace import Workspace
from memvault.policy import Use

_BYTES_A_TOKEN = 4


@dataclass(frozen=True)
class Stats:
    notes: dict[str, int]
    projects: dict[str, int]
    tokens_sent: int
    tokens_by_tool: dict[str, int]
    tokens_by_day: dict[str, int]
    tokens_saved: int  # compared with reading each raw transcript that replies drew on, once a day
    spoke: dict[str, int]  # how often each kind of help was given unasked


@dataclass(frozen=True)
class Usage:
    by_tool: Counter[str]
    by_day: Counter[str]
    saved: int
    helps: Counter[str]


def stats(workspace: Workspace) -> Stats:
    notes = list_notes(workspace, Filters(), use=Use.FIND)
    tokens = sent(workspace)
    return Stats(
        session_days.by_kind(notes),
        dict(session_days.by_project(notes).most_common()),
        tokens.by_tool.total(),
        dict(tokens.by_tool),
        dict(tokens.by_day),
        tokens.saved,
        {name: tokens.helps[name] for name in usage_log.HELPS},
    )


def sent(workspace: Workspace) -> Usage:
    """Return the tokens sent to agents, by tool and by day, and the tokens that this saved."""
    with closing(Bookmarks.of(workspace)) as bookmarks:
        sizes = bookmarks.sizes()
    by_tool, by_day, helps = Counter[str](), Counter[str](), Counter[str]()
    drawn_on, spent = set(), 0
    for use in usage.uses(workspace):
        by_tool[use.tool] += use.tokens
        by_day[use.day] += use.tokens
        helps += use.helps
        if known := [(use.day, session) for session in use.sessions if session in sizes]:
            drawn_on.update(known)
            spent += use.tokens
    raw = sum(sizes[session] for _, session in drawn_on) // _BYTES_A_TOKEN
    return Usage(by_tool, by_day, raw - spent, helps)
