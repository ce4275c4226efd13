"""Forgets notes on request."""

from collections.abc import Sequence
from dataclasses import dataclass

from memvault.core.commit import commit
from memvault.core.markers import mark_forgotten, scrub_indexes
from memvault.core.notes import resolve
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace
from memvault.model import Note
from memvault.vault import layout
from memvault.vault.ledger import Ledger


@dataclass(frozen=True)
class Forgetting:
    notes: list[Note]
    subagents: list[Note]  # forgotten with their sessions
    forks: list[Note]  # other sessions that hold copies of some turns, and stay


@self_healing
def plan(workspace: Workspace, refs: Sequence[str]) -> Forgetting:
    """Fails if any ref is unknown, so that a typo forgets nothing."""
    notes = list({(note := resolve(workspace, ref)).id: note for ref in refs}.values())
    catalog, ids = workspace.catalog, {note.id for note in notes}
    subagents = {child.id: child for note in notes for child in catalog.notes("parent_id = ?", note.id)}
    forks = {}
    for note in notes:
        others = catalog.notes("created = ? AND kind = 'session'", int(note.created.timestamp()))
        for other in others if note.kind == "session" else ():
            keys = (Ledger.load(workspace.root, each.id).turn_of.keys() for each in (note, other))
            if other.id not in ids and next(keys) & next(keys):
                forks[other.id] = other
    return Forgetting(notes, list(subagents.values()), list(forks.values()))


@self_healing
def forget(workspace: Workspace, notes: Sequence[Note]) -> None:
    """Remove notes from the vault and the indexes. Other machines follow at their next sync; git history keeps them."""
    store = workspace.store
    with store.writing():
        workspace.catalog.refresh()
        for note in notes:
            if note.id == layout.id_by_path(note.path):  # no marker reaches a note that states no id
                copies = (
                    path for path, _ in layout.walk_notes(workspace.root) if layout.original_of(path) == note.path
                )
                for path in {note.path, *copies}:
                    store.delete(path)
            mark_forgotten(workspace, note.id)
        commit(workspace, "Forget")
    scrub_indexes(workspace)
