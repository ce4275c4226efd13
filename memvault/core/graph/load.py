"""Reads the graph out of the catalog."""

import weakref
from collections import Counter
from pathlib import PurePosixPath

from memvault.core.graph import inference
from memvault.core.graph.model import Entity, Graph, Mention, key_of
from memvault.core.notes.short import ShortNotes, cached_short_notes
from memvault.core.workspace import Workspace
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import ENTITY_TYPES, Note
from memvault.policy import Use
from memvault.vault.notes import project_page
from memvault.vault.notes.graph_fields import Claims
from memvault.vault.notes.links import Link

ENTITIES = "entities"
_OUR_FOLDERS = (f"{ENTITIES}/", "projects/")

_loaded: weakref.WeakKeyDictionary[Workspace, tuple[object, Graph]] = weakref.WeakKeyDictionary()


def load(workspace: Workspace, project: str = "") -> Graph:
    """Return the whole graph or, given a project's full name, the part that its notes mention.

    Refresh the catalog first. The result is cached until the catalog changes.
    """
    version = workspace.catalog.marks(), project  # the marks are a new object after any change
    if workspace not in _loaded or _loaded[workspace][0] != version:
        _loaded[workspace] = version, _build(workspace, cached_short_notes(workspace), project)
    return _loaded[workspace][1]


def entities_only(workspace: Workspace) -> Graph:
    """Return a graph without relations or mentions. It can resolve names, and is much quicker than `load`."""
    short_notes = ShortNotes(workspace)
    return _with_entities(workspace, short_notes, claiming_notes(workspace, NoteQuery(kind="entity"), Use.OPEN))


def claiming_notes(workspace: Workspace, query: NoteQuery, use: Use) -> list[tuple[Note, Claims]]:
    """Return the notes that fit a query, oldest first, each with the entities and relations that it states."""
    claims = facts.graph_fields(workspace.catalog, query)
    return [(note, Claims.decode(claims.get(note.path, ""))) for note in workspace.catalog.find(query, use=use)]


def linked(graph: Graph, link: Link, note: Note, claims: Claims) -> Entity | None:
    """Return the entity that a link in a note leads to, or None.

    When a note is renamed, Obsidian updates the links in `entities` but not those in `relations`. So a link in
    `entities` with the same label is tried too.
    """
    twins = (each for each in claims.entities if link.label and each.label == link.label)
    for each in (link, *twins):
        if found := graph.by_file.get(key_of(each.target)):
            return found
    is_by_path = link.target.startswith(_OUR_FOLDERS)
    return graph.named(link.shown if is_by_path else link.target, note.project)


def _build(workspace: Workspace, short_notes: ShortNotes, project: str) -> Graph:
    claiming = claiming_notes(workspace, NoteQuery(is_in_graph=True), Use.FIND)
    graph = _with_entities(workspace, short_notes, claiming)

    def counts(note: Note) -> bool:
        return not project or note.project == project

    for note, claims in claiming:
        if counts(note):
            _add_claims(graph, note, claims)
    retracted = {note.path: claims.retracted for note, claims in claiming}
    inference.add(graph, [short for short in short_notes.current if counts(short.note)], retracted)
    for session in filter(counts, workspace.catalog.find(NoteQuery(is_session=True), use=Use.FIND)):
        _add_session(graph, session)
    if project:
        graph.entities = {key: entity for key, entity in graph.entities.items() if entity.mentions}
    return graph


def _with_entities(workspace: Workspace, short_notes: ShortNotes, claiming: list[tuple[Note, Claims]]) -> Graph:
    graph, catalog = Graph(), workspace.catalog
    names = sorted(catalog.projects(with_sources=False))
    endings = Counter(name.rpartition("/")[2].casefold() for name in names)
    for name in names:
        ending = name.rpartition("/")[2] or name
        shown = ending if endings[ending.casefold()] == 1 else name
        aliases = [] if shown == name else [name]
        graph.projects[name] = graph.add(Entity(f"\0{name}", shown, "project", name, aliases=aliases))
    graph.projects |= {
        old: graph.projects[new] for old, new in catalog.project_aliases().items() if new in graph.projects
    }
    graph.by_file = {key_of(project_page.path_of(name)[:-3]): entity for name, entity in graph.projects.items()}
    for note, claims in claiming:
        if note.kind == "entity":
            short = short_notes.by_id.get(note.id)
            _add_own_note(graph, note, claims, short.text if short else "")
    return graph


def _add_own_note(graph: Graph, note: Note, claims: Claims, text: str) -> None:
    """Add the note that describes an entity, merging it with any other note of that entity."""
    known = None
    if note.is_page:
        known = graph.projects.get(note.project)
    elif claims.type == "project":  # it may have been saved before the project of that name had a session
        known = graph.named(note.title)
    entity = known if known and known.type == "project" else graph.add(Entity(key_of(note.title), note.title))
    entity.own_notes.append(note)
    if entity.type == "other" and claims.type in ENTITY_TYPES:
        entity.type = claims.type
    described = (entity.description, claims.description, text.replace(project_page.BODY.strip(), "").strip())
    entity.description = "\n\n".join(dict.fromkeys(filter(None, described)))
    aliases = claims.aliases + claims.also_called
    entity.aliases = [alias for alias in dict.fromkeys(entity.aliases + aliases) if alias != entity.name]
    entity.properties |= claims.properties
    stem = PurePosixPath(note.path).stem
    for alias in [*aliases, stem]:
        graph.by_alias.setdefault(key_of(alias), entity)
    graph.by_file[key_of(note.path[:-3])] = entity
    graph.by_file.setdefault(key_of(stem), entity)


def _add_claims(graph: Graph, note: Note, claims: Claims) -> None:
    """Add the entities and relations that a note lists or links to."""

    def entity_at(link: Link | None) -> Entity | None:
        if link is None:
            return graph.by_file[key_of(note.path[:-3])]
        # A dead link into our folders is to a deleted entity. Any other names an entity that has no note yet.
        if (found := linked(graph, link, note, claims)) or link.target.startswith(_OUR_FOLDERS) or not link.target:
            return found
        return graph.add(Entity(key_of(link.target), link.target))

    mention = Mention(note)
    named = [*map(entity_at, claims.entities), *(linked(graph, link, note, claims) for link in claims.linked)]
    for statement in claims.relations:
        source, target = entity_at(statement.source), entity_at(statement.target)
        if source and target:
            graph.relate(source, statement.type, target, mention, statement.description)
            named += [source, target]
    for entity in filter(None, dict.fromkeys(named)):
        if note not in entity.own_notes:
            entity.mentions.append(mention)


def _add_session(graph: Graph, session: Note) -> None:
    """Add the files that a session changed, as parts of its project."""
    if not (project := graph.projects.get(session.project)):
        return
    mention = Mention(session, "captured")
    project.mentions.append(mention)
    for path in session.files:
        file = graph.entities.get(key_of(path)) or graph.add(
            Entity(f"{project.key}\0{path}", path, "file", project.project)
        )
        file.mentions.append(mention)
        graph.relate(file, "part_of", project, mention)
