"""Finds the repository of a session's folder, and remembers it for when the folder is gone."""

import json
import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from memvault.core.projects.resolve import matching_projects
from memvault.core.projects.worktree_paths import repository_names
from memvault.core.workspace import Workspace
from memvault.files import write_atomic
from memvault.system.path_forms import usable
from memvault.system.state import load_state
from memvault.vault.git.checkout import Checkout, checkout_at, folder_name, worktrees_of

_MAX_SIBLINGS = 500


class Folders:
    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.shared_state / "folders.json"
        self._worktrees_file = workspace.shared_state / "worktrees.json"
        self._home = str(Path.home())
        self._found: dict[str, Checkout] = {}
        # Every path that a command names is looked up, so what many of them share is looked up once.
        self._checkout_from = cache(self._read_checkout)
        self._worktrees_in = cache(_listed_worktrees)
        self.remembered = self._stored()
        # For each path that has been a worktree: its main checkouts, each with the time at which the path was
        # taken for something else, or 0.
        self._worktrees: dict[str, dict[str, float]] = load_state(
            self._worktrees_file, lambda stored: {top: dict(mains) for top, mains in stored.items()}, {}
        )
        self._add_worktrees()

    def checkout(self, folder: str) -> Checkout:
        """Return the checkout that a folder is in, or was in. Any other folder is a project of its own."""
        if folder not in self._found:
            found = self._find(usable(folder)) if folder.startswith("/") else None
            self._found[folder] = found or self._guess(folder)
        return self._found[folder]

    def repository_of(self, folder: str) -> Checkout | None:
        """Return the checkout that a folder is in, if that is a repository on this machine."""
        checkout = self.checkout(folder)
        return checkout if os.path.exists(os.path.join(checkout.top, ".git")) else None

    def main_of(self, project: str) -> str:
        """Return the top folder of a project's main checkout on this machine, or "" if none is known."""
        names = matching_projects(project, {checkout.project for checkout in self.remembered.values()})
        mains = (checkout.main for checkout in self.remembered.values() if checkout.project in names)
        return next(filter(os.path.isdir, mains), "")

    def forget_guesses(self) -> None:
        """Clear the cached answers. Call it when more repositories have become known."""
        self._found.clear()

    def in_main_checkout(self, path: str) -> str:
        """Return where a path in a worktree lies in the repository's main checkout. Any other path stays."""
        checkout = self.checkout(path)
        return path if checkout.top == checkout.main else _moved(path, checkout.top, checkout.main)

    def former_places(self, path: str, at: float = math.inf) -> list[str]:
        """Return where a path lay in the main checkout at a Unix time, if its worktree is gone or reused."""
        places = []
        for top in filter(self._worktrees.__contains__, _upwards(path) if self._worktrees else ()):
            for main, reused in self._worktrees[top].items():
                if not reused and os.path.isdir(top) and self.checkout(top).main != main:
                    reused = self._worktrees[top][main] = os.stat(top).st_ctime  # no earlier than it really was
                    write_atomic(self._worktrees_file, json.dumps(self._worktrees).encode())
                if at <= (reused or math.inf):
                    places.append(_moved(path, top, main))
        return places

    def _find(self, folder: str) -> Checkout | None:
        for parent in _upwards(folder):
            if os.path.exists(parent):
                return self._checkout_from(parent) if parent == os.path.normpath(folder) else self._holding(parent)
            if known := self.remembered.get(parent) or self._as_deleted_worktree(parent):
                return known
        return None

    def _read_checkout(self, existing: str) -> Checkout | None:
        """Return the checkout that holds a path that exists, and remember it."""
        top = next((each for each in _upwards(existing) if os.path.exists(f"{each}/.git")), None)
        if top != existing:
            return self._holding(top) if top else None
        if checkout := checkout_at(existing):
            self._remember(checkout)
        return checkout

    def _holding(self, folder: str) -> Checkout | None:
        """Return the checkout of what is inside a folder. A home that is kept in git doesn't count."""
        checkout = self._checkout_from(folder)
        return checkout if checkout and checkout.top != self._home else None

    def _guess(self, folder: str) -> Checkout:
        """Name a folder that is in no repository. If it looks like a former worktree, use its repository's name."""
        names = repository_names(folder)
        for name in names:
            known = {each.main: each for each in self.remembered.values() if folder_name(each.main) == name}
            if len({each.project for each in known.values()}) == 1:
                return next(iter(known.values()))._replace(top=folder)
        return Checkout(names[0] if names else folder_name(folder) or "unknown", folder, folder)

    def _as_deleted_worktree(self, path: str) -> Checkout | None:
        """Return the checkout that a missing folder was a worktree of, or None.

        The repositories beside it are asked, since git lists a deleted worktree until it is pruned.
        """
        sibling = self._worktrees_in(os.path.dirname(path)).get(path)
        checkout = self._checkout_from(sibling) if sibling else None
        return checkout._replace(top=path) if checkout else None

    def _remember(self, checkout: Checkout) -> None:
        tops = [checkout.top, checkout.main, *worktrees_of(checkout.top)]
        news = {top: checkout._replace(top=top) for top in tops}
        if any(self.remembered.get(top) != known for top, known in news.items()):
            self.remembered |= self._stored() | news  # another process may have added some
            self._add_worktrees()
            write_atomic(self._file, json.dumps(self.remembered).encode())
            write_atomic(self._worktrees_file, json.dumps(self._worktrees).encode())

    def _stored(self) -> dict[str, Checkout]:
        return load_state(self._file, lambda stored: {top: Checkout(*values) for top, values in stored.items()}, {})

    def _add_worktrees(self) -> None:
        for top, checkout in self.remembered.items():
            if top != checkout.main:
                self._worktrees.setdefault(top, {}).setdefault(checkout.main, 0)


def _upwards(path: str) -> Iterator[str]:
    """Yield an absolute path and each folder above it. `Path.parents` is too slow for every word of every command."""
    names = [name for name in os.path.normpath(path).split("/") if name]
    for length in range(len(names), -1, -1):
        yield "/" + "/".join(names[:length])


def _listed_worktrees(folder: str) -> dict[str, str]:
    """Return the worktrees that the repositories directly in a folder list, each with one that lists it."""
    try:
        siblings = [os.path.join(folder, name) for name in sorted(os.listdir(folder))[:_MAX_SIBLINGS]]
    except OSError:
        return {}
    repositories = (each for each in reversed(siblings) if os.path.exists(f"{each}/.git"))
    return {worktree: each for each in repositories for worktree in worktrees_of(each)}


def _moved(path: str, top: str, main: str) -> str:
    return os.path.normpath(os.path.join(main, os.path.relpath(path, top)))
