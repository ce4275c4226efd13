"""A note as a person reads it: prose, and the things that are folded between."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memvault.core.notes.read import escaped_body
from memvault.core.workspace import Workspace
from memvault.model import Note, Turn
from memvault.text import one_line
from memvault.vault.notes.escape import JOINER, unescape
from memvault.vault.sessions import turns
from memvault.vault.sessions.writer import writer_of

_CALLOUT = re.compile(r"^> \[!([a-z]+)\]- (.*)((?:\n>.*)*)", re.MULTILINE)
_QUOTING = re.compile(r"^> ?", re.MULTILINE)
_DECORATION = re.compile(r"```\w*|[`*]|^#+ ", re.MULTILINE)
_PAGE_TURNS = 60
_PAGE_CHARACTERS = 150_000


@dataclass(frozen=True)
class Fold:
    style: str  # `example` is a tool call, `failure` one that failed, `info` an event, `quote` thinking
    name: str
    subject: str
    body: str  # markdown

    @property
    def is_call(self) -> bool:
        return self.style in ("example", "failure")

    @property
    def tool(self) -> str:
        return self.name.removesuffix(" failed") if self.is_call else self.name


def escaped_turns(workspace: Workspace, session: Note) -> list[Turn]:
    parts = workspace.catalog.parts(session.id).items()
    # Joining unescapes once.
    return turns.join(
        (writer_of(part), escaped_body(workspace, path).replace(JOINER, JOINER * 2)) for part, path in parts
    )


def pages(everything: list[Turn]) -> list[list[Turn]]:
    """A page ends before a prompt, and a session that grows keeps its earlier pages."""
    found: list[list[Turn]] = [[]]
    size = 0
    for turn in everything:
        if turn.role == "user" and (size > _PAGE_CHARACTERS or len(found[-1]) >= _PAGE_TURNS):
            found.append([])
            size = 0
        found[-1].append(turn)
        size += len(turn.text)
    return found


def gist(turn: Turn) -> str:
    first = next(blocks(turn.text), "")
    return one_line(first.name if isinstance(first, Fold) else _DECORATION.sub("", first[:1000]), 90)


def blocks(text: str) -> Iterator[str | Fold]:
    start = 0
    for callout in _CALLOUT.finditer(text):
        if prose := text[start : callout.start()].strip("\n"):
            yield unescape(prose)
        name, _, subject = unescape(callout[2]).partition(" · ")
        yield Fold(callout[1], name, subject, unescape(_QUOTING.sub("", callout[3])).strip("\n"))
        start = callout.end()
    if prose := text[start:].strip("\n"):
        yield unescape(prose)
