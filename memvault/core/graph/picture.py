"""A view of the graph that is worth drawing."""

import heapq

from memvault.core.graph import queries
from memvault.core.graph.queries import View
from memvault.core.workspace import Workspace

_FILES = 4


def picture(workspace: Workspace, entity: str, to: str, type: str, project: str, limit: int) -> View:
    """As `ask`, but a project that has no relations yet is drawn with the files that it changed most."""
    view = queries.ask(workspace, entity, to, type, project, limit)
    lonely = [each for each in view.entities if view.mode == "hubs" and not each.degree]
    for hub in lonely:
        room = min(_FILES, limit - len(view.entities))
        files = heapq.nlargest(room, hub.relations, key=lambda relation: len(relation.mentions))
        for relation in (each for each in files if each not in view.relations):
            view.relations.append(relation)
            view.entities += [end for end in [relation.other_end(hub)] if end not in view.entities]
    return view
