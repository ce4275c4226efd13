"""Gives each project a page for its notes to link to."""

from memvault.core.workspace import Workspace
from memvault.flatyaml import Value
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.vault import layout
from memvault.vault.notes import frontmatter, project_page


def page(workspace: Workspace, project: str) -> Note:
    """Return a project's page, wherever the user has moved it. It is created if there is none."""
    catalog, path = workspace.catalog, project_page.path_of(project)
    for note in catalog.find(NoteQuery(id=project_page.id_of(project)), use=Use.OPEN):
        if (workspace.root / note.path).exists():
            return note
    if workspace.redactor.find(path):  # hyphens can join words into the shape of a key
        path = f"projects/{project_page.id_of(project)}.md"
    with workspace.store.writing():
        if workspace.store.read(path) is None:
            workspace.store.create(path, project_page.meta_of(project), project_page.BODY)
            workspace.store.apply()
        catalog.update([path])
    return catalog.find(NoteQuery(path=path), use=Use.OPEN)[0]


def link(workspace: Workspace, project: str) -> dict[str, Value | None]:
    """Return the property that links a new note to its project's page."""
    if not project:
        return {}
    name = workspace.catalog.project_aliases().get(project, project)
    return {"project_page": layout.link_by_path(page(workspace, name).path, name.rpartition("/")[2] or name)}


def drop_unused(workspace: Workspace) -> None:
    """Delete the page of each project that has no notes left, unless someone has written on it or links to it.

    Use under the write lock.
    """
    catalog, unused = workspace.catalog, facts.unused_projects(workspace.catalog)
    for note in catalog.find(NoteQuery(is_page=True, is_bare=True), use=Use.OPEN):
        untouched = frontmatter.compose(project_page.meta_of(note.project), project_page.BODY).encode()
        is_unused = note.project in unused and not facts.is_linked_to(catalog, note.path)
        if is_unused and workspace.store.read(note.path) == untouched:
            workspace.store.delete(note.path)
    workspace.store.apply()
