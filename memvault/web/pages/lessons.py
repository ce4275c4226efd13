"""What a project's sessions teach, with the evidence and the user's say over each lesson."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from memvault.core.lessons import decisions
from memvault.core.lessons.learn import fresh_lessons
from memvault.core.lessons.wording import HEADINGS, quoted
from memvault.core.views.note_cache import overview
from memvault.web.pages.visit import Visited

router = APIRouter()


@router.get("/lessons")
def listed(visit: Visited) -> Response:
    with visit.opened() as workspace:
        project = visit.one_of(overview(workspace).projects)
        found = fresh_lessons(workspace, project)
    return visit.page("lessons", found=found, project=project, headings=HEADINGS, quoted=quoted)


@router.post("/lessons")
def decide(
    visit: Visited,
    lesson: Annotated[str, Form()],
    decision: Annotated[Literal["dismiss", "restore", "keep"], Form()],
) -> Response:
    with visit.changing() as workspace:
        if decision == "keep":
            outcome = decisions.keep(workspace, lesson, visit.project).outcome
        else:
            decisions.dismiss(workspace, lesson, visit.project, undo=decision == "restore")
            outcome = "dismissed" if decision == "dismiss" else "undismissed"
    return visit.done(visit.here(), outcome)
