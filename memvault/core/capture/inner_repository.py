"""Finds the repository in which a session works when it was started in a folder above that."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, islice

from memvault.core.capture.named_paths import Named, paths_in
from memvault.core.projects.folders import Folders
from memvault.events import Event, Session, ToolCall

_MOST_EVENTS = 2000  # are held in memory to look at
_LEAST_SHARE = 2 / 3


def inner_repository(session: Session, folders: Folders, filed_under: str, whole: Callable[[], Iterable[Event]]) -> str:
    """Return the top folder of the one repository below a session's folder that most of its work is in, or "".

    The session's events stay unread. If it was captured before, and so is `filed_under` a project, they may be only
    its latest; `whole` reads them from the start.
    """
    if not os.path.isdir(session.cwd) or folders.repository_of(session.cwd):
        return ""
    rest = iter(session.events)
    events = list(islice(rest, _MOST_EVENTS))
    session.events = chain(events, rest)
    weights = _weights(events, session.cwd, folders)
    if filed_under and filed_under != folders.checkout(session.cwd).project:  # it moves only once
        return next((top for top in weights if folders.checkout(top).project == filed_under), "")
    if (filed_under and weights) or len(events) == _MOST_EVENTS:
        weights = _weights(whole(), session.cwd, folders)
    for top, weight in weights.most_common(1):
        # One look into a repository isn't work in it.
        if weight > 1 and weight >= _LEAST_SHARE * weights.total():
            return top
    return ""


def _weights(events: Iterable[Event], start: str, folders: Folders) -> Counter[str]:
    """Return how much work the events do in each repository below a folder."""
    weights: Counter[str] = Counter()
    inside = f"{start.rstrip('/')}/"
    for call in (event for event in events if isinstance(event, ToolCall)):
        named = {os.path.normpath(path) for path, how in paths_in(call) if how is not Named.WORD}
        places = {path for path in (call.cwd, *named) if path.startswith(inside) and os.path.lexists(path)}
        if call.path:  # a file that it wrote may be gone again
            places.add(os.path.dirname(os.path.normpath(os.path.join(call.cwd, call.path))))
        checkouts = filter(None, map(folders.repository_of, places))
        for top in {checkout.top for checkout in checkouts if checkout.top.startswith(inside)}:
            weights[top] += 3 if call.changes_path else 1
    return weights
