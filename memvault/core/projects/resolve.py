"""Finds the project that a folder or a typed name stands for."""

import os

from memvault.errors import NotFound
from memvault.text import one_line
from memvault.vault.git.checkout import Checkout, checkout_at, folder_name, normalise_remote, superprojects_of
from memvault.vault.git.worktree import UNKNOWN, Worktree, branch_at

TYPE_CHECKING = False  # importing `typing` would slow the start hook
if TYPE_CHECKING:  # a hook asks for the current project without opening a workspace
    from memvault.core.workspace import Workspace


GLOBAL = "global"  # what people call the place of the notes that belong to no project


def current_project(cwd: str = "") -> str:
    """Return the project that `MEMVAULT_PROJECT` names, or else that of the working folder."""
    if named := os.environ.get("MEMVAULT_PROJECT"):
        return named
    try:
        folder = os.environ.get("CLAUDE_PROJECT_DIR") or cwd or os.getcwd()
    except FileNotFoundError:
        return ""
    checkout = checkout_at(folder)
    return checkout.project if checkout else folder_name(folder)


def matching_projects(typed: str, known: set[str]) -> set[str]:
    """Return the known projects with this name or address, or else those whose name ends in it.

    So `shop` finds `github.com/acme/shop`.
    """
    if known == {typed}:  # a hook's usual question, which needs no pattern compiled
        return {typed}
    wanted = {typed.casefold(), normalise_remote(typed)}
    exact = {project for project in known if project.casefold() in wanted}
    return exact or {project for project in known if project.casefold().endswith(f"/{typed.casefold()}")}


def filtered_projects(typed: str, known: set[str]) -> set[str]:
    """Return the projects that a filter keeps: `matching_projects`, or for `global` the empty name.

    A folder that is called `global` is kept too, since no other name would find it.
    """
    if typed.casefold() == GLOBAL:
        return {"", *(project for project in known if project.casefold() == GLOBAL)}
    return matching_projects(typed, known)


def unless_global(typed: str) -> str:
    """Return a typed project's name, or "" for `global`."""
    return "" if typed.casefold() == GLOBAL else typed


def chosen_project(typed: str) -> str:
    """Return the project to save in or to be told about: the current one if none is typed, and "" for `global`."""
    return unless_global(typed) if typed else current_project()


def present_name(workspace: "Workspace", typed: str) -> str:
    """Return what a project is called since it was merged or renamed. Any other name is returned as it is."""
    aliases = workspace.catalog.project_aliases() if unless_global(typed) else {}
    if not matching_projects(typed, set(aliases)):
        return typed
    names = {aliases.get(name, name) for name in matching_projects(typed, known_projects(workspace) | set(aliases))}
    return names.pop() if len(names) == 1 else typed


def known_projects(workspace: "Workspace") -> set[str]:
    """Return the projects of the vault's own notes.

    Sources are left out, so that a name in someone else's note can't decide where ours are filed.
    """
    return workspace.catalog.projects(with_sources=False)


def full_project(workspace: "Workspace", typed: str) -> str:
    """Return the present name of the one project that the typed name fits, or else the name as typed."""
    name = name_to_state(workspace, typed)
    return workspace.catalog.project_aliases().get(name, name)


def name_to_state(workspace: "Workspace", typed: str) -> str:
    """Return the full project name to write in a new note.

    An alias is kept as it is, so that a merge doesn't share the note with a team, and a split can take it back.
    """
    aliases = workspace.catalog.project_aliases()
    fitting = matching_projects(typed, known_projects(workspace) | set(aliases)) if typed else set()
    if len(fitting) > 1:
        fitting = {aliases.get(name, name) for name in fitting}
    name = fitting.pop() if len(fitting) == 1 else typed
    teams = [source.projects for source in workspace.sources.load().values() if source.is_team]
    if teams and (old := _name_by_alias(name)) and any(old in shared and name not in shared for shared in teams):
        is_one = aliases.get(old, old) == aliases.get(name, name) or name not in known_projects(workspace)
        if is_one and all(old in shared for shared in teams if name in shared):
            return old  # what is saved in this clone is shared, though another clone's notes are not
    is_shared = any(name in shared for shared in teams)
    # A folder that is only called like a shared project is a project of its own.
    return typed if is_shared and name.casefold() != typed.casefold() and typed == current_project() else name


def existing_project(workspace: "Workspace", typed: str) -> str:
    """Return `full_project`, but refuse a name that no one project has. An empty name stays empty."""
    project = full_project(workspace, typed)
    if project and project not in known_projects(workspace):
        raise NotFound(f"no one project is called {one_line(project, 60)}", "`memvault projects` lists them.")
    return project


def superprojects(project: str, cwd: str = "") -> list[str]:
    """Return the projects that the working folder is a submodule of, if that folder is this project's."""
    checkout = _working_checkout(cwd)
    return superprojects_of(checkout) if checkout and matching_projects(project, {checkout.project}) else []


def worktree_of(project: str, cwd: str = "") -> Worktree:
    """Return the worktree that a session of this project is in, or `UNKNOWN` if the working folder is another's."""
    try:
        # A session that has moved into a linked worktree keeps the project folder that it started with.
        folders = [cwd or os.getcwd(), os.environ.get("CLAUDE_PROJECT_DIR", "")]
    except FileNotFoundError:
        return UNKNOWN
    is_named = project == os.environ.get("MEMVAULT_PROJECT")
    for folder in filter(None, folders if project else ()):
        checkout = checkout_at(folder)
        if is_named or matching_projects(project, {checkout.project if checkout else folder_name(folder)}):
            return Worktree(checkout.top, branch_at(checkout.top)) if checkout else Worktree(folder)
    return UNKNOWN


def _name_by_alias(project: str) -> str:
    """Return what the working folder's remote calls this project through an ssh alias or `insteadOf`, or ""."""
    checkout = _working_checkout()
    return checkout.as_written if checkout and checkout.project == project else ""


def _working_checkout(cwd: str = "") -> Checkout | None:
    try:
        return checkout_at(os.environ.get("CLAUDE_PROJECT_DIR") or cwd or os.getcwd())
    except FileNotFoundError:
        return None
