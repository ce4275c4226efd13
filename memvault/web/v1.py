"""The HTTP API. A route returns the same JSON as the matching command does with `--json`."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query

from memvault.core.context.build import LEAST_TOKENS, fresh
from memvault.core.graph import queries
from memvault.core.graph.drafts import EntityDraft, RelationDraft
from memvault.core.memory.edit import Revision, revise
from memvault.core.memory.save import Draft, save
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import read
from memvault.core.projects.resolve import current_project, unless_global
from memvault.core.removal.forget import forget, plan
from memvault.core.review import edit_conflicts
from memvault.core.search.run import search
from memvault.core.views.status import Status, status
from memvault.core.views.timeline import timeline
from memvault.dates import stamp
from memvault.model import KINDS
from memvault.vault.notes.authorship import Author
from memvault.web import shapes
from memvault.web.site import Json, Served

Limit = Annotated[int, Query(ge=1, le=1000)]
Project = Annotated[str, Query(description="Its full name, or the end of it.")]
Kind = Annotated[str, Query(json_schema_extra={"enum": ["", *KINDS, "memory"]})]
Tags = Annotated[tuple[str, ...], Query(description="Repeat it to require several.")]
Date = Annotated[str, Query(description="Such as 2026-03-14, 2026-03, 7d or last week.")]
File = Annotated[str, Query(description="Only sessions that changed this file or folder.")]

_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": shapes.Error, "description": "The request was refused, and nothing was changed."},
    "5XX": {"model": shapes.Error, "description": "The vault is busy, or can't be read or written."},
}
# A route's `name` is its operation id in the OpenAPI document, and so is public.
router = APIRouter(prefix="/v1", responses=_ERRORS, generate_unique_id_function=lambda route: route.name)


async def _filters(
    project: Project = "",
    kind: Kind = "",
    tag: Tags = (),
    host: str = "",
    since: Date = "",
    until: Date = "",
    file: File = "",
) -> Filters:
    return Filters(project, kind, tag, host, since, until, file)


Filtered = Annotated[Filters, Depends(_filters)]


@router.get("/search", response_model=shapes.Results, name="search")
def get_search(
    site: Served,
    query: str,
    filters: Filtered,
    limit: Limit = 10,
    mode: Literal["hybrid", "keyword", "semantic", "deep"] = "hybrid",
    include_history: bool = False,
) -> Json:
    """The turns and notes that answer a query, best first."""
    filters = replace(filters, include_history=include_history)
    site.shared.load_models(mode)
    with site.shared.opened() as workspace:
        return Json(search(workspace, query, filters, mode, limit, current_project()).as_json())


@router.get("/timeline", response_model=shapes.Timeline, name="timeline")
def get_timeline(
    site: Served,
    filters: Filtered,
    limit: Limit = 50,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """Sessions and notes, most recently active first."""
    with site.shared.opened() as workspace:
        found = timeline(workspace, filters, limit, offset)
    listed = [
        entry.note.as_json()
        | {"updated": stamp(entry.note.updated), "excerpt": entry.excerpt}
        | {"days": [day.date.isoformat() for day in entry.days]}
        for entry in found.entries
    ]
    return Json({"notes": listed, "total": found.total, "next_offset": found.next_offset})


@router.get("/read", response_model=shapes.Content, name="read")
def get_read(site: Served, id: shapes.Id, turn: Annotated[int | None, Query(ge=1)] = None) -> Json:
    """A whole note, or one turn of a session with those on either side."""
    with site.shared.opened() as workspace:
        _, version = edit_conflicts.versioned(workspace, id)
        content = read(workspace, id, turn)
    turns = [{"turn": t.number, "role": t.role, "time": t.at and stamp(t.at), "text": t.text} for t in content.turns]
    more = {"version": version, "tags": content.note.tags, "text": content.text, "turns": turns}
    return Json(content.note.as_json() | more)


@router.get("/context", response_model=shapes.Context, name="context")
def get_context(
    site: Served, project: Project = "", max_tokens: Annotated[int | None, Query(ge=LEAST_TOKENS, le=1_000_000)] = None
) -> Json:
    """What a new session in a project is told. With no project, only what holds in all."""
    with site.shared.opened() as workspace:
        built = fresh(workspace, unless_global(project), max_tokens)
    return Json({"text": built.text, "tokens": built.tokens, "left_out": built.left_out})


@router.post("/save", response_model=shapes.Saved, name="save")
def post_save(site: Served, body: shapes.Save) -> Json:
    """Redact, save and commit a memory, an insight, a handoff or a summary."""
    draft = Draft(
        **body.model_dump(exclude={"project", "entities", "relations"}),
        project=unless_global(body.project),
        entities=[EntityDraft(**each.model_dump()) for each in body.entities],
        relations=[RelationDraft(**each.model_dump()) for each in body.relations],
        author=Author.CALLER,
    )
    with site.changing() as workspace:
        saved = save(workspace, draft)
    return Json(saved.note.as_json() | {"outcome": saved.outcome, "notices": saved.notices()})


@router.post("/revise", response_model=shapes.Versioned, name="revise")
def post_revise(site: Served, body: shapes.Revise) -> Json:
    """Edit, tag or pin a note. Its earlier version stays in git's history."""
    revision = Revision(**body.model_dump(exclude={"id", "version"}), author=Author.CALLER)
    with site.changing() as workspace, edit_conflicts.unchanged(workspace, body.id, body.version):
        (note,) = revise(workspace, [body.id], revision)
        return Json(note.as_json() | {"version": edit_conflicts.versioned(workspace, note.path)[1]})


@router.post("/forget", response_model=shapes.Forgotten, name="forget")
def post_forget(site: Served, body: shapes.Forget) -> Json:
    """Remove notes, entities or relations, on every machine. If one id is unknown, nothing is removed."""
    with site.changing() as workspace:
        found = plan(workspace, body.ids)
        forget(workspace, found.notes, found.claims)
    answer = {"forgotten": found.ids}
    if notices := found.notices():
        answer["notices"] = notices
    return Json(answer)


@router.get("/graph", response_model=shapes.Graph, name="graph")
def get_graph(
    site: Served, entity: str = "", to: str = "", type: str = "", project: Project = "", limit: Limit = queries.LIMIT
) -> Json:
    """An entity's neighbours, its path `to` another, all of one `type`, or else the hubs."""
    with site.shared.opened() as workspace:
        return Json(queries.ask(workspace, entity, to, type, project, limit).as_json())


@router.get("/status", response_model=Status, name="status")
def get_status(site: Served) -> Json:
    """What the vault holds, and how capture and sync last went."""
    with site.shared.opened() as workspace:
        return Json(status(workspace))
