"""Chooses what `prune` and retention forget."""

from collections import Counter
from datetime import datetime, timedelta

from memvault import dates, flatyaml
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import list_notes
from memvault.core.notes.short import ShortNotes
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note, covered_ids
from memvault.policy import Use
from memvault.vault.notes import frontmatter


@retry_on_damaged_index
def prunable(workspace: Workspace, filters: Filters, older_than: str = "") -> list[Note]:
    """Return the expired notes or, given a date, those not touched since.

    Pinned notes are spared, and so are the notes that they depend on.
    """
    notes = [note for note in list_notes(workspace, filters, use=Use.OPEN) if not note.source]
    short_notes = ShortNotes(workspace)
    pinned = {short.id for short in short_notes.own if short.is_pinned}
    # A synthesis goes with any memory that it covers.
    pinned |= {
        covered for short in short_notes.own if short.is_pinned for covered in covered_ids(short.items("covers"))
    }
    kept = [short.note for short in short_notes.own if short.id in pinned]
    if older_than:
        limit = dates.parse_span(older_than)[0]
        edited = _edited_since(workspace, limit)
        touched = (short for short in short_notes.own if short.note.path in edited or short.touched >= limit)
        kept += [short.note for short in touched if not short.is_pending]
        sessions = workspace.catalog.find(NoteQuery(is_session=True), use=Use.OPEN)
        kept += [
            note for note in sessions if note.updated >= limit or note.path in edited or _is_pinned(workspace, note)
        ]
        # A copy of a session's file is the user's work, and git shows it as added and not as changed.
        files = Counter((note.session_id, note.part) for note in sessions if note.part)
        kept += [note for note in sessions if files[note.session_id, note.part] > 1]
        # A note that the user wrote is theirs to delete, and an entity doesn't age, unless they ask for that kind.
        old = [note for note in notes if note.updated < limit and (filters.kind or note.kind not in ("note", "entity"))]
    else:
        old = [note for note in notes if note.id in short_notes.by_id and short_notes.by_id[note.id].is_expired]
    spared = {name for note in kept for name in (note.id, note.parent_id) if name}
    chosen = {
        note.id: note for note in old if note.id not in spared and not (note.is_subagent and note.parent_id in spared)
    }
    # What a pruned note superseded would come back into force, so it goes too; if it must stay, both do.
    for note_id in list(chosen):
        superseded = [short for short in short_notes.own if note_id in short_notes.chain(short.id)]
        if any(short.id in pinned for short in superseded):
            del chosen[note_id]
        else:
            chosen |= {short.id: short.note for short in superseded}
    return list(chosen.values())


def _edited_since(workspace: Workspace, limit: datetime) -> set[str]:
    """Return the paths that git saw change since a time. An edit by hand doesn't set `updated`."""
    repository, limit = workspace.repository, min(limit, dates.now() + timedelta(days=1))  # git's years end with 2099
    listing = "--find-renames=20%", "--diff-filter=MR", "--name-only", "--format=", "-z"
    log = repository.ask("log", f"--since={dates.stamp(limit)}", *listing)
    unsaved = (path for path, code in repository.status().items() if "M" in code or path.startswith("sessions/"))
    return {*log.split("\0"), *unsaved}


def _is_pinned(workspace: Workspace, note: Note) -> bool:
    return flatyaml.as_truth(frontmatter.parse_bytes(workspace.store.read(note.path)).meta.get("pinned"))
