"""Formats a view of the graph as compact text, or as a Mermaid diagram."""

import re

from memvault import local_time
from memvault.core.graph.model import Entity, Mentioned, Relation
from memvault.core.graph.queries import View
from memvault.text import count, one_line

_NOTES = 5
_NAMED = 3


def as_text(view: View, how_to_get_more: str) -> str:
    lines: list[str]
    if view.mode == "neighbours":
        lines = [*_in_full(view.entities[0]), *map(_relation, view.relations)]
    elif view.mode == "path":
        lines = list(map(_relation, view.relations)) or ["They are one entity." if view.entities else "No path."]
    elif view.mode == "relations":
        lines = list(map(_relation, view.relations)) or ["No such relations."]
    elif view.mode == "matches":
        lines = list(map(_entity, view.entities)) or ["No entity fits."]
    elif view.entities:
        totals = (f"{name.capitalize()}: {_tally(types)}" for name, types in view.counts.items())
        lines = [*totals, "Hubs:", *map(_entity, view.entities)]
    else:
        lines = ["The graph is empty. Save a memory with entities or relations."]
    if view.more:
        lines.append(f"{view.more:,} more: {how_to_get_more}")
    return "\n".join(lines)


def as_mermaid(view: View) -> str:
    names = {entity: f"n{number}" for number, entity in enumerate(view.entities)}
    lines = [f'  {name}["{_mermaid_text(entity.name)}"]' for entity, name in names.items()]
    for relation in view.relations:
        arrow = "-.->" if relation.basis == "inferred" else "-->"
        lines.append(f"  {names[relation.source]} {arrow}|{relation.type}| {names[relation.target]}")
    return "\n".join(["graph LR", *lines])


def _mermaid_text(text: str) -> str:
    return re.sub(r'["#<>`&%\\]', lambda sign: f"#{ord(sign[0])};", one_line(text, 80))


def _tally(types: dict[str, int]) -> str:
    each = ", ".join(f"{number:,} {name}" for name, number in types.items())
    return f"{sum(types.values()):,} ({each})" if types else "0"


def _entity(entity: Entity) -> str:
    about = [f"file of {entity.project}" if entity.type == "file" and entity.project else entity.type]
    if entity.degree:
        about.append(count(entity.degree, "relation"))
    if entity.mentions:
        about.append(count(len(entity.notes), "note"))
    description = f": {one_line(entity.description, 100)}" if entity.description else ""
    return f"{entity.id} {one_line(entity.name, 100)} ({', '.join(about)}){description}"


def _in_full(entity: Entity) -> list[str]:
    lines = [f"{entity.id} {entity.name} ({entity.type})", one_line(entity.description, 600)]
    if entity.aliases:
        lines.append(f"Also called: {one_line(', '.join(entity.aliases), 300)}")
    lines += [one_line(f"{key}: {value}", 200) for key, value in list(entity.properties.items())[:20]]
    if entity.mentions:
        lines.append(f"Known {_origin(entity)}")
    told = [note for note in entity.notes if not note.is_bare][:_NOTES]
    lines += [f"In {note.kind} {note.id} {local_time.day(note.updated)}: {one_line(note.title, 80)}" for note in told]
    return list(filter(None, lines))


def _relation(relation: Relation) -> str:
    description = f": {one_line(relation.description, 120)}" if relation.description else ""
    basis = "inferred " if relation.basis == "inferred" else ""
    return f"{relation.id} {one_line(relation.text, 200)}{description} ({basis}{_origin(relation)})"


def _origin(mentioned: Mentioned) -> str:
    """Return the first few notes, projects and sessions that mention an entity or a relation."""
    listed = {
        "from": [note.id for note in mentioned.notes],
        "project": mentioned.projects,
        "session": [session[:8] if len(session) == 36 else session for session in mentioned.sessions],
    }
    return "; ".join(
        f"{label} {', '.join(items[:_NAMED])}" + (f" +{len(items) - _NAMED}" if len(items) > _NAMED else "")
        for label, items in listed.items()
        if items
    )
