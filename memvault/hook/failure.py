"""Answers a failed command with what resolved its error before. This runs after every command, so it imports little."""

import json
import os

from memvault.index.evidence.errors import Error, error_in
from memvault.index.evidence.steps import Step, split

TYPE_CHECKING = False  # importing `typing` would slow the hook
if TYPE_CHECKING:
    from memvault.core.lessons.known_fix import Clearance
    from memvault.core.workspace import Workspace
    from memvault.index.catalog.evidence_rows import Met

    # The vault's state folder, the recoveries from the error, which may be told, and whether usage is logged.
    Found = tuple[str, list[Met], Clearance, bool]


def answer(home: str, details: dict[str, str], command: str, output: str, has_failed: bool) -> str:
    """Return a line on what resolved a command's error before, or "". A session is told of each error once."""
    steps = split(command)
    if not (error := error_in(output, has_failed, steps)):
        return ""
    session_id = details.get("session_id", "")
    is_settled, found = _stored(home, error, session_id)
    if not is_settled:
        from memvault.hook.reply import with_workspace

        found = with_workspace(home, lambda workspace: _worked_out(workspace, error, session_id))
    return _told(found, details, steps, error) if found else ""


def answer_from(workspace: "Workspace", details: dict[str, str], command: str, output: str) -> str:
    """Return the same line as `answer` for a failed command, using a vault that is already open."""
    steps = split(command)
    error = error_in(output, True, steps)
    return _told(_worked_out(workspace, error, ""), details, steps, error) if error else ""


def _stored(home: str, error: Error, session_id: str) -> "tuple[bool, Found | None]":
    """Return whether the catalog can answer without a refresh, and the recoveries that it has for the error."""
    from memvault.core.context.basis import catalogs, holds
    from memvault.index.catalog import evidence_rows, read_only
    from memvault.index.catalog.changed_files import stamp_at

    files = catalogs(home)
    is_settled, outdated = True, 0
    for state, file in files:
        try:
            catalog = read_only.ReadOnlyCatalog(file)
            try:
                met = evidence_rows.recoveries_from(catalog, error.key, session_id)
                stored = json.loads(catalog.opening(evidence_rows.CLEARANCE) or "null") if met else None
            finally:
                catalog.close()
        except read_only.Error as problem:
            outdated += "no such table" in str(problem)  # an earlier release made it
            continue  # the worker is rebuilding it, or will
        if stored and holds(basis := stored["basis"]):
            top = os.fsencode(basis["tops"][0][0])
            if all(each["stamp"] == stamp_at(os.path.join(top, each["path"])) != 0 for each in met):
                return True, (state, met, stored["clearance"], basis["is_counted"])
        is_settled = is_settled and not met
    return is_settled and outdated < len(files), None


def _worked_out(workspace: "Workspace", error: Error, session_id: str) -> "Found":
    from memvault.core.context.precompute import clearance
    from memvault.index.catalog.evidence_rows import recoveries_from

    catalog = workspace.catalog
    # The hook's own refresh passes over old sessions, from which the user may have deleted something.
    catalog.update([os.fsdecode(each["path"]) for each in recoveries_from(catalog, error.key, session_id)])
    met = recoveries_from(catalog, error.key, session_id)
    return str(workspace.state), met, clearance(workspace), workspace.config.track_usage


def _told(found: "Found", details: dict[str, str], steps: list[Step], error: Error) -> str:
    from memvault.core.context import usage_log
    from memvault.core.lessons.known_fix import key_of, known_fix

    state, met, clearance, is_counted = found
    ours: list[str] = []

    def is_ours(project: str) -> bool:
        folder = os.environ.get("CLAUDE_PROJECT_DIR") or details.get("cwd", "")
        if (details.get("project") or clearance["checkouts"].get(folder)) == project:
            return True  # the usual case, which needs no import
        from memvault.core.projects.resolve import current_project, matching_projects

        ours[:] = ours or [details.get("project") or current_project(details.get("cwd", ""))]
        return bool(matching_projects(clearance["aliases"].get(ours[0], ours[0]), {project}))

    hint = known_fix(met, steps, error, clearance, is_ours)
    if not hint or not _is_first_time(state, details, key_of(hint[1]["recovery"])):
        return ""
    if is_counted:
        usage_log.append(state, "tool-failed", hint[0], helps=[usage_log.KNOWN_FIX])
    return hint[0]


def _is_first_time(state: str, details: dict[str, str], key: str) -> bool:
    """Return True for only one of a session's calls about an error, even if they run at once.

    A subagent doesn't see what its parent was told, so it counts as a session of its own.
    """
    from binascii import crc32

    if not details.get("session_id"):
        return True
    parts = details["session_id"], details.get("agent_id", ""), key
    name = "".join(f"{crc32(part.encode(errors='replace')):08x}" for part in parts)
    try:
        os.makedirs(os.path.join(state, "told"), exist_ok=True)
        os.close(os.open(os.path.join(state, "told", f"{name}.fix"), os.O_CREAT | os.O_EXCL, 0o600))
    except OSError:
        return False
    return True
