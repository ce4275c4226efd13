"""The review queue."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from memvault.core.review import edit_conflicts
from memvault.core.review.queue import Merging
from memvault.core.review.undo import undo
from memvault.core.sync.conflicts import Verdict
from memvault.core.views.review_queue import review_page
from memvault.errors import UsageError
from memvault.vault.notes.authorship import Author
from memvault.web import chat
from memvault.web.pages.visit import Offset, Visit, Visited

_PAGE = 20
# For each kind of item: its name, the question, and what each verdict is called.
_WORDING: dict[str, tuple[str, str, dict[Verdict, str]]] = {
    "conflict": (
        "Conflict",
        "Two machines changed the same text. Red is the note as it is; green is the other version.",
        {"approve": "Use the other version", "reject": "Keep the note", "dismiss": "Keep both"},
    ),
    "proposal": ("Proposal", "Should agents remember this?", {"approve": "Remember it", "reject": "Drop it"}),
    "replacement": (
        "Replacement",
        "Does the newer one replace the older?",
        {"approve": "Replace the older", "reject": "Keep both"},
    ),
    "rival": (
        "Rival",
        "Both replace the same note. Which holds?",
        {"approve": "Keep the newer", "reject": "Keep the older", "dismiss": "Keep both"},
    ),
    "duplicate": ("Duplicate", "Do these say the same?", {"approve": "Merge them", "dismiss": "Keep both"}),
    "stale": (
        "Stale",
        "Does this still hold?",
        {"approve": "Still true", "dismiss": "Leave it", "reject": "Forget it"},
    ),
}

router = APIRouter()


@router.get("/review")
def queue(visit: Visited, offset: Offset = 0) -> Response:
    with visit.opened() as workspace:
        found = review_page(workspace, visit.asked("kind"), _PAGE, offset, visit.project)
    runs_of = partial(chat.runs, terms=set(), linker=visit.wikilink)
    return visit.page("review", found=found, wording=_WORDING, runs_of=runs_of, offset=offset, size=_PAGE)


@router.post("/review")
def settle(
    visit: Visited,
    item: Annotated[str, Form()],
    version: Annotated[str, Form()],
    verdict: Annotated[Verdict, Form()],
    keep: Annotated[str, Form()] = "",
    text: Annotated[str, Form()] = "",
    rewritten: Annotated[bool, Form()] = False,
) -> Response:
    if rewritten and not text.strip():
        raise UsageError("the merged text is empty", "Write it, or keep one of the two.")
    merging = Merging(keep, text, Author.PERSON) if keep or rewritten else None
    try:
        with visit.changing() as workspace:
            settled = edit_conflicts.settle_as_seen(workspace, item, version, verdict, merging)
    except edit_conflicts.Stale:
        return visit.done(_back(visit), "changed")
    return visit.done(_back(visit, settled.token), "settled")


@router.post("/review/undo")
def take_back(visit: Visited, token: Annotated[str, Form()]) -> Response:
    with visit.changing() as workspace:
        undo(workspace, token)
    return visit.done(_back(visit), "undone")


def _back(visit: Visit, token: str = "") -> str:
    """Return the address of the page that the form was on, offering to undo the verdict with this token."""
    return visit.link("/review", kind=visit.asked("kind"), offset=visit.asked("offset"), undo=token)
