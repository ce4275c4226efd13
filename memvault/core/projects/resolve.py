"""Which project a folder or a typed name stands for."""

import json
import os
import sys
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING

from memvault.files import read_if_present, write_atomic
from memvault.system.paths import absolute
from memvault.vault.git.checkout import Checkout, checkout_at, folder_name, normalise_remote, worktrees_of

if TYPE_CHECKING:  # a hook asks for the current project without opening a workspace
    from memvault.core.workspace import Workspace
    from memvault.model import Note

_MAX_SIBLINGS = 500


def current_project(cwd: str = "") -> str:
    if named := os.environ.get("MEMVAULT_PROJECT"):
        return named
    try:
        folder = os.environ.get("CLAUDE_PROJECT_DIR") or cwd or os.getcwd()
    except FileNotFoundError:
        return ""
    checkout = checkout_at(folder)
    return checkout.project if checkout else folder_name(folder)


def matching_projects(typed: str, known: set[str]) -> set[str]:
    """The project of that name or address, else those whose name ends so: `shop` for `github.com/acme/shop`."""
    wanted = {typed.casefold(), normalise_remote(typed)}
    exact = {project for project in known if project.casefold() in wanted}
    return exact or {project for project in known if project.casefold().endswith(f"/{typed.casefold()}")}


def present_name(workspace: "Workspace", typed: str) -> str:
    """What a project is called since it was merged or renamed. Any other name is returned as it is."""
    aliases = workspace.catalog.project_aliases() if typed else {}
    if not matching_projects(typed, set(aliases)):
        return typed
    names = {aliases.get(name, name) for name in matching_projects(typed, known_projects(workspace) | set(aliases))}
    return names.pop() if len(names) == 1 else typed


def known_projects(workspace: "Workspace") -> set[str]:
    """The vault's own: a name in someone else's note must not draw ours to it."""
    return workspace.catalog.projects(with_sources=False)


def full_project(workspace: "Workspace", typed: str) -> str:
    """The present name of the one project that the typed name fits, else the name as typed."""
    name = name_to_state(workspace, typed)
    return workspace.catalog.project_aliases().get(name, name)


def name_to_state(workspace: "Workspace", typed: str) -> str:
    """The whole name for a new note, which may be an alias. Merging then neither shares it nor stops a split."""
    aliases = workspace.catalog.project_aliases()
    fitting = matching_projects(typed, known_projects(workspace) | set(aliases)) if typed else set()
    fitting = {aliases.get(name, name) for name in fitting} if len(fitting) > 1 else fitting
    name = fitting.pop() if len(fitting) == 1 else typed
    is_shared = any(source.is_team and name in source.projects for source in workspace.sources.load().values())
    # A folder that is only called like a shared project is a project of its own.
    return typed if is_shared and name.casefold() != typed.casefold() and typed == current_project() else name


def stated_by(workspace: "Workspace", note: "Note") -> str:
    """The name that stands in the note's file."""
    rows = workspace.catalog.rows("SELECT stated_project FROM notes WHERE path = ?", os.fsencode(note.path))
    return str(rows[0][0]) if rows else note.project


class Folders:
    """Finds the checkout of a session's folder, and remembers it for when the folder is gone."""

    def __init__(self, workspace: "Workspace") -> None:
        self._file = workspace.state / "folders.json"
        self._excluded = [form for path in workspace.config.exclude for form in _forms(absolute(path))]
        self._found: dict[str, Checkout] = {}
        try:
            stored = json.loads(read_if_present(self._file) or "{}")
            self._remembered = {top: Checkout(*values) for top, values in stored.items()}
        except (ValueError, TypeError, AttributeError):
            self._remembered = {}

    def checkout(self, folder: str) -> Checkout:
        if folder not in self._found:
            found = self._find(folder) if folder.startswith("/") and "\0" not in folder else None
            self._found[folder] = found or Checkout(folder_name(folder) or "unknown", folder, folder)
        return self._found[folder]

    def is_excluded(self, folder: str) -> bool:
        """A worktree is excluded with its repository, wherever it lies."""
        if not self._excluded or not folder.startswith("/") or "\0" in folder:
            return False
        checkout = self.checkout(folder)
        in_main = os.path.normpath(os.path.join(checkout.main, os.path.relpath(folder, checkout.top)))
        places = _forms(folder) | _forms(in_main)
        return any(place.is_relative_to(excluded) for place in places for excluded in self._excluded)

    def projects_under(self, folder: Path) -> set[str]:
        return {known.project for known in self._remembered.values() if Path(known.main).is_relative_to(folder)}

    def _find(self, folder: str) -> Checkout | None:
        path = Path(folder)
        if not os.path.isdir(folder):
            for parent in (path, *path.parents):
                if os.path.isdir(parent):
                    break
                if known := self._remembered.get(str(parent)) or self._as_deleted_worktree(parent):
                    return known
        checkout = checkout_at(folder)
        if checkout:
            self._remember(checkout)
        return checkout

    def _as_deleted_worktree(self, path: Path) -> Checkout | None:
        try:
            siblings = sorted(path.parent.iterdir())[:_MAX_SIBLINGS]
        except OSError:
            return None
        for sibling in siblings:
            if str(path) in worktrees_of(sibling) and (checkout := checkout_at(str(sibling))):
                return checkout._replace(top=str(path))
        return None

    def _remember(self, checkout: Checkout) -> None:
        tops = [checkout.top, checkout.main, *worktrees_of(Path(checkout.top))]
        news = {top: checkout._replace(top=top) for top in tops}
        if any(self._remembered.get(top) != known for top, known in news.items()):
            self._remembered |= news
            write_atomic(self._file, json.dumps(self._remembered).encode())


def _forms(path: str) -> set[Path]:
    """The ways to write one folder: through symlinks, with either encoding of accents, and on macOS in any case."""
    forms = {unicodedata.normalize("NFC", form(path)) for form in (os.path.normpath, os.path.realpath)}
    return {Path(form.casefold() if sys.platform == "darwin" else form) for form in forms}
