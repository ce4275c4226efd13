"""Prepares a session for the viewer: its turns, their pages, and a line for each turn."""

from memvault.model import Turn
from memvault.text import one_line
from memvault.vault.sessions import messages
from memvault.vault.sessions.callouts import Callout, blocks

_PAGE_TURNS = 60
_PAGE_CHARACTERS = 150_000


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


def gist(prompt: Turn) -> str:
    """Return a prompt's first words as they were typed, or the name of its first callout."""
    first = next(blocks(prompt.text), "")
    if isinstance(first, Callout):
        return one_line(first.name, 90)
    return one_line(" ".join(text for _, text in messages.in_prompt(first[:1000])), 90)
