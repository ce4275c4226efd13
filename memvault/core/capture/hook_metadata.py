"""What only a session's own hook can know about it, kept until its transcript is read."""

import json
from pathlib import Path

from memvault.core.projects.folders import Folders
from memvault.core.workspace import Workspace
from memvault.events import Session
from memvault.files import write_atomic
from memvault.model import known_to_host
from memvault.system import profiles, worker_process
from memvault.system.paths import absolute
from memvault.system.state import load_state
from memvault.text import digest


def take_in(workspace: Workspace, details: dict[str, str]) -> None:
    """Remember what one hook's request says about its session."""
    session_id, cleared = details.get("session_id", ""), f"cleared in {details.get('cwd', '')}"
    remember(workspace, session_id, {key: details.get(key, "") for key in ("project", "tags", "cwd")})
    profiles.remember(str(workspace.home), [details.get("transcript_path", "")])
    if details.get("cwd") and not recall(workspace, session_id).get("place"):
        # A worktree may be removed, or its path reused, before the transcript is read.
        remember(workspace, session_id, {"place": Folders(workspace).in_main_checkout(details["cwd"])})
    if details.get("reason") == "clear":
        remember(workspace, cleared, {"session": session_id})
    elif details.get("source") == "clear":
        remember(workspace, recall(workspace, cleared).get("session", ""), {"next": session_id})


def take_in_waiting(workspace: Workspace) -> None:
    """Remember what the requests that no worker has served say about their sessions.

    A worker may be busy, or may have failed, before it comes to the one that gives a session's project or tags.
    """
    for request in (*worker_process.set_aside(str(workspace.home)), *worker_process.waiting(str(workspace.home))):
        details = worker_process.details_of(request)
        vault = Path(absolute(details.get("vault") or workspace.config.vault)).resolve()
        if vault in workspace.vaults().folders.values():
            take_in(workspace, details)
            if request.endswith(worker_process.SET_ASIDE):
                Path(request).unlink(missing_ok=True)


def ancestors(workspace: Workspace, session: Session) -> dict[str, str]:
    """Return the folder of each session above a subagent, by id, nearest first.

    A transcript names only its parent, so the parent is remembered for this session's own subagents.
    """
    found, parent = {}, {"parent": session.parent_session_id, "parent_cwd": session.parent_cwd}
    if not session.session_id.startswith(f"{session.parent_session_id}/"):
        remember(workspace, session.session_id, parent)
    while (name := parent.get("parent")) and name not in found:
        found[name], parent = parent.get("parent_cwd", ""), recall(workspace, name)
    return found


def remember(workspace: Workspace, session_id: str, hints: dict[str, str]) -> None:
    """Add to what is known of a session. An empty value changes nothing."""
    if session_id and any(hints.values()):
        known = recall(workspace, session_id)
        merged = known | {key: value for key, value in hints.items() if value}
        if merged != known:
            write_atomic(_file(workspace, session_id), json.dumps(merged).encode())


def recall(workspace: Workspace, session_id: str) -> dict[str, str]:
    """Return what has been remembered of a session."""
    return load_state(_file(workspace, session_id), dict, {})


def _file(workspace: Workspace, session_id: str) -> Path:
    return workspace.shared_state / "hints" / f"{digest(known_to_host(session_id))}.json"
