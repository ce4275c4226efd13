"""Forgets notes on request. `plan` says what would go, and `forget` removes it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from memvault.core.capture import after_prune
from memvault.core.graph.load import entities_only, load
from memvault.core.graph.model import Entity, Relation
from memvault.core.graph.remove import named_by, require_retractable, retract
from memvault.core.notes import enforce
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.read import require_one_copy, resolve
from memvault.core.notes.shared_turns import forks_of
from memvault.core.notes.short import ShortNotes
from memvault.core.notes.write import Meta
from memvault.core.projects.pages import drop_unused
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound, Unparsable
from memvault.index.catalog.marks import note_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.vault import layout
from memvault.vault.notes import frontmatter, project_page
from memvault.vault.notes.links import Link
from memvault.vault.sessions import captured_keys


@dataclass(frozen=True)
class Forgetting:
    notes: list[Note]
    dependants: list[Note]  # they repeat those notes' text, and go too
    claims: list[Entity | Relation]  # to take out of the notes that assert them
    revived: list[Note]  # what these superseded, which is in force again
    # What stays, although it has some of the same text:
    forks: list[Note]
    holders: list[Note]  # what these were merged into
    rewordings: list[Note]  # merges that were written from these in other words
    namesakes: list[Note]  # other files with the same id
    entities: list[Entity]  # that only these sessions described

    @property
    def ids(self) -> list[str]:
        ids = [note.id for note in self.notes + self.dependants] + [claim.id for claim in self.claims]
        return list(dict.fromkeys(ids))

    def notices(self) -> list[str]:
        """Return a sentence about each thing that stays or comes back."""
        return [
            *(f"{note.id} is no longer superseded, and is in force again: {note.title}" for note in self.revived),
            *(f"Session {fork.id} is a fork with copies of some of those turns, and was kept." for fork in self.forks),
            *(f"{note.id} holds the same text, and was kept: {note.title}" for note in self.holders),
            *(f"{note.id} is a merge that may say the same, and was kept: {note.title}" for note in self.rewordings),
            *(f"{note.path} has the same id, and was kept." for note in self.namesakes[:10]),
            *(f"The entity {each.id} is known only from there, and was kept: {each.name}" for each in self.entities),
        ]


@retry_on_damaged_index
def plan(workspace: Workspace, refs: Sequence[str]) -> Forgetting:
    """Return what forgetting these would remove and leave. An unknown ref is an error, so a typo forgets nothing."""
    named = [_named_by(workspace, ref) for ref in refs]
    claims = list(dict.fromkeys(each for each in named if not isinstance(each, Note)))
    entity_notes = (note for each in claims if isinstance(each, Entity) for note in each.own_notes)
    notes = list({note.path: note for note in [*named, *entity_notes] if isinstance(note, Note)}.values())
    sessions = [note for note in notes if note.kind == "session"]
    for session in sessions:
        require_one_copy(workspace, session)
    along, short_notes = dependants(workspace, notes), ShortNotes(workspace)
    ids = {note.id for note in notes}
    gone = ids | {note.id for note in along}
    staying = [short for short in short_notes.own if short.id not in gone]
    going = {short.id: short.items("supersedes") for short in short_notes.own if short.id in gone}
    superseded = set(enforce.superseded_through([old for each in staying for old in each.items("supersedes")], going))
    freed = (short for short in staying if short_notes.successor.get(short.id) in gone and short.id not in superseded)
    holders = (heir for short in short_notes.own if short.id in ids for heir in short_notes.holders_of(short))
    rewordings = (heir for short in short_notes.own if short.id in ids for heir in short_notes.rewordings_of(short))
    namesakes = (each for note in notes for each in workspace.catalog.find(NoteQuery(id=note.id), use=Use.OPEN))
    return Forgetting(
        notes,
        along,
        claims,
        revived=[short.note for short in freed if not short.is_expired and not short.is_pending],
        forks=[fork for fork in forks_of(workspace, sessions) if fork.id not in gone],
        holders=list({heir.id: heir.note for heir in holders if heir.id not in gone}.values()),
        rewordings=list({heir.id: heir.note for heir in rewordings if heir.id not in gone}.values()),
        namesakes=[each for each in namesakes if each not in notes and each.kind != "session"],
        entities=[each for each in _known_only_from(workspace, [*notes, *along]) if each not in claims],
    )


def dependants(workspace: Workspace, notes: Sequence[Note], for_age: bool = False) -> list[Note]:
    """Return the notes that are forgotten with these: the sources of a merge, and what was made from them."""
    short_notes, ids = ShortNotes(workspace), {note.id for note in notes}
    merged = [short.note for short in short_notes.own if any(heir.id in ids for heir in short_notes.holders_of(short))]
    files = short_notes.marks.forgotten_with(ids | {note.id for note in merged})
    found = merged + workspace.catalog.find(NoteQuery(files=files), use=Use.OPEN)
    if for_age:  # a handoff that an agent saved has an age of its own
        found = [note for note in found if note.kind != "handoff" or note.parent_id]
    return list({note.id: note for note in found if note.id not in ids}.values())


@retry_on_damaged_index
def forget(
    workspace: Workspace, notes: Sequence[Note], claims: Sequence[Entity | Relation] = (), for_age: bool = False
) -> None:
    """Remove notes from the vault and the indexes. Other machines follow at their next sync; git history keeps them.

    What goes `for_age` gives way to a change on another machine, and such a session may be resumed or forked later.
    """
    with workspace.store.writing():
        workspace.catalog.refresh()
        if claims:
            commit_if_possible(workspace)  # what is edited next should be in history as it was
            entities = [each for each in claims if isinstance(each, Entity)]
            retract(workspace, entities, [each for each in claims if isinstance(each, Relation)])
        along = dependants(workspace, notes, for_age)
        if for_age:
            after_prune.record_ends(workspace, [*notes, *along])
            workspace.store.apply()
        named = {note.id for note in [*notes, *along]}
        going = {short.id: short.items("supersedes") for short in ShortNotes(workspace).own if short.id in named}
        for note in [*notes, *along]:
            _mark(workspace, note, for_age, is_named=for_age or note in notes)
        enforce.close_chains(workspace, going)
        # This was asked for here and now, so edits that were never committed go too.
        files = _files_of(workspace, [*notes, *along]) if for_age else workspace.catalog.forgotten()
        enforce.remove_forgotten(workspace, [note for note in files if note.id in named])
        workspace.catalog.refresh()
        _unlink(workspace, [*notes, *along])
        drop_unused(workspace)
        commit_if_possible(workspace, "Forget")
    enforce.scrub_indexes(workspace)


def _mark(workspace: Workspace, note: Note, for_age: bool, is_named: bool) -> None:
    """Write a note's markers, and delete those of its files that a marker wouldn't remove."""
    store = workspace.store
    if note.kind == "entity" and note.id == project_page.id_of(note.stated_project):
        store.delete(note.path)  # with no marker: the project's next note needs a page of that id
    elif note.kind == "session":
        if not for_age and not note.is_subagent:
            enforce.record_history(workspace, layout.FORGOTTEN, note.id, note.session_id, note.created)
        for path in captured_keys.paths_of(workspace.root, note.id).values():
            store.delete(path)
    if note.is_page or not (is_named or note.is_subagent or not note.parent_id):
        store.apply()
        return  # a summary or a proposal goes by its session's marker
    # A marker removes notes by id. A note with no id, or with one that others share, is deleted by its path.
    is_shared = note.kind != "session" and len(workspace.catalog.find(NoteQuery(id=note.id), use=Use.OPEN)) > 1
    note_id = layout.id_by_path(note.path) if is_shared else note.id
    if note_id == layout.id_by_path(note.path):
        enforce.keep_private(workspace, note.path, frontmatter.parse_bytes(store.read(note.path)))
        copies = [path for path, _ in layout.walk_notes(workspace.root) if layout.original_of(path) == note.path]
        for path in {note.path, *copies}:
            store.delete(path)
    if for_age:
        enforce.mark(workspace, note_id)
    else:
        enforce.mark_for_good(workspace, note_id)
    store.apply()


def _files_of(workspace: Workspace, notes: Sequence[Note]) -> list[Note]:
    """Return every file of these notes. Only a session has several."""
    sessions = (NoteQuery(id=note.id, is_session=True) for note in notes if note.kind == "session")
    files = [file for query in sessions for file in workspace.catalog.find(query, use=Use.OPEN)]
    return files + [note for note in notes if note.kind != "session"]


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


def _known_only_from(workspace: Workspace, gone: Sequence[Note]) -> list[Entity]:
    """Return the entities that are named only by these notes, or by notes saved in these sessions."""
    ids, sessions = {note.id for note in gone}, {note.session_id for note in gone if note.kind == "session"} - {""}
    if not sessions:
        return []
    return [
        entity
        for entity in load(workspace).entities.values()
        if entity.own_notes and entity.notes and not entity.project
        if all(note.id in ids or note.session_id in sessions for note in entity.notes)
    ]


def _unlink(workspace: Workspace, forgotten: Sequence[Note]) -> None:
    """Remove other notes' links to the forgotten ones, which would lead nowhere and still show their titles."""
    store, catalog = workspace.store, workspace.catalog
    names = {PurePosixPath(note.path).stem for note in forgotten}
    sessions = {note.session_id for note in forgotten if note.kind == "session"} - {""}
    queries = [NoteQuery(session_id=each, is_session=False) for each in sessions]
    queries += [NoteQuery(created=note.created, is_session=True) for note in forgotten if note.kind == "session"]
    queries += [NoteQuery(origin_keys=[note_key(note.id)], is_session=True) for note in forgotten]
    queries += [NoteQuery(supersedes=note.id) for note in forgotten]
    linking = {note.path: note for query in queries for note in catalog.find(query, use=Use.OPEN) if not note.source}
    for note in linking.values():
        old = store.read(note.path) or b""
        document = frontmatter.parse_bytes(old)
        changes: Meta = {"session": None} if document.text("session") and note.session_id in sessions else {}
        for key in ("shares_history_with", "fork_of", "resumes", "replaces"):
            kept = [link for link in document.items(key) if Link.read(link).target.rpartition("/")[2] not in names]
            if kept != document.items(key):
                changes[key] = kept or None
        if changes:
            with suppress(Unparsable):
                store.revise(note.path, old, changes)
    store.apply()
