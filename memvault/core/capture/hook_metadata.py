"""What only a session's own hook can know about it, kept until its transcript is read."""

import json
from collections.abc import Callable
from pathlib import Path

from memvault.core.workspace import Workspace
from memvault.files import read_if_present, write_atomic
from memvault.model import Session, known_to_host
from memvault.system import worker_process
from memvault.system.paths import absolute
from memvault.text import digest
from memvault.transcripts.common import documents
from memvault.transcripts.common.paths import is_absolute


def take_in(workspace: Workspace, details: dict[str, str]) -> None:
    """From one hook's request."""
    session_id, cleared = details.get("session_id", ""), f"cleared in {details.get('cwd', '')}"
    _remember(workspace, session_id, {key: details.get(key, "") for key in ("project", "tags", "cwd")})
    if details.get("reason") == "clear":
        _remember(workspace, cleared, {"session": session_id})
    elif details.get("source") == "clear":
        _remember(workspace, recall(workspace, cleared).get("session", ""), {"next": session_id})


def take_in_waiting(workspace: Workspace) -> None:
    """A worker may be busy, or may have failed, before it came to the hook that gave a session's project or tags."""
    for request in (*worker_process.set_aside(str(workspace.home)), *worker_process.waiting(str(workspace.home))):
        details = worker_process.details_of(request)
        if Path(absolute(details.get("vault") or workspace.config.vault)).resolve() == workspace.root:
            take_in(workspace, details)
            if request.endswith(worker_process.SET_ASIDE):
                Path(request).unlink(missing_ok=True)


def locate(workspace: Workspace, session: Session, alias: Callable[[str], str]) -> None:
    """Give a session its folder, if its host stored none or only a name for it. Exclusion depends on that."""
    if is_absolute(session.cwd):
        return
    hinted = recall(workspace, session.parent_session_id or session.session_id).get("cwd")
    excluded = list(map(absolute, workspace.config.exclude))
    known = [*excluded, *(documents.small(workspace.state / "folders.json") or {})]
    fitting = [folder for folder in known if alias(folder) == session.cwd]
    fitting += [folder for folder in excluded if session.cwd.startswith(f"{alias(folder)}-")]  # a deleted subfolder
    session.cwd = hinted or next(iter(fitting), session.cwd)


def ancestors(workspace: Workspace, session: Session) -> dict[str, str]:
    """The folder of each session above a subagent. A transcript names only its parent, so that is kept for its own."""
    found, parent = {}, {"parent": session.parent_session_id, "parent_cwd": session.parent_cwd}
    if not session.session_id.startswith(f"{session.parent_session_id}/"):
        _remember(workspace, session.session_id, parent)
    while (name := parent.get("parent")) and name not in found:
        found[name], parent = parent.get("parent_cwd", ""), recall(workspace, name)
    return found


def _remember(workspace: Workspace, session_id: str, hints: dict[str, str]) -> None:
    if session_id and any(hints.values()):
        known = recall(workspace, session_id)
        merged = known | {key: value for key, value in hints.items() if value}
        if merged != known:
            write_atomic(_file(workspace, session_id), json.dumps(merged).encode())


def recall(workspace: Workspace, session_id: str) -> dict[str, str]:
    try:
        return dict(json.loads(read_if_present(_file(workspace, session_id)) or "{}"))
    except (ValueError, TypeError):
        return {}


def _file(workspace: Workspace, session_id: str) -> Path:
    return workspace.state / "hints" / f"{digest(known_to_host(session_id))}.json"
