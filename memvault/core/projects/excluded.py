"""The two settings that keep places out of the vault: `exclude` and `only_projects`."""

import glob
import json
import math
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from memvault.config import full_path
from memvault.core.projects.folders import Folders
from memvault.core.projects.resolve import matching_projects
from memvault.core.workspace import Workspace
from memvault.files import write_atomic
from memvault.system.path_forms import forms_of, may_exist, starts_with, usable
from memvault.system.state import load_state
from memvault.vault.git.checkout import checkout_at, folder_name

_WILDCARD = re.compile(r"[*?\[]")
_WILDCARDS = re.compile(r"(?:[*?]|\[[^\]]+\])+")
_ANYTHING = "0anything0"  # stands for a wildcard in a host's name for a folder, which keeps only letters and digits
_NO_SESSIONS_IN = (".git", "node_modules", ".venv")
_MOST_SUBFOLDERS = 20_000


class ExcludedFolders:
    """Tells whether a path is in an excluded folder, or in a worktree of an excluded repository."""

    def __init__(self, patterns: Iterable[str], folders: Folders) -> None:
        self.folders = folders
        self._patterns = [full_path(pattern) for pattern in patterns]
        # A match of a pattern may be a symlink, whose target is excluded too.
        self.existing = [folder for pattern in self._patterns for folder in existing_matches(pattern)]
        forms = {form for pattern in (*self._patterns, *self.existing) for form in forms_of(pattern)}
        self._split = [form.rstrip("/").split("/") for form in forms]
        for top in self._tops:
            folders.checkout(top)  # remembers its worktrees, which may be gone before their sessions are read

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def covers(self, path: str, at: float = math.inf) -> bool:
        """Return True if an absolute path is excluded. Give the Unix time `at` to judge it as it was then."""
        if not self._patterns:
            return False
        path = usable(path)
        if self._matches(path):
            return True
        if not path.startswith("/"):
            return False
        places = {self.folders.in_main_checkout(path), *self.folders.former_places(path, at)} - {path}
        return any(map(self._matches, places))

    def is_named(self, path: str) -> bool:
        """Return True if an absolute path is itself an entry of `exclude`, whether or not it exists."""
        return os.path.normpath(path) in self._patterns

    def may_be_meant_by(self, pattern: str) -> bool:
        """Return True if a shell would expand an absolute pattern to something in an excluded folder."""
        places = {pattern, self.folders.in_main_checkout(pattern)} if pattern.startswith("/") else {pattern}
        typed = [form.split("/") for place in places for form in forms_of(place)]
        return any(
            len(names) >= len(folder) and all(map(_expands_to, names, folder))
            for names in typed
            for folder in self._split
        )

    def folder_called(self, name: str, alias: Callable[[str], str]) -> str:
        """Return the excluded folder that a host's name for a folder may stand for, or an empty string.

        `alias` makes that name from a path. It loses the slashes, so a neighbour such as `client-two` fits too.
        """
        worktrees = [top for top in self.folders.remembered if self.covers(top)]
        for folder in (*self.existing, *worktrees, *self._patterns):
            if name == alias(folder) or name.startswith(f"{alias(folder)}-"):
                return folder
        for pattern in filter(_WILDCARD.search, self._patterns):
            parts = alias(_WILDCARDS.sub(_ANYTHING, pattern.removesuffix("/**"))).split(_ANYTHING)
            # `**` may stand for no name at all.
            fitting = ".*".join(map(re.escape, parts)).replace(r"\-.*\-", "-(?:.*-)?")
            if re.match(f"{fitting}(?:-|$)", name):
                return pattern
        return ""

    @cached_property
    def subfolders(self) -> list[str] | None:
        """Return every folder inside the excluded ones, or None if there are too many.

        This is for hosts that name a folder by its hash, which can't be matched against a pattern.
        """
        found: list[str] = []
        for top in self.existing:
            for folder, names, _ in os.walk(top):
                names[:] = [name for name in names if name not in _NO_SESSIONS_IN]
                found.append(folder)
                if len(found) > _MOST_SUBFOLDERS:
                    return None
        return found

    def covers_project(self, name: str) -> bool:
        """Return True if a project, known only by its name, is called like an excluded folder or repository."""
        return folder_name(name).casefold() in self._names

    def has_project(self, project: str) -> bool:
        """Return True if an excluded repository or folder is known to be exactly this project."""
        return project in self._projects

    @cached_property
    def _projects(self) -> set[str]:
        return self._remembered_projects() | {self.folders.checkout(top).project for top in self._tops}

    def projects(self) -> set[str]:
        """Return the projects that sessions in the excluded folders are known to be filed under."""
        return self._remembered_projects() | {
            self.folders.checkout(folder).project for folder in self.existing or self._patterns
        }

    @cached_property
    def _tops(self) -> list[str]:
        """Return the excluded folders, and the repositories directly in them."""
        inner = (found for folder in self.existing for found in glob.glob(f"{glob.escape(folder)}/*/.git"))
        return [*self.existing, *map(os.path.dirname, inner)]

    @cached_property
    def _names(self) -> set[str]:
        own = [found.project for top in self._tops if (found := checkout_at(top)) and found.top == top]
        known = self._remembered_projects()
        return {folder_name(name).casefold() for name in (*self._patterns, *self._tops, *own, *known)} - {""}

    def _remembered_projects(self) -> set[str]:
        """Return the projects of the known repositories whose main checkout is excluded."""
        return {each.project for each in self.folders.remembered.values() if self._matches(each.main)}

    def _matches(self, path: str) -> bool:
        return any(starts_with(form.split("/"), pattern) for form in forms_of(path) for pattern in self._split)


