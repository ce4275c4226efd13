"""Moves a project's notes to another vault.

Each step is safe to repeat, and nothing leaves a vault before the other has committed it.
"""

import os
from dataclasses import dataclass, field

from memvault.core.lessons.learn import lessons
from memvault.core.notes import transfer
from memvault.core.notes.commit import commit
from memvault.core.notes.mass_removal import NotesVanished
from memvault.core.notes.transfer import Incoming
from memvault.core.projects.folders import Folders
from memvault.core.projects.resolve import current_project, known_projects, matching_projects, present_name
from memvault.core.removal.forget import dependants, forget
from memvault.core.routing import former_notes
from memvault.core.routing.setup import write_routes
from memvault.core.workspace import Workspace, refreshed
from memvault.errors import NotFound
from memvault.files import Editable
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.system.locks import locked
from memvault.system.paths import absolute
from memvault.text import one_line
from memvault.vault import markers
from memvault.vault.layout import DISMISSED
from memvault.vault.notes import frontmatter, graph_fields
from memvault.vault.routes import Route
from memvault.vault.sessions import captured_keys


@dataclass
class Moved:
    project: str
    vault: str
    sessions: int = 0
    notes: int = 0  # besides the sessions
    names: set[str] = field(default_factory=set)  # all that the project has been called


def find_project(default: Workspace, typed: str) -> str:
    """Return the one project that a name or a folder stands for, in any vault or among the known repositories."""
    present, folders = [refreshed(each) for each in default.all() if each.exists], Folders(default)
    if typed.startswith((".", "/", "~")) and os.path.isdir(folder := absolute(typed)):
        typed = folders.checkout(folder).project
        return next((name for each in present if (name := present_name(each, typed)) != typed), typed)
    in_vaults = {
        name for each in present for name in matching_projects(present_name(each, typed), known_projects(each))
    }
    nearby = {each.project for each in folders.remembered.values()} | {current_project()}
    found = matching_projects(typed, in_vaults) or in_vaults or matching_projects(typed, nearby)
    if len(found) > 1:
        raise NotFound(f"{typed} fits several projects: {', '.join(sorted(found))}", "Give the whole name.")
    if not found:
        raise NotFound(
            f"no project is called {one_line(typed, 60)}", "`memvault projects` lists them. Or give its folder."
        )
    return found.pop()


def move(default: Workspace, project: str, target: Workspace) -> Moved:
    """Give a project to a vault, and move there what the other vaults have of it. It uses no network."""
    sources = [each for each in default.all() if each.name != target.name and each.exists]
    moved = Moved(project, target.name, names={project})
    for each in (target, *sources):
        moved.names |= {old for old, name in refreshed(each).catalog.project_aliases().items() if name == project}
    with locked(default.shared_state / "move.lock", "moving a project"):
        routes = default.vaults().routes
        routed_elsewhere = [
            name for name in moved.names if {each.vault for each in routes.matching([name])} != {target.name}
        ]
        if routed_elsewhere or _has_rival_folder(default, moved):
            own = [Route.of_moved(name, target.name) for name in moved.names]
            write_routes(default, {route.path: route.line for route in own}, "Route a project")
        for source in sources:
            _move_from(source, target, moved)
    return moved


def _has_rival_folder(default: Workspace, moved: Moved) -> bool:
    """Return True if one of the project's repositories is in another vault's folder."""
    mains = [each.main for each in Folders(default).remembered.values() if each.project in moved.names]
    return any(route.vault != moved.vault for route in default.vaults().routes.matching([], mains))


def _move_from(source: Workspace, target: Workspace, moved: Moved) -> None:
    with source.store.writing():
        _commit(source)
        notes = source.catalog.find(NoteQuery(project=moved.project, is_own=True), use=Use.OPEN)
        ids = {note.id for note in dependants(source, notes)} | {note.id for note in notes if note.kind == "session"}
        along = (
            each for note_id in ids for each in source.catalog.find(NoteQuery(id=note_id, is_own=True), use=Use.OPEN)
        )
        notes = list({note.path: note for note in (*notes, *along)}.values())
        own_entities, shared_entities = _entities(source, notes)
        notes = own_entities + notes  # entities first: after an interruption, only the notes' links find them
        has_former = former_notes.has_any(source, moved.names)
        if not notes and not has_former:
            return
        with target.store.writing():
            _commit(target)
            files = [
                Incoming(note.path, source.store.read(note.path) or b"", _base(source, target, note)) for note in notes
            ]
            sessions = {note.id for note in notes if note.kind == "session"}
            ledgers = [path for note_id in sessions for path in captured_keys.paths_of(source.root, note_id).values()]
            marks = former_notes.markers_of(source, target, moved.names)
            dismissed = (
                name for each in lessons(source, moved.project) if not each.is_global for name in each.dismissals
            )
            marks += [path for name in dismissed if (source.root / (path := markers.path_of(name, DISMISSED))).exists()]
            files += [Incoming(path, source.store.read(path) or b"") for path in (*ledgers, *marks)]
            transfer.receive(target, [*files, *(_without_body(source, note) for note in shared_entities)])
            _commit(target, "Take in a project from another vault")
        for path in {markers.moved_path(note.id) for note in notes if not note.is_page}:
            source.store.replace(path, source.store.read(path), f"{markers.id_in(path)}\n".encode())
        source.store.apply()
        if notes:
            forget(source, notes)
    moved.sessions += len({note.id for note in notes if note.kind == "session" and not note.is_subagent})
    moved.notes += sum(note.kind != "session" and not note.is_page for note in notes)


def _commit(workspace: Workspace, message: str = "") -> None:
    if vanished := commit(workspace, message).vanished:
        raise NotesVanished(len(vanished), f"the vault {workspace.name}")


def _entities(source: Workspace, notes: list[Note]) -> tuple[list[Note], list[Note]]:
    """Return the entities that only these notes link to, and those that others link to as well."""
    going = {note.path for note in notes}
    in_graph = source.catalog.find(NoteQuery(is_in_graph=True, is_own=True), use=Use.OPEN)
    ours, theirs = set[str](), set[str]()
    for note in in_graph:
        document = frontmatter.parse_bytes(source.store.read(note.path))
        links = {f"{link.target}.md" for link in graph_fields.links_of(document, "entities")}
        (ours if note.path in going else theirs).update(links)
    entities = [note for note in in_graph if note.kind == "entity" and not note.project and note.path in ours - going]
    return [note for note in entities if note.path not in theirs], [note for note in entities if note.path in theirs]


def _without_body(source: Workspace, entity: Note) -> Incoming:
    """Return an entity with its properties alone: its description may come from a project that stays."""
    file = Editable(source.store.read(entity.path) or b"")
    return Incoming(entity.path, file.encode(file.text[: frontmatter.head_length(file.text)]))


def _base(source: Workspace, target: Workspace, note: Note) -> bytes | None:
    """Return the last version of a note that both vaults have had, if the target has that note."""
    if not target.catalog.parts(note.id):
        return None
    repository = source.repository
    for commit_id in repository.ask("rev-list", "HEAD", "--", note.path).split():
        entry = repository.tree(commit_id, note.path).get(note.path)
        if entry and transfer.was_here(target, data := repository.read(entry.blob)):
            return data
    return None
