"""Writes markers, and removes the notes that they name. Every function that writes needs the write lock."""

import math
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.dates import parse_time
from memvault.errors import Unparsable
from memvault.files import read_if_present, write_atomic
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.catalog.origins import lineage_of
from memvault.model import Note
from memvault.policy import CONFIDENTIAL, Mark, Use
from memvault.system.locks import try_lock
from memvault.text import digest
from memvault.vault import layout, markers
from memvault.vault.notes import frontmatter
from memvault.vault.notes.frontmatter import Document
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.captured_keys import Ledger

FORGOTTEN_ID = "it belongs to a note that was forgotten; delete it, or take out its `id` and `parent_id` lines"


def mark(workspace: Workspace, note_id: str, folder: str = layout.FORGOTTEN) -> None:
    """Write a note's marker, if it has none in that folder."""
    store, path = workspace.store, markers.path_of(note_id, folder)
    if store.read(path) is None:
        store.replace(path, None, f"{note_id}\n".encode())
        store.apply()


def mark_for_good(workspace: Workspace, note_id: str) -> None:
    """Mark a note as forgotten, even if it was pruned before. Unlike pruning, this outweighs any edit."""
    mark(workspace, note_id)
    if markers.name_of(note_id) in workspace.catalog.markers().cut_offs:
        mark(workspace, markers.final_id(note_id))


def is_marked_forgotten(workspace: Workspace, note_id: str) -> bool:
    """Return True if an id belonged to a note that was forgotten, so that no new note may have it."""
    return (workspace.root / markers.path_of(note_id)).exists()


def was_deleted(workspace: Workspace, note_id: str) -> bool:
    """Return True if the user deleted this session's notes by hand, committed or not."""
    return bool(captured_keys.paths_of(workspace.root, note_id)) and not workspace.catalog.parts(note_id)


def record_history(workspace: Workspace, folder: str, note_id: str, session_id: str, started: datetime) -> None:
    """Store the keys of a session's events beside its marker, so that no fork can bring them back."""
    if keys := list(Ledger.load(workspace.root, note_id).turn_of):
        path, data = markers.history_file(folder, note_id, session_id, int(started.timestamp()), keys)
        workspace.store.replace(path, workspace.store.read(path), data)
        workspace.store.apply()


def mark_deleted(workspace: Workspace, deleted: dict[str, Document]) -> int:
    """Write markers for the notes that the user deleted by hand, and return how many were sessions.

    `deleted` has each note as it was last committed. A session keeps its ledgers, so that it can be put back.
    """
    for path, document in deleted.items():
        keep_private(workspace, path, document)
    close_chains(workspace, {each.text("id"): each.items("supersedes") for each in deleted.values()})
    sessions = {each.text("id"): each for each in deleted.values() if each.text("kind") == "session"}
    gone = {note_id: document for note_id, document in sessions.items() if not workspace.catalog.parts(note_id)}
    for note_id, document in gone.items():
        if (started := parse_time(document.text("created"))) and not document.text("parent_id"):
            record_history(workspace, layout.FORGOTTEN, note_id, document.text("session_id"), started)
        mark(workspace, note_id)
    return len(gone)


def close_chains(workspace: Workspace, going: Mapping[str, Sequence[str]]) -> None:
    """Pass what each removed note superseded on to its successor, so that no older note comes back into force.

    `going` has the id of each note that is being removed, with the ids that it supersedes.
    """
    queries = (NoteQuery(supersedes=note_id) for note_id, olds in going.items() if note_id and olds)
    heirs = {note.path: note for query in queries for note in workspace.catalog.find(query, use=Use.OPEN)}
    staying = [path for path, note in heirs.items() if not note.source and note.id not in going]
    for path in staying:
        old = workspace.store.read(path) or b""
        listed = frontmatter.parse_bytes(old).items("supersedes")
        if added := [each for each in superseded_through(listed, going) if each not in listed]:
            with suppress(Unparsable):
                workspace.store.revise(path, old, {"supersedes": listed + added})
    if staying:
        workspace.store.apply()
        workspace.catalog.update(staying)


