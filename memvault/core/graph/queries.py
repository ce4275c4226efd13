"""Answers questions about the graph: neighbours, paths, matches and hubs."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from memvault.core.graph.drafts import known_type
from memvault.core.graph.load import load
from memvault.core.graph.model import Entity, Graph, Relation, key_of
from memvault.core.projects.resolve import existing_project
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound, UsageError
from memvault.model import ENTITY_TYPES, RELATION_TYPES
from memvault.text import one_line, printable

LIMIT = 20
_FILES = 3  # drawn beside a hub that has no relations


@dataclass
class View:
    """A part of the graph. With `neighbours` the first entity is the centre; a `path` is in order, or empty."""

    mode: Literal["hubs", "matches", "neighbours", "path", "relations"]
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    more: int = 0  # left out by the limit
    counts: dict[str, dict[str, int]] = field(default_factory=dict)  # of entities and of relations, by type

    def as_json(self) -> dict[str, Any]:
        return {
            "mode": self.mode,
            "entities": [entity.as_json() for entity in self.entities],
            "relations": [relation.as_json() for relation in self.relations],
            "more": self.more,
            "counts": self.counts,
        }


@retry_on_damaged_index
def ask(
    workspace: Workspace,
    entity: str = "",
    to: str = "",
    type: str = "",
    project: str = "",
    limit: int = LIMIT,
    search: bool = False,
) -> View:
    """Return the part of the graph that the arguments ask for.

    With `entity` and `to`, that is the path between them. With `entity` alone, it is its neighbours, or the matching
    entities if it names none or `search` is true. With only `type`, it is all of that type. Otherwise it is the hubs.
    """
    kind = known_type(type, (*ENTITY_TYPES, *RELATION_TYPES))
    if type and not kind:
        remedy = f"Entities are: {', '.join(ENTITY_TYPES)}. Relations are: {', '.join(RELATION_TYPES)}."
        raise UsageError(f"unknown type {one_line(type, 40)!r}", remedy)
    entity, to = printable(entity).strip(), printable(to).strip()
    if to and not entity:
        raise UsageError("a path needs the entity that it starts from")
    workspace.catalog.refresh()
    project = existing_project(workspace, printable(project))
    graph = load(workspace, project)
    if to:
        view = path(_required(graph, entity), _required(graph, to))
    elif entity and not search and (centre := lookup(graph, entity)):
        view = neighbours(centre, kind, limit)
    elif entity or search or kind in ENTITY_TYPES:
        view = _among("matches", find(graph, entity, kind), limit)
    elif kind:
        view = _of_relations(View("relations"), [each for each in graph.relations.values() if each.type == kind], limit)
    else:
        view = _among("hubs", [each for each in find(graph) if each.own_notes or each.type != "file"], limit)
    view.counts = {
        "entities": dict(Counter(each.type for each in graph.entities.values()).most_common()),
        "relations": dict(Counter(each.type for each in graph.relations.values()).most_common()),
    }
    return view


def picture(workspace: Workspace, entity: str, to: str, type: str, project: str, limit: int) -> View:
    """Return the view that `ask` gives, adjusted for drawing.

    Hubs without relations would be bare dots, so only a few are kept, each with its most changed files.
    """
    view = ask(workspace, entity, to, type, project, limit)
    unrelated = [each for each in view.entities if view.mode == "hubs" and not each.degree]
    room = math.ceil((limit - len(view.entities) + len(unrelated)) / (1 + _FILES))
    view.entities = [each for each in view.entities if each not in unrelated[room:]]
    view.relations = [each for each in view.relations if {each.source, each.target} <= set(view.entities)]
    view.more += len(unrelated[room:])
    for hub in unrelated[:room]:
        for relation in heapq.nlargest(_FILES, hub.relations, key=lambda relation: len(relation.mentions)):
            view.relations = list(dict.fromkeys([*view.relations, relation]))
            view.entities = list(dict.fromkeys([*view.entities, relation.other_end(hub)]))
    return view


def lookup(graph: Graph, name: str) -> Entity | None:
    """Return the entity with this name, alias, path or id. A path that fits several files gives None."""
    if found := graph.named(name):
        return found
    entities = graph.entities.values()
    files = [each for each in entities if each.type == "file" and f"/{each.name}".endswith(f"/{name}")]
    if len(files) == 1:
        return files[0]
    if len(name) != 12:  # it can't be an id
        return None
    return next((each for each in entities if name in (each.id, *(note.id for note in each.own_notes))), None)


def find(graph: Graph, text: str = "", kind: str = "") -> list[Entity]:
    """Return the entities that have every word of `text`: matches by name first, then the best connected."""
    words, ranked = key_of(text).split(), []
    for entity in graph.entities.values():
        if kind and kind != entity.type and not any(relation.type == kind for relation in entity.relations):
            continue
        names = key_of(" ".join([entity.name, *entity.aliases])) if words else ""
        about = key_of(" ".join([entity.description, *entity.properties.values()])) if words else ""
        if all(word in names or word in about for word in words):
            is_named = all(word in names for word in words)
            ranked.append((not is_named, -entity.degree, -len(entity.mentions), entity.key, entity))
    return [entry[-1] for entry in sorted(ranked)]


def neighbours(centre: Entity, kind: str = "", limit: int = LIMIT) -> View:
    """Return an entity's relations. `kind` keeps those of that type, or with that type at the other end."""
    wanted = [each for each in centre.relations if kind in ("", each.type, each.other_end(centre).type)]
    return _of_relations(View("neighbours", [centre]), wanted, limit)


def path(start: Entity, goal: Entity) -> View:
    """Return the shortest path, following relations either way. Ties go to the path with most stated relations."""
    queue: list[tuple[int, int, str]] = [(0, 0, start.key)]
    best: dict[str, tuple[tuple[int, int], Entity, Relation | None]] = {start.key: ((0, 0), start, None)}
    while queue and queue[0][2] != goal.key:
        steps, guesses, key = heapq.heappop(queue)
        for relation in best[key][1].relations:
            other, cost = relation.other_end(best[key][1]), (steps + 1, guesses + (relation.basis != "stated"))
            if other.key not in best or cost < best[other.key][0]:
                best[other.key] = cost, other, relation
                heapq.heappush(queue, (*cost, other.key))
    if goal.key not in best:
        return View("path")
    view = View("path", [goal])
    while step := best[view.entities[0].key][2]:
        view.relations.insert(0, step)
        view.entities.insert(0, step.other_end(view.entities[0]))
    return view


def _required(graph: Graph, name: str) -> Entity:
    if found := lookup(graph, name):
        return found
    close = ", ".join(entity.name for entity in find(graph, name)[:5])
    raise NotFound(f"no one entity is called {one_line(name, 60)}", close and f"These come close: {close}.")


def _among(mode: Literal["hubs", "matches"], entities: list[Entity], limit: int) -> View:
    shown = dict.fromkeys(entities[:limit])
    between = (each for entity in shown for each in entity.relations if each.source is entity and each.target in shown)
    return View(mode, list(shown), list(between), len(entities) - len(shown))


def _of_relations(view: View, relations: list[Relation], limit: int) -> View:
    order = {"stated": 0, "inferred": 1, "captured": 2}
    view.relations = sorted(relations, key=lambda each: (order[each.basis], -len(each.mentions), each.text))[:limit]
    ends = (end for relation in view.relations for end in (relation.source, relation.target))
    view.entities, view.more = list(dict.fromkeys([*view.entities, *ends])), len(relations) - len(view.relations)
    return view
