"""Shortens a session to its prose, with one line for each run of tool calls."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

from memvault.core.notes.read import Content
from memvault.text import count, one_line
from memvault.vault.sessions.callouts import LATE, Callout, blocks

_LINE = 240  # characters
_SUBJECT = 60


def brief(content: Content) -> Content:
    """Return the content with its tool calls shrunk. A note that isn't a session stays as it is."""
    shown = {turn.number for turn in content.turns}
    turns = [replace(turn, text=_shrunk(turn.text)) for turn in content.escaped_turns if turn.number in shown]
    return content.with_turns(turns) if turns else content


def _shrunk(turn: str) -> str:
    parts = []
    for is_call, run in groupby(blocks(turn), key=lambda block: isinstance(block, Callout) and block.is_call):
        if is_call:
            parts.append(_line([block for block in run if isinstance(block, Callout)]))
        else:
            parts += [block if isinstance(block, str) else f"[{_title(block)}]" for block in run]
    return "\n\n".join(parts)


def _line(run: list[Callout]) -> str:
    """Return a line that names each call of a run or, if they are too many, counts them by tool."""
    calls = [call for call in run if not call.tool.endswith(LATE) or call.failed] or run
    line = "; ".join(map(_title, calls))
    if len(line) > _LINE:
        tools = Counter(call.name for call in calls)
        line = one_line(", ".join(f"{name} ×{number}" for name, number in tools.items()), _LINE)
    return f"[{count(len(calls), 'tool call')}: {line}]"


def _title(callout: Callout) -> str:
    return f"{callout.name} {one_line(callout.subject, _SUBJECT)}".rstrip()
