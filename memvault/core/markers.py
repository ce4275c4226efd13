"""Markers that keep a forgotten note gone, on every machine and through every later scan."""

import os

from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present, write_atomic
from memvault.text import digest
from memvault.vault import frontmatter, layout, ledger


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
    markers = {f"{layout.FORGOTTEN}/{name}" for name in _marker_names(workspace)}
    found = {}
    for path, note_id, parent_id in workspace.catalog.rows("SELECT path, id, parent_id FROM notes") if markers else ():
        name = os.fsdecode(path)
        if layout.original_of(name) != name:
            parent_id = frontmatter.parse(decode(read_if_present(workspace.root / name) or b"")).text("conflict_of")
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


@self_healing
def scrub_indexes(workspace: Workspace) -> None:
    """Search skips deleted text at once, but its words stay in the index files until this has run."""
    markers = digest(*_marker_names(workspace))
    workspace.catalog.refresh()
    workspace.indexes.tidy(lambda: False, thorough=True)
    write_atomic(workspace.state / "scrubbed", markers.encode())


def scrub_if_forgotten(workspace: Workspace) -> None:
    """For markers that came from another machine, or from deleting a note by hand."""
    names = _marker_names(workspace)
    if names and read_if_present(workspace.state / "scrubbed") != digest(*names).encode():
        scrub_indexes(workspace)


def _marker_names(workspace: Workspace) -> list[str]:
    try:
        return sorted(os.listdir(workspace.root / layout.FORGOTTEN))
    except OSError:
        return []
