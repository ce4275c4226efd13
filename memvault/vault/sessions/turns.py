"""Reads the turns of a session note, however its owner has edited it, and joins a session's files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from memvault.dates import parse_time
from memvault.model import Role, Turn
from memvault.vault.notes.escape import unescape

_HEADING = re.compile(
    r"^# (\d{1,9}) · (User|Assistant)\b[ \t]*(.*)\n?(?:\*(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC\*[ \t]*$)?", re.MULTILINE
)
_CALLOUT = re.compile(r"^> \[![a-z]+\]- (.*(?:\n>.*)*)", re.MULTILINE)
_FENCED = re.compile(r"^(```+)[a-z]*\n(.*?)\n\1$", re.MULTILINE | re.DOTALL)
_QUOTING = re.compile(r"^> ?(?:```+[a-z]*$\n?)?", re.MULTILINE)


def split(body: str) -> list[Turn]:
    """Turns whose text is still escaped. What the user wrote above the first one is turn 0."""
    headings = list(_HEADING.finditer(body))
    preface = body[: headings[0].start() if headings else None].strip()
    turns = [Turn(0, "user", None, preface)] if preface else []
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        role: Role = "user" if heading[2] == "User" else "assistant"
        text = heading[3] + body[heading.end() : following.start() if following else None]
        turns.append(Turn(int(heading[1]), role, parse_time(heading[4]), text.strip("\n")))
    return turns


def sections(text: str) -> Iterator[tuple[bool, str]]:
    """A turn's plain text in order, each piece with whether it is prose or was folded."""
    for index, piece in enumerate(_CALLOUT.split(text) if "> [!" in text else [text]):
        is_prose = index % 2 == 0
        if plain := unescape(piece if is_prose else _QUOTING.sub("", piece)).strip():
            yield is_prose, plain


def calls(text: str) -> Iterator[tuple[str, str, str, str, bool]]:
    """Each tool call in a turn: its name, subject, input and output, and whether it failed."""
    for callout in _CALLOUT.findall(text):
        title, _, body = unescape(re.sub(r"(?m)^> ?", "", callout)).partition("\n")
        name, _, subject = title.partition(" · ")
        detail, output, *_ = [*(block for _, block in _FENCED.findall(body)), "", ""]
        if not name.removesuffix(" failed").endswith(" result"):
            yield name.removesuffix(" failed"), subject, detail, output, name.endswith(" failed")


def join(parts: Iterable[tuple[str, str]]) -> list[Turn]:
    """One session from its files, each given as (writer, body). Two machines may both hold a turn."""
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
        joined.append(replace(ordered[0], text=unescape("\n\n".join(turn.text for turn in ordered))))
    return joined
