"""Recognises what `memvault resume` gave a host, so that capture takes only the turns that follow it.

The signs are in the conversation's own text. So they work with every reader, survive a fork, and need no local state.
A rebuilt history opens with a heading that names a time, and all of its records have that time. A prompt to paste opens
with a heading too, and closes with a checksum.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain
from urllib.parse import quote, unquote

from memvault.core.capture import hook_metadata
from memvault.core.workspace import Workspace
from memvault.dates import parse_time, stamp
from memvault.events import Aside, Event, Resumed, Session, Speech
from memvault.text import digest

TITLE_PREFIX = "Resumed: "

_OPENING = "[memvault resumes "
_HEADING = re.compile(rf"{re.escape(_OPENING)}(\S+) after turn (\d{{1,9}}), ref (\w+)(?:, rebuilt (\S+))?\]")
_CLOSING = re.compile(r"\[memvault: end of the earlier session, ref (\w+)\]")


def heading(resumed: Resumed, rebuilt: datetime | None = None) -> str:
    """Return the line that opens a history whose records have the time `rebuilt`, or else a prompt to paste."""
    when = f", rebuilt {stamp(rebuilt)}" if rebuilt else ""
    return f"{_OPENING}{quote(resumed.note_id, safe='')} after turn {resumed.turn}, ref {resumed.private_id}{when}]"


def enclosed(resumed: Resumed, text: str) -> str:
    """Return a prompt to paste, of which capture will keep only the link to its origin."""
    return f"{heading(resumed)}\n{text}\n\n[memvault: end of the earlier session, ref {_checksum(text)}]"


def drop_earlier_turns(workspace: Workspace, session: Session) -> None:
    """Drop the events that `memvault resume` gave a session, and set `session.resumed` if it continues another.

    That is set at once if the session opens with a heading, and otherwise when its events reach one.
    """
    events = _own_events(workspace, session, iter(session.events))
    first = next(events, None)
    session.events = chain([first] if first else [], events)


def known_origin(workspace: Workspace, session_id: str) -> Resumed | None:
    """Return what a session resumes, if its transcript has been read and said so."""
    known = _known_heading(workspace, session_id)
    return _origin(known) if known else None


def own_titles(session: Session) -> list[str]:
    """Return a session's titles without those that only repeat its origin's title or the heading."""
    if not session.resumed:
        return session.titles
    return [title for title in session.titles if not title.startswith((TITLE_PREFIX, _OPENING.split()[0]))]


def _own_events(workspace: Workspace, session: Session, events: Iterator[Event]) -> Iterator[Event]:
    # A reading that starts at a bookmark has passed the heading. Without the local state there is no bookmark either.
    known = _known_heading(workspace, session.session_id)
    session.resumed, rebuilt = (_origin(known), parse_time(known[4])) if known else (None, None)
    for event in events:
        text = event.text if isinstance(event, Speech) and event.role == "user" else ""
        if found := _HEADING.search(text):
            closings = _CLOSING.finditer(text, found.end())
            closing = next((each for each in closings if each[1] == _checksum(text[found.end() : each.start()])), None)
            is_rebuilt = bool(found[4]) and event.at == parse_time(found[4])
            # A prompt that was edited has words of the user's in it, so all of it is kept.
            is_pasted = not found[4] and bool(_CLOSING.search(text, found.end()))
            if (is_rebuilt or is_pasted) and not session.resumed:
                session.resumed, rebuilt = _origin(found), parse_time(found[4])
                hook_metadata.remember(workspace, session.session_id, {"resumed": found[0]})
            if closing and not is_rebuilt:
                assert isinstance(event, Speech)
                if own := f"{text[: found.start()]}\n\n{text[closing.end() :]}".strip():
                    event = replace(event, text=own)
                else:
                    title = f"Resumed from {_origin(found).note_id}"
                    event = Aside(key=event.key, role="user", at=event.at, cwd=event.cwd, twin=event.twin, title=title)
        if not rebuilt or event.at != rebuilt:
            yield event


def _known_heading(workspace: Workspace, session_id: str) -> re.Match[str] | None:
    return _HEADING.match(hook_metadata.recall(workspace, session_id).get("resumed", ""))


def _origin(found: re.Match[str]) -> Resumed:
    return Resumed(unquote(found[1]), int(found[2]), found[3])


def _checksum(text: str) -> str:
    """Return a hash of a text's letters and digits, which stay as they are when a host rewraps a paste."""
    return digest(re.sub(r"[\W_]+", "", text), length=8)
