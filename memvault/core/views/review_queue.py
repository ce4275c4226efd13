"""Gathers a page of the review queue, with the text that each decision is about."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memvault.core.memory.edit import joined_text
from memvault.core.memory.succession import inheritance, listed_in
from memvault.core.notes.read import escaped_body
from memvault.core.projects.resolve import filtered_projects, present_name
from memvault.core.removal.forget import Forgetting, plan
from memvault.core.review import edit_conflicts
from memvault.core.review.queue import Item, details
from memvault.core.sync.conflict_sides import Side, sides
from memvault.core.sync.conflicts import Copy
from memvault.core.views.note_cache import overview
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use

_COMPARING_SECONDS = 1  # the worker does the rest


@dataclass(frozen=True)
class Case:
    item: Item
    version: str
    notes: list[tuple[Note, str]]  # each with its escaped body; of a pair, the older first
    difference: str  # of a conflict copy
    sides: tuple[Side, Side] | None = None  # of a conflict: where the note's version comes from, and the copy's
    joined: str = ""  # the text that merging duplicates would give
    retired: Sequence[str] = ()  # the relations that would go with the older note
    forgetting: Forgetting | None = None  # of a stale note that supersedes others


@dataclass(frozen=True)
class ReviewPage:
    cases: list[Case]
    kinds: Counter[str]  # of the whole queue


@retry_on_damaged_index
def review_page(workspace: Workspace, kind: str, limit: int, offset: int = 0, project: str = "") -> ReviewPage:
    from memvault.core.memory import meaning  # it brings numpy, which other pages do without
    from memvault.index.indexes import after

    meaning.compare(workspace, after(_COMPARING_SECONDS), infer=False)
    items = waiting_in(workspace, overview(workspace).to_review, project)
    shown = [item for item in items if kind in ("", item.kind)][offset : offset + limit]
    return ReviewPage([_case(workspace, item) for item in shown], Counter(item.kind for item in items))


def waiting_in(workspace: Workspace, items: list[Item], project: str) -> list[Item]:
    """Return the items about a project's notes, and about the global ones, which hold there too."""
    if not project:
        return items
    about = [workspace.catalog.find(NoteQuery(path=item.original or item.path), use=Use.OPEN) for item in items]
    kept = filtered_projects(present_name(workspace, project), workspace.catalog.projects()) | {""}
    return [item for item, notes in zip(items, about, strict=True) if all(note.project in kept for note in notes)]


def _case(workspace: Workspace, item: Item) -> Case:
    version = edit_conflicts.item_version(workspace, item)
    if item.original:
        copy = Copy(item.id, item.path, item.original)
        return Case(item, version, [], details(workspace, item), sides(workspace, copy))
    notes = [note for note_id in item.notes for note in workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN)[:1]]
    case = Case(item, version, [(note, escaped_body(workspace, note.path)) for note in notes], "")
    if item.kind == "duplicate":
        return replace(case, joined=joined_text(workspace, notes))
    if item.kind == "replacement":
        text, own = joined_text(workspace, notes[1:]), listed_in(workspace, notes[-1])
        return replace(case, retired=inheritance(workspace, notes[:1], text, own).retired)
    if item.kind == "stale" and notes[0].id in workspace.catalog.marks().successor.values():
        return replace(case, forgetting=plan(workspace, [item.path]))
    return case