def existing_matches(pattern: str) -> list[str]:
    """Return the paths on this machine that an entry of `exclude` names."""
    return [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, include_hidden=True))


def warnings_about(patterns: Iterable[str]) -> list[str]:
    """Return a warning for each entry of `exclude` that names nothing here, and so may be a typing error."""
    missing = (each for each in map(full_path, patterns) if not may_exist(each) and not existing_matches(each))
    return [
        f"{each} {'matches nothing that exists' if _WILDCARD.search(each) else 'does not exist'} on this machine. "
        "Check its spelling; it is excluded as you typed it."
        for each in missing
    ]


def is_listed(workspace: Workspace, project: str) -> bool:
    """Return True if `only_projects` is empty, or lets this project in."""
    listed = listed_projects(workspace)
    return not listed or any(matching_projects(name, {project}) or project in listed[name] for name in listed)


def listed_projects(workspace: Workspace) -> dict[str, list[str]]:
    """Return each entry of `only_projects` with the other names that its project had when it was listed.

    They are fixed the first time, so that a merge on another machine can't let more in. Call it before a pull.
    """
    if not (only := workspace.config.only_projects):
        return {}
    file = workspace.state / "only-projects.json"
    stored: dict[str, list[str]] = load_state(file, dict, {})
    if stored.keys() != set(only):
        workspace.catalog.refresh()
        stored = {name: stored[name] if name in stored else _all_names(workspace, name) for name in only}
        write_atomic(file, json.dumps(stored).encode())
    return stored


def list_together(workspace: Workspace, joined: set[str]) -> None:
    """Make `only_projects` admit all of these names if it admits one. Call it when the user merges them here."""
    listed = listed_projects(workspace)
    for name, others in listed.items():
        if (matching_projects(name, joined) or joined & set(others)) and not joined <= set(others):
            listed[name] = sorted({*others, *joined})
            write_atomic(workspace.state / "only-projects.json", json.dumps(listed).encode())


def _all_names(workspace: Workspace, typed: str) -> list[str]:
    aliases = workspace.catalog.project_aliases()
    owners = matching_projects(typed, set(aliases.values()))
    return sorted(alias for alias, owner in aliases.items() if owner in owners)


def _expands_to(typed: str, name: str) -> bool:
    """Return True if a shell would expand one name of a path to another. Its wildcards pass over hidden names."""
    return typed == name or (fnmatchcase(name, typed) and (typed.startswith(".") or not name.startswith(".")))
