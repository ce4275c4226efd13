"""The routes, which say what belongs to which vault, and the files in the default vault that hold them.

Each route has a file of its own, so two machines that add routes never conflict. A route is dropped by saying so in
its file. A file that is merely gone still counts, from this machine's copy: losing it must not send work elsewhere.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memvault.errors import Unparsable
from memvault.files import decode, read_if_present, write_atomic
from memvault.system import named_vaults
from memvault.system.named_vaults import DEFAULT
from memvault.system.path_forms import forms_of, is_windows_path, starts_with, usable
from memvault.system.paths import absolute
from memvault.system.state import load_state
from memvault.text import digest

FOLDER = ".routes"
MATCH, IN_FOLDER, MOVED = "match", "folder", "project"
DROPPED = "dropped\n"
NAME = r"[a-z0-9][a-z0-9_-]{0,39}"


class Route(NamedTuple):
    vault: str
    kind: str
    value: str  # a pattern of projects, a folder, or the hash of a project that was moved

    @classmethod
    def of_moved(cls, project: str, vault: str) -> "Route":
        """Return the route of one project, which outranks every pattern. It doesn't tell the project's name."""
        return cls(vault, MOVED, digest("route", project.casefold()))

    @property
    def path(self) -> str:
        """Return the path of its file. A project has the same one wherever it is moved."""
        name = f"{MOVED}-{self.value}" if self.kind == MOVED else f"{self.vault}-{digest(self.kind, self.value)}"
        return f"{FOLDER}/{name}.txt"

    @property
    def line(self) -> str:
        return f"{self.vault} {self.kind} {self.value}\n"

    @property
    def shown(self) -> str:
        return "a moved project" if self.kind == MOVED else f"--{self.kind} {self.value}"


class Routes:
    """All routes, from the text of each of their files by path."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = dict(files)
        self.all = list(dict.fromkeys(route for path in sorted(files) for route in _parse(path, files[path])))

    @classmethod
    def load(cls, home: Path, default: Path) -> "Routes":
        """Return the routes in the default vault, and those that this machine knows and the vault has lost."""
        return cls(_copy_in(home) | files_in(default))

    def __bool__(self) -> bool:
        return bool(self.all)

    @property
    def names(self) -> list[str]:
        return sorted({route.vault for route in self.all} - {DEFAULT})

    def values(self, vault: str, kind: str) -> list[str]:
        return sorted(route.value for route in self.all if (route.vault, route.kind) == (vault, kind))

    def matching(self, projects: Iterable[str], folders: Iterable[str] = ()) -> list[Route]:
        """Return the routes that claim something with these names of a project and these absolute folders."""
        names = {name.casefold() for name in projects if name}
        hashes = {Route.of_moved(name, "").value for name in names}
        if moved := [route for route in self.all if route.kind == MOVED and route.value in hashes]:
            return moved
        found = [route for route in self.all if route.kind == MATCH and any(_fits(name, route.value) for name in names)]
        paths = [form.split("/") for folder in folders if folder and self._folders for form in forms_of(usable(folder))]
        for route, patterns in self._folders.items():
            if any(starts_with(path, pattern) for path in paths for pattern in patterns):
                found.append(route)
        return found

    def keep_copy(self, home: Path) -> None:
        """Bring this machine's copy up to date. Hooks tell from it that there are routes at all."""
        if _copy_in(home) != self.files or not named_vaults.has_routes(str(home)):
            write_atomic(home / named_vaults.ROUTES_FILE, json.dumps(self.files, indent=2).encode())

    @cached_property
    def _folders(self) -> dict[Route, list[list[str]]]:
        return {
            route: [form.rstrip("/").split("/") for form in forms_of(full_folder(route.value))]
            for route in self.all
            if route.kind == IN_FOLDER
        }


def full_folder(folder: str) -> str:
    """Return a route's folder as an absolute path on this machine."""
    return folder if is_windows_path(folder) else absolute(folder)


def files_in(root: Path) -> dict[str, str]:
    """Return the text of each route's file in a vault, by path."""
    try:
        names = [name for name in os.listdir(root / FOLDER) if name.endswith(".txt") and not name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    texts = {f"{FOLDER}/{name}": decode(read_if_present(root / FOLDER / name) or b"") for name in names}
    return {path: text for path, text in texts.items() if text.strip()}  # an emptied file counts as lost


def _copy_in(home: Path) -> dict[str, str]:
    return load_state(home / named_vaults.ROUTES_FILE, dict, {})


def _fits(project: str, pattern: str) -> bool:
    """Return True if a pattern names a project, or the host or group that it is in."""
    pattern = pattern.casefold()
    return project == pattern or fnmatchcase(project, pattern) or fnmatchcase(project, f"{pattern}/*")


def _parse(path: str, text: str) -> list[Route]:
    routes = []
    for line in filter(None, map(str.strip, text.splitlines())):
        match = re.fullmatch(rf"({NAME})\s+({MATCH}|{IN_FOLDER}|{MOVED})\s+(.+)", line)
        if match and match[3].isprintable():  # with an invisible character it would claim nothing, unnoticed
            routes.append(Route(*match.groups()))
        elif line != DROPPED.strip() and not line.startswith("#"):
            remedy = "Restore it from git, or write it as `NAME match PATTERN`. Until then nothing is captured."
            raise Unparsable(f"{path} in the default vault is not a route", remedy)
    return routes
