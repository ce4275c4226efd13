"""A view of the graph that is worth drawing."""

import heapq

from memvault.core.graph import queries
from memvault.core.graph.queries import View
from memvault.core.workspace import Workspace

_FILES = 3


def picture(workspace: Workspace, entity: str, to: str, type: str, project: str, limit: int) -> View:
    """As `ask`, but of the hubs that have no relations yet only a few are drawn, with their most changed files."""
    view = queries.ask(workspace, entity, to, type, project, limit)
    lonely = [each for each in view.entities if view.mode == "hubs" and not each.degree]
    room = -(-(limit - len(view.entities) + len(lonely)) // (1 + _FILES))
    view.entities = [each for each in view.entities if each not in lonely[room:]]
    view.relations = [each for each in view.relations if {each.source, each.target} <= set(view.entities)]
    view.more += len(lonely[room:])
    for hub in lonely[:room]:
        for relation in heapq.nlargest(_FILES, hub.relations, key=lambda relation: len(relation.mentions)):
            view.relations = list(dict.fromkeys([*view.relations, relation]))
            view.entities = list(dict.fromkeys([*view.entities, relation.other_end(hub)]))
    return view
