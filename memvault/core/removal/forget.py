"""Forgets notes on request."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from memvault.core.capture import after_prune
from memvault.core.graph.load import entities_only, load
from memvault.core.graph.model import Entity, Relation
from memvault.core.graph.remove import named_by, require_retractable, retract
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.enforce import forgotten_paths, goes_with_its_parent, mark_forgotten, remove, scrub_indexes
from memvault.core.notes.privacy import Privacy
from memvault.core.notes.read import resolve
from memvault.core.notes.short import ShortNotes, covered_ids
from memvault.core.notes.write import Meta, change, extended
from memvault.core.projects.pages import drop_unused
from memvault.core.projects.resolve import stated_by
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError, NotFound, Unparsable
from memvault.files import decode
from memvault.model import PRIVATE_TAG, Note, has_private_tag
from memvault.vault import layout
from memvault.vault.notes import frontmatter, project_page
from memvault.vault.notes.links import Link
from memvault.vault.sessions.captured_keys import Ledger


@dataclass(frozen=True)
class Forgetting:
    notes: list[Note]
    dependants: list[Note]
    revived: list[Note]  # what these superseded, which is in force again
    forks: list[Note]  # other sessions that hold copies of some turns, and stay
    holders: list[Note]  # what these were merged into, which stays
    claims: list[Entity | Relation]  # to take out of the notes that assert them

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys([*(note.id for note in self.notes + self.dependants), *(c.id for c in self.claims)]))


@retry_on_damaged_index
def plan(workspace: Workspace, refs: Sequence[str]) -> Forgetting:
    """Fails if any ref is unknown, so that a typo forgets nothing."""
    named = [_named_by(workspace, ref) for ref in refs]
    claims = list(dict.fromkeys(each for each in named if not isinstance(each, Note)))
    own = (note for each in claims if isinstance(each, Entity) for note in each.own_notes)
    notes = list({note.path: note for note in [*named, *own] if isinstance(note, Note)}.values())
    catalog, ids = workspace.catalog, {note.id for note in notes}
    for note in notes:
        files = catalog.notes("id = ?", note.id)
        if note.kind == "session" and len(files) > len(catalog.parts(note.id)):
            cause = f"a copy of a note has the id {note.id} too: {', '.join(file.path for file in files[:4])}"
            raise MemvaultError(cause, "Take the `id` line out of the copy, or delete it; then forget again.")
    forks = {}
    for note in notes:
        others = catalog.notes("created = ? AND kind = 'session'", int(note.created.timestamp()))
        for other in others if note.kind == "session" else ():
            keys = (Ledger.load(workspace.root, each.id).turn_of.keys() for each in (note, other))
            if other.id not in ids and next(keys) & next(keys):
                forks[other.id] = other
    along, short_notes = dependants(workspace, notes), ShortNotes(workspace)
    gone = ids | {note.id for note in along}
    revived = [
        short.note for short in short_notes.own if short_notes.successor.get(short.id) in gone and short.id not in gone
    ]
    merged = (heir for short in short_notes.own if short.id in ids for heir in short_notes.holders_of(short))
    holders = {heir.id: heir.note for heir in merged if heir.id not in gone}
    return Forgetting(notes, along, revived, list(forks.values()), list(holders.values()), claims)


def _named_by(workspace: Workspace, ref: str) -> Note | Entity | Relation:
    try:
        note = resolve(workspace, ref)
    except NotFound:
        if not (claim := named_by(load(workspace), ref)):
            raise
        require_retractable(claim)
        return claim
    layout.inside(workspace.root, note.path)  # refuses a source's note
    is_prefix = ref != note.id and (note.id.startswith(ref.lower()) or note.session_id.startswith(ref))
    if is_prefix and (namesake := entities_only(workspace).named(ref)):
        raise NotFound(f"{ref} fits the entity {namesake.id} and the note {note.id}", "Give the whole id.")
    entities = load(workspace).entities.values() if note.kind == "entity" else ()
    return next((each for each in entities if note in each.own_notes and not each.project), note)


def dependants(workspace: Workspace, notes: Sequence[Note]) -> list[Note]:
    """What holds the same text: a session's subagents, summary and proposals; a merge's sources; a synthesis."""
    short_notes, ids = ShortNotes(workspace), {note.id for note in notes}
    found, parents = list[Note](), list(ids)
    for parent in parents:  # it grows: a subagent may have its own
        children = workspace.catalog.notes("parent_id = ?", parent)
        found += [child for child in children if goes_with_its_parent(workspace, child.path, child.kind)]
        parents += {child.id for child in children if child.is_subagent} - set(parents)
    for short in short_notes.own:
        is_merged = any(heir.id in ids for heir in short_notes.holders_of(short))
        if is_merged or ids.intersection(covered_ids(short.items("covers"))):
            found.append(short.note)
    return list({note.id: note for note in found if note.id not in ids}.values())


@retry_on_damaged_index
def forget(
    workspace: Workspace, notes: Sequence[Note], claims: Sequence[Entity | Relation] = (), for_age: bool = False
) -> None:
    """Remove notes from the vault and the indexes. Other machines follow at their next sync; git history keeps them."""
    store = workspace.store
    with store.writing():
        workspace.catalog.refresh()
        if claims:
            commit_if_possible(workspace)  # what is edited next should be in history as it was
            entities = [each for each in claims if isinstance(each, Entity)]
            retract(workspace, entities, [each for each in claims if isinstance(each, Relation)])
        along = dependants(workspace, notes)
        if for_age:
            after_prune.mark(workspace, [*notes, *along])
        _keep_merges_private(workspace, {note.id for note in [*notes, *along]})
        for note in [*notes, *(note for note in along if not note.parent_id)]:
            # No marker reaches a note that states no id, and none may reach others that a template gave the same.
            is_shared = note.kind != "session" and len(workspace.catalog.notes("id = ?", note.id)) > 1
            note_id = layout.id_by_path(note.path) if is_shared else note.id
            if note.kind == "entity" and note.id == project_page.id_of(stated_by(workspace, note)):
                store.delete(note.path)  # with no marker: the project's next note needs a page of that id
                continue
            if note_id == layout.id_by_path(note.path):
                files = [path for path, _ in layout.walk_notes(workspace.root) if layout.original_of(path) == note.path]
                for path in {note.path, *files}:
                    store.delete(path)
            mark_forgotten(workspace, note_id, for_good=True)
        named = {note.id for note in [*notes, *along]}
        for path, note_id in forgotten_paths(workspace).items():
            if note_id in named:
                remove(workspace, path)  # asked for here and now, so also what isn't committed
        for subagent in (note for note in along if note.is_subagent):
            mark_forgotten(workspace, subagent.id, for_good=True)
        store.apply()
        workspace.catalog.refresh()
        _unlink(workspace, [*notes, *along])
        drop_unused(workspace)
        commit_if_possible(workspace, "Forget")
    scrub_indexes(workspace)


def _keep_merges_private(workspace: Workspace, gone: set[str]) -> None:
    """What kept a merge from a team may be a note that is about to go."""
    short_notes, privacy = ShortNotes(workspace), Privacy(workspace)
    for heir in (short for short in short_notes.own if short.id not in gone and not has_private_tag(short.note.tags)):
        parts = [part for part in short_notes.merged_into(heir) if part.id in gone]
        is_mixed = any(stated_by(workspace, part.note) != stated_by(workspace, heir.note) for part in parts)
        if (heir.is_merge and is_mixed) or any(privacy.covers(short_notes, part) for part in parts):
            with suppress(Unparsable):  # a broken note isn't shared
                change(workspace, heir.note, extended(workspace, heir.note, "tags", [PRIVATE_TAG]))


def _unlink(workspace: Workspace, forgotten: Sequence[Note]) -> None:
    """A link to a forgotten note would lead nowhere, and still tell its title."""
    store, catalog = workspace.store, workspace.catalog
    names = {PurePosixPath(note.path).stem for note in forgotten}
    sessions = {note.session_id for note in forgotten if note.kind == "session"}
    related = """source = '' AND ((session_id = ? AND kind != 'session') OR (created = ? AND kind = 'session')
        OR (supersedes != '[]' AND instr(supersedes, ?)))"""
    found = (
        catalog.notes(related, each.session_id or None, int(each.created.timestamp()), each.id) for each in forgotten
    )
    for note in {note.path: note for notes in found for note in notes}.values():
        old = store.read(note.path) or b""
        document = frontmatter.parse(decode(old))
        changes: Meta = {"session": None} if document.text("session") and note.session_id in sessions else {}
        for key in ("shares_history_with", "replaces"):
            kept = [link for link in document.items(key) if Link.read(link).target.rpartition("/")[2] not in names]
            changes |= {key: kept or None} if kept != document.items(key) else {}
        if changes:
            with suppress(Unparsable):
                store.revise(note.path, old, changes)
    store.apply()
