"""Lists, renames and merges projects. A project's other names are aliases on its page, so no note moves."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from memvault.core.notes import session_days
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import list_notes
from memvault.core.projects import pages
from memvault.core.projects.excluded import list_together
from memvault.core.projects.resolve import known_projects, matching_projects
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound, UsageError
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import MEMORY_KINDS, Note
from memvault.policy import Use
from memvault.text import printable
from memvault.vault.notes import frontmatter

_LONGEST_NAME = 200


@dataclass
class Project:
    name: str
    aliases: list[str] = field(default_factory=list)
    sessions: int = 0
    memories: int = 0
    notes: int = 0
    last_active: datetime | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"last_active": self.last_active and f"{self.last_active:%Y-%m-%d}"}


@retry_on_damaged_index
def list_projects(workspace: Workspace) -> list[Project]:
    """Return every project with its counts, most recently active first."""
    projects: dict[str, Project] = {}
    for note in session_days.counted(list_notes(workspace, Filters(), use=Use.FIND)):
        if note.project:
            project = projects.setdefault(note.project, Project(note.project, last_active=note.updated))
            project.notes += 1
            project.sessions += note.kind == "session"
            project.memories += note.kind in MEMORY_KINDS
    for alias, name in sorted(workspace.catalog.project_aliases().items()):
        projects.setdefault(name, Project(name)).aliases.append(alias)
    return list(projects.values())


@retry_on_damaged_index
def rename(workspace: Workspace, old: str, new: str) -> Project:
    """Give a project a new name, keep the old one as an alias, and commit."""
    new = " ".join(printable(new).split())
    if not 0 < len(new) <= _LONGEST_NAME or workspace.redactor.find(new):
        raise UsageError(f"a project's name has 1 to {_LONGEST_NAME} characters, and no secret", "Choose another.")
    with workspace.store.writing():
        workspace.catalog.refresh()
        name, aliases = _existing(workspace, old), workspace.catalog.project_aliases()
        for other in sorted({*known_projects(workspace), *aliases}):
            if other.casefold() == new.casefold() and (owner := aliases.get(other, other)) != name:
                raise UsageError(f"{new} is another project", f"To join them: memvault projects merge {name} {owner}")
        if not any(alias.casefold() == new.casefold() for alias in aliases):  # an alias has notes of its own
            share_under(workspace, name, new)
        list_together(workspace, {name, new})
        return _join(workspace, [name], new, "Rename a project")


@retry_on_damaged_index
def merge(workspace: Workspace, typed: Sequence[str], into: str) -> Project:
    """Make the `typed` projects aliases of the project `into`, and commit."""
    with workspace.store.writing():
        workspace.catalog.refresh()
        names = [_existing(workspace, each) for each in (*typed, into)]
        list_together(workspace, set(names))
        return _join(workspace, names, names[-1], "Merge projects")


@retry_on_damaged_index
def join_address(workspace: Workspace, old: str, real: str) -> None:
    """Merge the project named after a remote's alias with the one named after its real address.

    If the user has renamed the first, that name stays.
    """
    with workspace.store.writing():
        workspace.catalog.refresh()
        aliases = workspace.catalog.project_aliases()
        names = [aliases.get(old, old), aliases.get(real, real)]
        if names[0] != names[1]:
            name = names[0] if old in aliases and real not in aliases else names[1]
            _join(workspace, names, name, "Join a project to its remote's address")


@retry_on_damaged_index
def split(workspace: Workspace, typed: str) -> Project:
    """Make an alias a project of its own again, with the notes that were written under it."""
    with workspace.store.writing():
        workspace.catalog.refresh()
        name = _only(typed, matching_projects(typed, set(workspace.catalog.project_aliases())), "alias")
        for page in workspace.catalog.find(NoteQuery(is_page=True), use=Use.OPEN):
            _set_aliases(workspace, page, add=set(), drop={name})
        return _commit(workspace, name, "Split a project")


def _join(workspace: Workspace, names: list[str], name: str, message: str) -> Project:
    """Make `names`, and all of their aliases, aliases of the project `name`."""
    group = {*names, *(alias for alias, owner in workspace.catalog.project_aliases().items() if owner in names)}
    home = pages.page(workspace, name)
    _set_aliases(workspace, home, add=group - {name}, drop={name})
    for page in workspace.catalog.find(NoteQuery(is_page=True), use=Use.OPEN):
        if page.path != home.path:
            _set_aliases(workspace, page, add=set(), drop=group | {name})
    return _commit(workspace, name, message)


def share_under(workspace: Workspace, old: str, new: str) -> None:
    """Add a project's new name to each team that shares it, since teams match projects by name."""
    sources = workspace.sources.load()
    for source in sources.values():
        if source.is_team and old in source.projects and new not in source.projects:
            source.projects.append(new)
            workspace.sources.save(sources)


def _set_aliases(workspace: Workspace, page: Note, add: set[str], drop: set[str]) -> None:
    if (old := workspace.store.read(page.path)) is not None:
        had = frontmatter.parse_bytes(old).items("aliases")
        aliases = [alias for alias in dict.fromkeys([*had, *sorted(add)]) if alias not in drop]
        if aliases != had:
            workspace.store.revise(page.path, old, {"aliases": aliases or None})


def _commit(workspace: Workspace, name: str, message: str) -> Project:
    """Write and commit the staged changes, and return the project as it now is."""
    workspace.store.apply()
    commit_if_possible(workspace, message)
    return next((project for project in list_projects(workspace) if project.name == name), Project(name))


def _existing(workspace: Workspace, typed: str) -> str:
    """Return the present name of the one project that a typed name fits, or raise."""
    aliases = workspace.catalog.project_aliases()
    fitting = matching_projects(typed, known_projects(workspace) | set(aliases))
    fitting = {typed} if typed in fitting else fitting  # two may differ only in letter case
    return _only(typed, {aliases.get(name, name) for name in fitting}, "project")


def _only(typed: str, fitting: set[str], what: str) -> str:
    if not fitting:
        raise NotFound(f"there is no {what} {typed!r}", "`memvault projects` lists them.")
    if len(fitting) > 1:
        raise NotFound(f"{typed} fits several: {', '.join(sorted(fitting))}", "Give the whole name.")
    return fitting.pop()
