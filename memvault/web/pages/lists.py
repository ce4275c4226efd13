"""The lists: the timeline, search and memories."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memvault import local_time
from memvault.core.projects.resolve import current_project
from memvault.core.search import highlight, quoted
from memvault.core.search.run import Results
from memvault.core.views import memory_list
from memvault.core.views.timeline import Timeline, timeline
from memvault.errors import UsageError
from memvault.model import KINDS
from memvault.web.pages.visit import Offset, Visited

_PAGE = 40
_HITS = 20
_MOST_HITS = 200
_DATES = ("since", "until")

router = APIRouter()


@router.get("/")
def home(visit: Visited, offset: Offset = 0) -> Response:
    found, problem, chosen = Timeline([], 0, None, 0, 0), None, {name: visit.asked(name) for name in _DATES}
    with visit.opened() as workspace:
        try:
            found = timeline(workspace, visit.filters, _PAGE, offset, daily=True)
            span = zip(_DATES, visit.filters.span(), strict=True)
            chosen |= {name: local_time.day(moment) for name, moment in span if chosen[name]}
        except UsageError as error:  # such as dates in the wrong order
            problem = error
    return visit.page(
        "timeline", 400 if problem else 200, found=found, problem=problem, chosen=chosen, offset=offset, size=_PAGE
    )


@router.get("/search")
def search(visit: Visited, query: str = "", limit: Annotated[int, Query(ge=1, le=_MOST_HITS)] = _HITS) -> Response:
    mode = visit.asked("mode") or "hybrid"
    results, used, problem = Results(mode), query, None
    terms: set[str] = set()
    if query.strip():
        visit.site.shared.load_models(mode)
    with visit.opened() as workspace:
        try:
            if query.strip():
                results, used = highlight.as_typed(workspace, query, visit.filters, mode, limit, current_project())
                terms = highlight.terms(workspace, used)
        except UsageError as error:  # such as a date that is half typed
            problem = error
    more = min(limit * 2, _MOST_HITS) if len(results.hits) == limit < _MOST_HITS else 0
    values = {"query": query, "used": used, "terms": terms, "results": results, "more": more, "problem": problem}
    return visit.page("search", kinds=KINDS, fingerprint=quoted.fingerprint, **values)


@router.get("/memories")
def memories(visit: Visited, offset: Offset = 0) -> Response:
    state = visit.asked("state") or "current"
    with visit.opened() as workspace:
        found = memory_list.memory_list(workspace, visit.filters, state)
    return visit.page("memories", found=found, state=state, states=memory_list.STATES, offset=offset, size=_PAGE)
