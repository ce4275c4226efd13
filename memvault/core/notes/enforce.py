"""Markers that keep a forgotten note gone, on every machine and through every later scan."""

import json
import os

from memvault import flatyaml
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.files import decode, read_if_present, write_atomic
from memvault.index.catalog.schema import IS_IRREGULAR
from memvault.model import MEMORY_KINDS, has_private_tag, known_to_host
from memvault.patterns import lazy
from memvault.text import digest
from memvault.vault import layout
from memvault.vault.notes import frontmatter
from memvault.vault.sessions import captured_keys

FORGOTTEN_ID = "it belongs to a note that was forgotten; delete it, or take out its `id` and `parent_id` lines"
_COVER = lazy(r"""([^\s"'\[,]+)@[0-9a-f]{6}\b""")


def mark_forgotten(workspace: Workspace, note_id: str, for_good: bool = False) -> None:
    """Use under the write lock. A session deleted by hand keeps its ledgers, which is how it can be put back."""
    store, marker = workspace.store, layout.marker_path(note_id)
    if store.read(marker) is None:
        store.replace(marker, None, f"{note_id}\n".encode())
    for path in captured_keys.paths_of(workspace.root, note_id).values() if for_good else ():
        store.delete(path)
    store.apply()


def is_marked(workspace: Workspace, note_id: str) -> bool:
    return (workspace.root / layout.marker_path(note_id)).exists()


def private_id(session_id: str) -> str:
    """Marked when a private session's note goes, so that what was saved from it stays private."""
    return digest("private", known_to_host(session_id))


def keep_private(workspace: Workspace, gone: frontmatter.Document) -> None:
    if gone.text("kind").lower() == "session" and has_private_tag(gone.tags()):
        family = [(gone.text("id"), gone.text("session_id"))]
        for note_id, session_id in family:  # it grows by the subagents
            mark_forgotten(workspace, private_id(session_id))
            children = workspace.catalog.notes("parent_id = ? AND kind = 'session'", note_id) if note_id else ()
            family += {(child.id, child.session_id) for child in children} - set(family)


def remove(workspace: Workspace, path: str) -> None:
    """Delete a note that a marker names."""
    keep_private(workspace, document := _document(workspace, path))
    if document.text("kind") == "session" and document.text("parent_id") and document.text("id"):
        mark_forgotten(workspace, document.text("id"))
    workspace.store.delete(path)


def was_deleted(workspace: Workspace, note_id: str) -> bool:
    """Of a session that was captured and whose notes are gone, even if no commit has marked it yet."""
    return bool(captured_keys.paths_of(workspace.root, note_id)) and not workspace.catalog.parts(note_id)


def stray_parts(workspace: Workspace) -> list[str]:
    """Files among the sessions that don't read as one, perhaps since they were edited."""
    notes = workspace.catalog.notes("kind != 'session' AND source = '' AND CAST(path AS TEXT) GLOB 'sessions/*'")
    return [note.path for note in notes if layout.original_of(note.path) == note.path]


def has_stray_part(workspace: Workspace, note_id: str, strays: list[str]) -> bool:
    writers = captured_keys.paths_of(workspace.root, note_id) if strays else {}
    return any(f"-{writer}" in path for writer in writers for path in strays)


def welcome_back(workspace: Workspace) -> None:
    """A session's note that was deleted by hand is back from the trash: drop its marker."""
    repository, store = workspace.repository, workspace.store
    for path, note_id in forgotten_paths(workspace).items():
        marker = layout.marker_path(note_id)
        is_new = repository.read_committed(path) is None and repository.read_committed(marker) is not None
        if is_new and captured_keys.paths_of(workspace.root, note_id) and store.read(marker) is not None:
            store.delete(marker)
            if has_private_tag((document := _document(workspace, path)).tags()):  # its own tag counts again
                store.delete(layout.marker_path(private_id(document.text("session_id"))))
            store.apply()


def forgotten_paths(workspace: Workspace) -> dict[str, str]:
    """Files that are still there, or are back, although a marker names them or their origin. Each with its id."""
    names = marker_names(workspace)
    markers = {f"{layout.FORGOTTEN}/{name}" for name in names}
    found = {}
    ids = json.dumps([name.removesuffix(".txt") for name in names])
    conditions = (*(f"{key} IN (SELECT value FROM json_each(?1))" for key in ("id", "parent_id")), IS_IRREGULAR)
    query = " UNION ".join(
        f"SELECT path, id, parent_id, kind FROM notes WHERE source = '' AND {each}" for each in conditions
    )
    rows = workspace.catalog.rows(query, ids) if markers else []
    for path, note_id, parent_id, kind in rows:
        name = os.fsdecode(path)
        if layout.original_of(name) != name:
            parent_id = _document(workspace, name).text("conflict_of")
        # An id that comes from the path would also hit a new note of the same name.
        is_named = layout.marker_path(note_id) in markers and note_id != layout.id_by_path(name)
        if is_named or (
            parent_id and layout.marker_path(parent_id) in markers and goes_with_its_parent(workspace, name, kind)
        ):
            found[name] = note_id
    return found | (_syntheses_of(workspace, markers, set(found.values())) if markers else {})


def _syntheses_of(workspace: Workspace, markers: set[str], leftovers: set[str]) -> dict[str, str]:
    """Those that hold a forgotten memory's words: the machine that forgot it may not have had them yet."""
    found = {}
    for note in workspace.catalog.notes("kind != 'session' AND kind = 'synthesis' AND source = ''"):
        text = decode(read_if_present(workspace.root / note.path) or b"")
        covered = _COVER.findall(text[: frontmatter.head_length(text)])  # hooks have no time for YAML
        marked = (each for each in covered if layout.marker_path(each) in markers)
        if any(each in leftovers or not workspace.catalog.parts(each) for each in marked):
            found[note.path] = note.id
    return found


def goes_with_its_parent(workspace: Workspace, path: str, kind: str) -> bool:
    """A proposal that a person has approved stands on its own."""
    return kind not in MEMORY_KINDS or flatyaml.as_truth(_document(workspace, path).meta.get("pending"))


def _document(workspace: Workspace, path: str) -> frontmatter.Document:
    return frontmatter.parse(decode(read_if_present(workspace.root / path) or b""))


def enforce_markers(workspace: Workspace) -> dict[str, str]:
    """Delete what a marker names, unless git has never had those bytes. Returns each path that stays, and why.

    Use under the write lock, with a fresh catalog.
    """
    paths, kept = forgotten_paths(workspace), {}
    for path in paths:
        if workspace.store.read(path) == workspace.repository.read_committed(path):
            remove(workspace, path)
            workspace.store.apply()
        else:
            kept[path] = FORGOTTEN_ID
    workspace.catalog.update(list(paths))
    return kept


@retry_on_damaged_index
def scrub_indexes(workspace: Workspace) -> None:
    """Search skips deleted text at once, but its words stay in the index files until this has run."""
    markers = digest(*marker_names(workspace))
    workspace.catalog.refresh()
    (workspace.state / "index" / "shorts.json").unlink(missing_ok=True)
    workspace.indexes.tidy(lambda: False, thorough=True)
    write_atomic(workspace.state / "scrubbed", markers.encode())


def scrub_if_forgotten(workspace: Workspace) -> None:
    """For markers that came from another machine, or from deleting a note by hand."""
    names = marker_names(workspace)
    if names and read_if_present(workspace.state / "scrubbed") != digest(*names).encode():
        scrub_indexes(workspace)


def marker_names(workspace: Workspace) -> list[str]:
    try:
        return sorted(os.listdir(workspace.root / layout.FORGOTTEN))
    except OSError:
        return []
