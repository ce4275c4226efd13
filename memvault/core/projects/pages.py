"""Gives each project a page for its notes to link to. Use under the write lock."""

from memvault.core.workspace import Workspace
from memvault.flatyaml import Value
from memvault.model import Note
from memvault.vault import layout
from memvault.vault.notes import frontmatter, project_page


def page(workspace: Workspace, project: str) -> Note:
    """Wherever its owner has moved it; made if there is none."""
    catalog, path = workspace.catalog, project_page.path_of(project)
    for note in catalog.notes("id = ?", project_page.id_of(project)):
        if (workspace.root / note.path).exists():
            return note
    if workspace.redactor.find(path):  # hyphens can join words into the shape of a key
        path = f"projects/{project_page.id_of(project)}.md"
    if workspace.store.read(path) is None:
        workspace.store.create(path, project_page.meta_of(project), project_page.BODY)
        workspace.store.apply()
    catalog.update([path])
    return catalog.notes_at(path)[0]


def link(workspace: Workspace, project: str) -> dict[str, Value | None]:
    """The property that a new note of the project gets."""
    if not project:
        return {}
    name = workspace.catalog.project_aliases().get(project, project)
    return {"project_page": layout.link_by_path(page(workspace, name).path, name.rpartition("/")[2] or name)}


def drop_unused(workspace: Workspace) -> None:
    """A project's name shouldn't outlast its last note, unless someone has written on its page or links to it."""
    unused = "is_page AND is_bare AND project NOT IN (SELECT project FROM notes WHERE NOT is_page AND source = '')"
    for note in workspace.catalog.notes(unused):
        untouched = frontmatter.compose(project_page.meta_of(note.project), project_page.BODY).encode()
        is_linked = workspace.catalog.rows("SELECT 1 FROM notes WHERE instr(claims, ?) LIMIT 1", note.path[:-3])
        if not is_linked and workspace.store.read(note.path) == untouched:
            workspace.store.delete(note.path)
    workspace.store.apply()
