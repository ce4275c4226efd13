"""Chooses the vault of a folder or a project, before anything is opened. Hooks import this once there are routes."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.system import named_vaults
from memvault.system.named_vaults import DEFAULT
from memvault.system.paths import absolute
from memvault.vault.git.checkout import Checkout, checkout_at, folder_name
from memvault.vault.routes import Route, Routes

CLASH_REMEDY = "Choose with `memvault vaults move PROJECT NAME`, or drop a route: see `memvault vaults remove --help`."


class NoVault(MemvaultError):
    """A project belongs to a vault that this machine lacks, or to two at once."""


@dataclass(frozen=True)
class Vaults:
    """The default vault, the named ones on this machine, and the routes between them."""

    home: Path
    default: Path

    @cached_property
    def folders(self) -> dict[str, Path]:
        """Return the folder of each vault that was added on this machine, the default one first."""
        named = sorted(named_vaults.folders(str(self.home)).items())
        return {DEFAULT: self.default} | {name: Path(folder) for name, folder in named}

    @cached_property
    def routes(self) -> Routes:
        return Routes.load(self.home, self.default)

    @property
    def are_several(self) -> bool:
        return len(self.folders) > 1 or bool(self.routes)

    @property
    def names(self) -> list[str]:
        """Return every vault's name, whether or not this machine has it."""
        return list(dict.fromkeys([*self.folders, *self.routes.names]))

    def folder_of(self, name: str) -> Path:
        """Return a vault's folder, or raise if this machine lacks the vault."""
        if name not in self.folders:
            raise absent(name)
        return self.folders[name]

    def name_at(self, folder: str, project: str = "") -> str:
        """Return the name of the vault that a folder belongs to. `project` is one that the user named for it."""
        return only_vault(self.routes_at(folder, project), folder)

    def routes_at(self, folder: str, project: str = "") -> list[Route]:
        """Return the routes that claim a folder. If none claims its repository, those around that are tried."""
        checkouts = list(_checkouts(folder)) if folder else []
        if not checkouts:
            return self.routes.matching([project, folder_name(folder)], [folder])
        for each in checkouts:
            in_main = os.path.join(each.main, os.path.relpath(folder, each.top))
            if found := self.routes.matching([project, each.project, each.as_written], [folder, in_main]):
                return found
        return []


def locate(home: Path, configured: str, given: str | None) -> tuple[Path, Path]:
    """Return the folder of the vault that `given` names, as a name or a path, and that of the default vault."""
    folders, usual = named_vaults.folders(str(home)), _resolved(configured)
    given = given or os.environ.get("MEMVAULT_VAULT") or configured
    if given in folders:
        return Path(folders[given]), usual
    if os.sep not in given and not given.startswith(("~", ".")):
        routes = Routes.load(home, usual)
        if given in routes.names:
            raise absent(given)
        if given == DEFAULT and (folders or routes or not os.path.isdir(given)):
            return usual, usual
    root = _resolved(given)
    return root, usual if str(root) in folders.values() else root


def only_vault(routes: Iterable[Route], what: str) -> str:
    """Return the vault that these routes lead to, which is the default one if there are none."""
    routes = list(routes)
    names = {route.vault for route in routes}
    if len(names) > 1:
        raise clash(routes, what)
    return names.pop() if names else DEFAULT


def clash(routes: Iterable[Route], what: str) -> NoVault:
    """Return the error for something that the routes of several vaults claim."""
    listed = " and ".join(f"{route.vault} ({route.shown})" for route in sorted(routes))
    return NoVault(f"{what} fits the routes of more than one vault: {listed}", CLASH_REMEDY)


def absent(name: str) -> NoVault:
    """Return the error for a vault that isn't on this machine."""
    return NoVault(f"the vault {name} isn't on this machine, so nothing of its projects is kept here", how_to_add(name))


def how_to_add(name: str) -> str:
    return f"Add it with `memvault vaults add {name} --remote URL`."


def _resolved(path: str) -> Path:
    return Path(absolute(path)).resolve()


def _checkouts(folder: str) -> Iterator[Checkout]:
    """Yield the checkout that holds a folder, then each one around that."""
    while checkout := checkout_at(folder):
        yield checkout
        if (folder := os.path.dirname(checkout.top)) == checkout.top or folder == str(Path.home()):
            return
