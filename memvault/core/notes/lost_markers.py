"""Puts back markers that were deleted by hand. Without them, the next scan would capture their sessions again."""

import json
from pathlib import Path

from memvault.core.workspace import Workspace
from memvault.files import write_atomic
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.system.state import load_state
from memvault.vault import layout, markers

# The subject of the commit by which other machines know that an exclusion was lifted on purpose.
INCLUDE_MESSAGE = "Include a session"


def restore_markers(workspace: Workspace, pulled_since: str = "") -> int:
    """Put back the markers that have gone since the last call, and return how many.

    Use under the write lock. After a pull, give the commit from before it: a marker may have been written and deleted
    on other machines meanwhile.
    """
    present = workspace.catalog.markers().paths()
    seen: set[str] | None = load_state(_seen_file(workspace), set, None)
    gone = set(seen or ())
    if seen is None or pulled_since:
        commits = "HEAD" if seen is None else f"{pulled_since}..HEAD"
        listing = "--diff-filter=D", "--no-renames", "--name-only", "--format=", "-z"
        gone |= set(workspace.repository.ask("log", *listing, commits, "--", *markers.FOLDERS).split("\0"))
    if seen is None:
        gone |= workspace.repository.tree(workspace.repository.head(), *markers.FOLDERS).keys()
    if lost := list(filter(markers.is_marker, gone - present)):
        workspace.catalog.refresh()  # their notes may be back
    restored = {path for path in lost if _restore(workspace, path)}
    workspace.store.apply()
    if seen != present | restored:
        accept_markers(workspace)
    return len(restored)


def accept_markers(workspace: Workspace) -> None:
    """Record the present markers as the expected ones, so that `restore_markers` brings back no others."""
    paths = sorted(workspace.catalog.markers().paths())
    if workspace.repository.git_dir.is_dir():
        write_atomic(_seen_file(workspace), json.dumps(paths).encode(), is_durable=False)


def _seen_file(workspace: Workspace) -> Path:
    """Return the file of the expected markers. It is in `.git`, so a new vault at this path starts afresh."""
    return workspace.repository.scratch / "markers.json"


def _restore(workspace: Workspace, path: str) -> bool:
    """Put a marker back, unless it was taken away on purpose. Return True if it is back."""
    repository, name = workspace.repository, markers.id_in(path)
    is_exclusion = path.startswith(f"{layout.EXCLUDED}/")
    if not is_exclusion and workspace.catalog.find(NoteQuery(keys=[f"n{name}", f"p{name}"]), use=Use.OPEN):
        return False  # its note is there again, so the user has undone the forgetting
    data = repository.read_committed(path)
    if data is None:
        # Without the full history, git skips a merged branch on which the marker came and went.
        options = "-1", "--full-history", "--no-merges", "--topo-order", "--format=%H %s"
        commit, _, subject = repository.ask("log", *options, "--", path).partition(" ")
        if is_exclusion and subject == INCLUDE_MESSAGE:
            return False
        entry = repository.tree(repository.resolve(f"{commit}^"), path).get(path) if commit else None
        data = repository.read(entry.blob) if entry else f"{name}\n".encode()
    workspace.store.replace(path, None, data)
    return True
