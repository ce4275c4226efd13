"""Finds the repository in which a session works when it was started in a folder above that."""

import os
from collections import Counter
from itertools import chain, islice

from memvault.core.capture.named_paths import paths_in
from memvault.core.projects.excluded import ExcludedFolders
from memvault.model import Session, ToolCall

_MOST_EVENTS = 2000  # are held in memory to look at
_LEAST_SHARE = 2 / 3


def inner_repository(session: Session, excluded: ExcludedFolders) -> str:
    """Return the top folder of the one repository below a session's folder that most of its work is in, or "".

    The session's events stay unread.
    """
    folders = excluded.folders
    if not os.path.isdir(session.cwd) or folders.repository_of(session.cwd):
        return ""
    rest = iter(session.events)
    events = list(islice(rest, _MOST_EVENTS))
    session.events = chain(events, rest)
    weights: Counter[str] = Counter()
    for call in (event for event in events if isinstance(event, ToolCall)):
        below = {os.path.normpath(path) for path in chain([call.cwd], paths_in(call))}
        firsts = {path for path in below if path.startswith(f"{session.cwd.rstrip('/')}/") and os.path.lexists(path)}
        if call.path:  # a file that it wrote may be gone again
            firsts.add(os.path.dirname(os.path.normpath(os.path.join(call.cwd, call.path))))
        checkouts = filter(None, map(folders.repository_of, firsts))
        for top in {checkout.top for checkout in checkouts if checkout.top.startswith(session.cwd)}:
            weights[top] += 3 if call.changes_path else 1
    for top, weight in weights.most_common(1):
        # One look into a repository isn't work in it.
        if weight > 1 and weight >= _LEAST_SHARE * weights.total() and not excluded.covers(top):
            return top
    return ""
