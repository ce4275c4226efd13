"""Gathers a page of the review queue, with the text that each decision is about."""

from collections import Counter
from dataclasses import dataclass

from memvault.core.notes.read import escaped_body
from memvault.core.review import edit_conflicts
from memvault.core.review.queue import Item, details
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


@dataclass(frozen=True)
class ReviewPage:
    cases: list[Case]
    kinds: Counter[str]  # of the whole queue


@retry_on_damaged_index
def review_page(workspace: Workspace, kind: str, limit: int, offset: int = 0) -> ReviewPage:
    from memvault.core.memory import meaning  # it brings numpy, which other pages do without
    from memvault.index.indexes import after

    meaning.compare(workspace, after(_COMPARING_SECONDS), infer=False)
    items = overview(workspace).to_review
    shown = [item for item in items if kind in ("", item.kind)][offset : offset + limit]
    return ReviewPage([_case(workspace, item) for item in shown], Counter(item.kind for item in items))


def _case(workspace: Workspace, item: Item) -> Case:
    version = edit_conflicts.item_version(workspace, item)
    if item.original:
        return Case(item, version, [], details(workspace, item))
    notes = (note for note_id in item.notes for note in workspace.catalog.find(NoteQuery(id=note_id), use=Use.OPEN)[:1])
    return Case(item, version, [(note, escaped_body(workspace, note.path)) for note in notes], "")
