"""The graph as a picture. The browser lays it out, since only it knows the room."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memvault.core.graph.queries import View, picture
from memvault.errors import NotFound, UsageError
from memvault.web.pages.visit import Visited

_NODES = 24
_MOST_NODES = 192

router = APIRouter()


@router.get("/graph")
def graph(visit: Visited, limit: Annotated[int, Query(ge=1, le=_MOST_NODES)] = _NODES) -> Response:
    view, problem = View("matches"), None
    with visit.opened() as workspace:
        try:
            entity, to, kind = map(visit.asked, ("entity", "to", "type"))
            view = picture(workspace, entity, to, kind, visit.project, limit)
        except (NotFound, UsageError) as error:
            problem = error
    more = min(limit * 2, _MOST_NODES) if view.more and limit < _MOST_NODES else 0
    return visit.page("graph", view=view, problem=problem, more=more)
