"""Puts files from another vault into this one. Repeating it changes nothing, and no version of a note is lost."""

from collections.abc import Iterable
from typing import NamedTuple

from memvault.core.notes import enforce
from memvault.core.notes.lost_markers import accept_markers
from memvault.core.workspace import Workspace
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.vault import layout, markers
from memvault.vault.conflict_copies import blob_id, conflict_copy
from memvault.vault.merge import merge_note
from memvault.vault.notes import frontmatter, project_page
from memvault.vault.sessions import captured_keys


class Incoming(NamedTuple):
    path: str
    data: bytes
    base: bytes | None = None  # an earlier version that this vault may have got


def session_files(workspace: Workspace, note_id: str) -> list[Incoming]:
    """Return the files and ledgers of a session."""
    paths = [*workspace.catalog.parts(note_id).values(), *captured_keys.paths_of(workspace.root, note_id).values()]
    return [Incoming(path, data) for path in paths if (data := workspace.store.read(path)) is not None]


def receive(workspace: Workspace, files: Iterable[Incoming]) -> None:
    """Write what the vault lacks of these files, except what it has forgotten. Use under the write lock.

    The catalog must be fresh. Notes and their ledgers land together.
    """
    store, known = workspace.store, workspace.catalog.markers()
    named = [(file, markers.name_of(id_of(file))) for file in files]
    if returning := {name for _, name in named} & known.moved:
        for path in known.paths():
            if path.startswith(f"{layout.FORGOTTEN}/") and markers.id_in(path) in returning:
                store.delete(path)
    for file, name in named:
        if markers.is_marker(file.path):
            if store.read(file.path) is None:
                store.replace(file.path, None, file.data)
        elif name in returning or not enforce.is_marked_forgotten(workspace, name):
            if layout.is_bookkeeping(file.path):
                _ledger(workspace, file)
            else:
                _note(workspace, file)
    store.apply()
    if returning:
        accept_markers(workspace)
    workspace.catalog.refresh()


def id_of(file: Incoming) -> str:
    """Return the id of the note that a file is, or is about."""
    if layout.is_bookkeeping(file.path):
        return markers.id_in(file.path)
    return frontmatter.parse_bytes(file.data).text("id") or layout.id_by_path(file.path)


def _ledger(workspace: Workspace, file: Incoming) -> None:
    held = workspace.store.read(file.path)
    if held is None or file.data.startswith(held):
        workspace.store.replace(file.path, held, file.data)
    else:
        lines = set(held.splitlines())
        added = b"".join(line + b"\n" for line in file.data.splitlines() if line not in lines)
        workspace.store.replace(file.path, held, held + added)


def _note(workspace: Workspace, file: Incoming) -> None:
    store, document = workspace.store, frontmatter.parse_bytes(file.data)
    note_id, part = document.identity
    twins = workspace.catalog.find(NoteQuery(id=note_id, is_own=True), use=Use.OPEN) if note_id else []
    # A template may have given many notes one id, so such an id pairs only files of the same path.
    paths = [note.path for note in twins if note.part == part and (markers.name_of(note_id) == note_id)]
    path = paths[0] if paths and file.path not in paths else file.path
    held = store.read(path)
    if held is None:
        store.replace(path, None, file.data)
        return
    if held == file.data or project_page.is_untouched(document) or was_here(workspace, file.data):
        return
    present = frontmatter.parse_bytes(held)
    is_entity = document.text("kind") == present.text("kind") == "entity"
    if is_entity and present.identity != document.identity and document.body.strip() in present.body:
        return  # both vaults know the entity, and links find it by its path
    if present.identity != document.identity and not is_entity:
        while store.read(path) not in (None, file.data):
            path = layout.next_name(path)
        store.replace(path, store.read(path), file.data)
        return
    base = held if project_page.is_untouched(present) else file.base
    merged = merge_note.merge(base, held, file.data) if present.identity == document.identity else None
    store.replace(path, held, merged.data if merged else held)
    if loser := (merged.loser if merged else file.data):
        copy, data = conflict_copy(path, loser)
        store.replace(copy, store.read(copy), data)


def was_here(workspace: Workspace, data: bytes) -> bool:
    """Return True if the vault's history has a file with exactly these bytes."""
    return bool(workspace.repository.ask("cat-file", "-t", blob_id(data)))