def superseded_through(ids: Sequence[str], going: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the ids, replacing that of each note in `going` with the ids that it supersedes."""
    reached = list(ids)
    for note_id in reached:
        reached += [old for old in going.get(note_id, ()) if old not in reached]
    return [note_id for note_id in reached if note_id not in going]


def keep_private(workspace: Workspace, path: str, document: Document) -> None:
    """Leave a marker for a private note that is being removed, so that notes made from it stay private.

    The source of a merge into another project gets one too.
    """
    catalog, lineage = workspace.catalog, lineage_of(path, document)
    heirs = [note for note in catalog.find(NoteQuery(origin_keys=lineage.keys), use=Use.OPEN) if note.path != path]
    is_session = document.text("kind").lower() == "session"
    # A team gets a merge only if it gets the projects of all its sources.
    is_mixed = not is_session and any(_merges(workspace, heir, document) for heir in heirs)
    if is_mixed or catalog.marks().inherited(lineage.marks, lineage.origins) & CONFIDENTIAL:
        name = document.text("session_id") if is_session else document.text("id")
        # Subagents and forks get their own: they are tied to a session only through its file.
        for each in filter(None, [name, *(heir.session_id for heir in heirs if heir.kind == "session")]):
            mark(workspace, markers.private_id(each))


def _merges(workspace: Workspace, heir: Note, source: Document) -> bool:
    """Return True if a note merges this one into another project."""
    is_merge = len(_document(workspace, heir.path).items("supersedes")) > 1
    return is_merge and heir.stated_project != source.text("project")


def remove_forgotten(workspace: Workspace, notes: list[Note]) -> None:
    """Delete forgotten notes, leaving the markers that their subagents and the notes made from them need."""
    for note in notes:
        keep_private(workspace, note.path, _document(workspace, note.path))
    for note in notes:
        if note.is_subagent:
            mark(workspace, note.id)
        workspace.store.delete(note.path)
    workspace.store.apply()
    workspace.catalog.update([note.path for note in notes])


def enforce_markers(workspace: Workspace) -> dict[str, str]:
    """Delete the forgotten notes, except those with uncommitted edits. Return each path that stays, and why."""
    notes = workspace.catalog.forgotten()
    edited = [
        note for note in notes if workspace.store.read(note.path) != workspace.repository.read_committed(note.path)
    ]
    remove_forgotten(workspace, [note for note in notes if note not in edited])
    return {note.path: FORGOTTEN_ID for note in edited}


def unmark_returned(workspace: Workspace) -> None:
    """Drop the markers of each session that the user deleted by hand and has now put back."""
    repository, store = workspace.repository, workspace.store
    for note in workspace.catalog.forgotten():
        marker = markers.path_of(note.id)
        is_back = repository.read_committed(note.path) is None and repository.read_committed(marker) is not None
        if is_back and captured_keys.paths_of(workspace.root, note.id):
            unmark(workspace, note.id, layout.FORGOTTEN)
            if Mark.PRIVATE in workspace.catalog.marks().standing(note):  # its own tag counts again
                store.delete(markers.path_of(markers.private_id(note.session_id)))
                store.apply()


def unmark(workspace: Workspace, note_id: str, folder: str) -> None:
    """Delete a note's marker in one folder, with its history."""
    for path in workspace.catalog.markers().paths():
        if path.startswith(f"{folder}/") and markers.id_in(path) == markers.name_of(note_id):
            workspace.store.delete(path)
    workspace.store.apply()


@retry_on_damaged_index
def scrub_indexes(workspace: Workspace) -> None:
    """Take deleted text out of the index files. Search skips it at once, but its words stay there until this runs."""
    version = _markers_version(workspace)
    workspace.catalog.refresh()
    (workspace.state / "index" / "short-notes.json").unlink(missing_ok=True)
    with try_lock(workspace.state / "memory-vectors.lock", math.inf):
        shutil.rmtree(workspace.state / "index" / "memory-vectors", ignore_errors=True)
    workspace.indexes.tidy(lambda: False, thorough=True)
    write_atomic(workspace.state / "scrubbed", version)


def scrub_if_forgotten(workspace: Workspace) -> None:
    """Run `scrub_indexes` if markers have come from another machine, or from deleting a note by hand."""
    is_scrubbed = read_if_present(workspace.state / "scrubbed") == _markers_version(workspace)
    if workspace.catalog.markers().forgotten and not is_scrubbed:
        scrub_indexes(workspace)


def _markers_version(workspace: Workspace) -> bytes:
    return digest(*sorted(workspace.catalog.markers().forgotten)).encode()


def _document(workspace: Workspace, path: str) -> Document:
    return frontmatter.parse_bytes(read_if_present(workspace.root / path))
