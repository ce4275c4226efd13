"""The pages about the vault as a whole: the context's preview, activity, the graph and health."""

import re
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from memvault.core.context.build import LEAST_TOKENS, build, place_of
from memvault.core.graph.queries import View, picture
from memvault.core.search import reindex
from memvault.core.sync.run import sync
from memvault.core.views.activity import activity
from memvault.core.views.note_cache import overview
from memvault.core.views.status import status
from memvault.errors import MemvaultError, NotFound, UsageError
from memvault.web import charts
from memvault.web.failures import Failure, failure_of
from memvault.web.pages.visit import Visit, Visited

_NODES = 24
_MOST_NODES = 192
_USAGE_DAYS = 30
_ID = re.compile(r"\b([0-9a-f]{12})\b")

router = APIRouter()


@router.get("/context")
def context(visit: Visited, max_tokens: Annotated[int | None, Query(ge=LEAST_TOKENS, le=1_000_000)] = None) -> Response:
    with visit.opened() as workspace:
        project = visit.one_of(overview(workspace).projects)  # a session is always in some project
        budget = max_tokens or workspace.config.context_tokens
        built = build(workspace, project, budget, worktree=place_of(workspace, project))
    pieces = _ID.split(built.text)  # so that each id can be a link
    return visit.page("context", built=built, pieces=pieces, project=project, budget=budget, least=LEAST_TOKENS)


@router.get("/activity")
def charted(visit: Visited, year: Annotated[int | None, Query(ge=1971, le=9000)] = None) -> Response:
    with visit.opened() as workspace:
        found = activity(workspace, visit.project)
    today = date.today()
    first, last = today - timedelta(364), today
    years = sorted({int(day[:4]) for day in found.sessions_by_day if "1971" <= day < "9000"}, reverse=True)
    if not year and years and years[0] < first.year:
        year = years[0]
    if year:
        first, last = date(year, 1, 1), date(year, 12, 31)
    days = charts.calendar(found.sessions_by_day, first, last)
    sent = charts.series(found.usage.by_day, today - timedelta(_USAGE_DAYS - 1), today)
    usage = [(f"{day.day} {day:%b}", tokens) for day, tokens in sent]
    hours = [(f"{hour:02}:00", found.sessions_by_hour[hour]) for hour in range(24)]
    values = {"days": days, "charted": found.sessions_between(first, last), "usage": usage, "hours": hours}
    return visit.page("activity", found=found, years=years, year=year, **values)


@router.get("/graph")
def graph(visit: Visited, limit: Annotated[int, Query(ge=1, le=_MOST_NODES)] = _NODES) -> Response:
    """Show the graph. The browser lays it out, since only it knows how much room there is."""
    view, problem = View("matches"), None
    with visit.opened() as workspace:
        try:
            entity, to, kind = map(visit.asked, ("entity", "to", "type"))
            view = picture(workspace, entity, to, kind, visit.project, limit)
        except (NotFound, UsageError) as error:
            problem = error
    more = min(limit * 2, _MOST_NODES) if view.more and limit < _MOST_NODES else 0
    return visit.page("graph", view=view, problem=problem, more=more)


@router.get("/health")
def health(visit: Visited) -> Response:
    return _health(visit)


@router.post("/sync")
def sync_now(visit: Visited) -> Response:
    """Sync and index. It pushes only to a remote that the user has agreed to."""
    visit.require_own_form()
    try:
        with visit.site.shared.apart() as workspace:
            synced, is_pushing = sync(workspace), bool(workspace.remote.url) and workspace.remote.is_agreed
            reindex.index_keywords(workspace)
    except (MemvaultError, OSError) as error:
        return _health(visit, failure_of(error))
    shortfalls = {
        "unpushed": not is_pushing,
        "held-back": synced.held_back,
        "team-failed": synced.team_errors,
        "conflicts": synced.conflicts,
    }
    return visit.done(visit.link("/health"), next((name for name, applies in shortfalls.items() if applies), "synced"))


def _health(visit: Visit, failure: Failure | None = None) -> Response:
    with visit.opened() as workspace:
        found, has_vectors = status(workspace), workspace.config.backend != "off"
    return visit.page(
        "health", failure.status if failure else 200, found=found, has_vectors=has_vectors, failure=failure
    )
