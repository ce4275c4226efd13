"""Finds the agent session and the folder from which memvault is being called.

A note saved in a private or excluded session is kept from teams through its link to that session. A wrong link is
worse than none, so where the evidence fits two sessions the answer is "".
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from memvault.core.capture import open_sessions
from memvault.core.capture.hook_metadata import recall
from memvault.core.workspace import Workspace
from memvault.system.ancestors import programs_above


@dataclass(frozen=True)
class Caller:
    """What one request to a server says about where it comes from."""

    session_id: str = ""
    folder: str = ""
    is_remote: bool = False  # it came over HTTP, so the server's own environment says nothing about it


_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


@contextmanager
def called_by(caller: Caller) -> Iterator[None]:
    """Make `running_session` and `calling_folder` answer for this caller while a server handles its request."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def running_session(workspace: Workspace) -> str:
    """Return the id of the agent session that is calling, as its host's reader gives it, or "" if it isn't known."""
    caller = _caller.get()
    if caller and (caller.session_id or caller.is_remote):
        return caller.session_id
    agents = open_sessions.agents_in_environment()
    nearest, session_id = open_sessions.of_nearest_process(str(workspace.home))
    if nearest and nearest not in (*open_sessions.SESSION_VARIABLES, *open_sessions.HOST_VARIABLES):
        return session_id  # only its process tells of this host
    if caller and agents.keys() <= {"cursor"}:
        # The host tells its server nothing. Claude Code always does, so a session of its own isn't the caller.
        in_folder = open_sessions.in_folder(str(workspace.home), calling_folder())
        fitting = [session_id for host, session_id in in_folder if host != "claude-code"]
        return fitting[0] if len(fitting) == 1 else ""
    sessions = {host: _present_session(workspace, host, named) for host, named in agents.items()}
    host = _innermost_host(str(workspace.home), agents, sessions)
    return sessions[host] if host else ""


def calling_folder() -> str:
    """Return the folder in which the calling agent or person works, or "" if it isn't known."""
    caller = _caller.get()
    if caller and (caller.folder or caller.is_remote):
        return caller.folder
    try:
        return os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    except OSError:  # the folder was deleted
        return ""


def _present_session(workspace: Workspace, host: str, named: str) -> str:
    """Return the session that a host above this process is in now. `named` is the one that its variable names."""
    if host == "claude-code":
        return _claude_code_session(workspace, named)
    if host == "gemini":  # it names the session only to its hooks
        sessions = open_sessions.by_process(str(workspace.home), host)
        return next((sessions[each.identity] for each in programs_above() if each.identity in sessions), "")
    is_server = _caller.get() is not None
    return "" if is_server else named  # a server outlives the session that started it


def _claude_code_session(workspace: Workspace, named: str) -> str:
    """Return Claude Code's present session. After /clear or /resume, a server's variable names an earlier one."""
    home = str(workspace.home)
    sessions = open_sessions.by_process(home, "claude-code")
    if sessions and _caller.get():
        parent = next(programs_above(), None)
        if parent and parent.identity in sessions:
            return sessions[parent.identity]
    # Without a record of the process, follow what the worker noted of each /clear.
    chain = [named]
    while not open_sessions.has(home, chain[-1]):
        following = recall(workspace, chain[-1]).get("next")
        if not following or following in chain:
            break
        chain.append(following)
    return chain[-1]


def _innermost_host(home: str, agents: dict[str, str], sessions: dict[str, str]) -> str:
    """Return the host that is really calling, or "" if that can't be told.

    An agent that was started from another's shell passes on the variables of both. The inner one is the one whose
    hook saw the other's variables. If no hook did, it is the one whose hook hasn't run.
    """
    inner, unrecorded = [], []
    for host, session_id in sessions.items():
        inherited = open_sessions.inherited_by(home, session_id)
        if inherited is None:
            unrecorded.append(host)
        elif all(inherited.get(other) == named for other, named in agents.items() if other != host):
            inner.append(host)
    candidates = inner or unrecorded
    return candidates[0] if len(candidates) == 1 else ""
