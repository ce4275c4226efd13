"""Keeps what another agent or the client wrote in the user's name from being stored as the user's."""

from memvault.events import Aside, Speech
from memvault.relayed import joined, split


def or_typed(speech: Speech) -> Speech | Aside:
    """Return a message as it is or, if it is a prompt that the user typed none of, as an aside with the same key."""
    found, rest = split(speech.text) if speech.role == "user" else ([], "")
    if rest or not found:
        return speech
    title, text = joined(found)
    return Aside(key=speech.key, role="assistant", at=speech.at, cwd=speech.cwd, title=title, text=text)
