"""Prepares a session for the viewer: its turns, their pages, and a line for each turn."""

import re

from memvault.core.notes.read import escaped_body
from memvault.core.workspace import Workspace
from memvault.model import Note, Turn
from memvault.text import one_line
from memvault.vault.sessions import turns
from memvault.vault.sessions.callouts import Callout, blocks
from memvault.vault.sessions.writer import writer_of

_DECORATION = re.compile(r"```\w*|[`*]|^#+ ", re.MULTILINE)
_PAGE_TURNS = 60
_PAGE_CHARACTERS = 150_000


def escaped_turns(workspace: Workspace, session: Note) -> list[Turn]:
    parts = workspace.catalog.parts(session.id).items()
    return turns.join_escaped((writer_of(part), escaped_body(workspace, path)) for part, path in parts)


def pages(everything: list[Turn]) -> list[list[Turn]]:
    """Split turns into pages. A page ends before a prompt, and earlier pages stay the same as a session grows."""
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
    """Return a turn's first words, or the name of its first callout."""
    first = next(blocks(turn.text), "")
    return one_line(first.name if isinstance(first, Callout) else _DECORATION.sub("", first[:1000]), 90)
