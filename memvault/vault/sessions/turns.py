"""Reads the turns of a session note, however its owner has edited it, and joins a session's files."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from memvault.dates import parse_time
from memvault.model import Role, Turn
from memvault.vault.notes.escape import unescape
from memvault.vault.sessions.callouts import Call, calls, sections, session_calls

__all__ = ["Call", "calls", "join", "join_escaped", "rewrite", "sections", "session_calls", "split", "start_of"]

# A formatter may put blank lines under the heading, and write the time's emphasis with underscores.
# The pattern starts with fixed text and not with `^`, which `re` would try at every character.
_HEADING = re.compile(
    r"# (?<![^\n]# )(\d{1,9}) · (User|Assistant)\b[ \t]*(.*)\n?"
    r"(?:\s*+[*_]{1,2}(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC[*_]{1,2}[ \t\r]*$)?",
    re.MULTILINE,
)


def split(body: str) -> list[Turn]:
    """Return the turns in one file's body, still escaped. Text that the user put above the first is turn 0."""
    headings = list(_HEADING.finditer(body))
    preface = body[: headings[0].start() if headings else None].strip()
    turns = [Turn(0, "user", None, preface)] if preface else []
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        role: Role = "user" if heading[2] == "User" else "assistant"
        text = heading[3] + body[heading.end() : following.start() if following else None]
        turns.append(Turn(int(heading[1]), role, parse_time(heading[4]), text.strip("\n")))
    return turns


def start_of(body: str, number: int) -> int | None:
    """Return where a turn's heading is in one file's body, or None if it isn't there or a later turn is above it."""
    heading = next((each for each in _HEADING.finditer(body) if int(each[1]) >= number), None)
    return heading.start() if heading and int(heading[1]) == number else None


def rewrite(body: str, change: Callable[[Role, str], str]) -> str:
    """Return one file's body with the text of each turn passed through `change`, and all else as it is."""
    headings = list(_HEADING.finditer(body))
    starts = [len(body) - len(body.lstrip()), *(heading.start(3) for heading in headings)]
    ends = [*(heading.start() for heading in headings), len(body)]
    pieces, done = [], 0
    for heading, start, end in zip([None, *headings], starts, ends, strict=True):
        role: Role = "assistant" if heading and heading[2] == "Assistant" else "user"
        pieces += [body[done:start], change(role, body[start:end])]
        done = end
    return "".join(pieces)


def join(parts: Iterable[tuple[str, str]]) -> list[Turn]:
    """Return a session's turns, unescaped for reading. Each of its files is given as (writer, body)."""
    return [replace(turn, text=unescape(turn.text)) for turn in join_escaped(parts)]


def join_escaped(parts: Iterable[tuple[str, str]]) -> list[Turn]:
    """Return a session's turns, still escaped for parsing. Each of its files is given as (writer, body).

    Two machines may both hold a turn. If one's text contains the other's, only the longer is kept.
    """
    pieces: dict[tuple[int, Role], list[tuple[str, Turn]]] = {}
    for writer, body in parts:
        for turn in split(body):
            same = pieces.setdefault((turn.number, turn.role), [])
            if any(other != writer and turn.text in earlier.text for other, earlier in same):
                continue
            same[:] = [(other, earlier) for other, earlier in same if other == writer or earlier.text not in turn.text]
            same.append((writer, turn))
    joined = []
    for key in sorted(pieces):
        ordered = sorted((turn for _, turn in pieces[key]), key=lambda turn: turn.at.timestamp() if turn.at else 0)
        joined.append(replace(ordered[0], text="\n\n".join(turn.text for turn in ordered)))
    return joined
