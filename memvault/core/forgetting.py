"""Markers that keep a forgotten note gone, on every machine and through every later scan."""

import os

from memvault.core.workspace import Workspace
from memvault.vault import layout, ledger


def mark_forgotten(workspace: Workspace, note_id: str) -> None:
    """Use under the write lock."""
    store, marker = workspace.store, layout.marker_path(note_id)
    if store.read(marker) is None:
        store.replace(marker, None, f"{note_id}\n".encode())
    for path in ledger.paths_of(workspace.root, note_id).values():
        store.delete(path)
    store.apply()


def forgotten_paths(workspace: Workspace) -> dict[str, str]:
    """Files that are still there, or are back, although a marker names them or their parent. Each with its id."""
    try:
        markers = {f"{layout.FORGOTTEN}/{name}" for name in os.listdir(workspace.root / layout.FORGOTTEN)}
    except OSError:
        return {}
    found = {}
    for path, note_id, parent_id in workspace.catalog.rows("SELECT path, id, parent_id FROM notes"):
        name = os.fsdecode(path)
        # An id that comes from the path would also hit a new note of the same name.
        is_marked = layout.marker_path(note_id) in markers and note_id != layout.id_by_path(name)
        if is_marked or (parent_id and layout.marker_path(parent_id) in markers):
            found[name] = note_id
    return found


def enforce_markers(workspace: Workspace) -> bool:
    """Delete what a marker names. Use under the write lock, with a fresh catalog. Says whether anything was."""
    paths = forgotten_paths(workspace)
    for path, note_id in paths.items():
        workspace.store.delete(path)
        mark_forgotten(workspace, note_id)
    workspace.catalog.update(list(paths))
    return bool(paths)
