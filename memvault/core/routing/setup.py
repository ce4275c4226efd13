"""Adds a named vault and its routes, and takes them away again."""

import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from memvault.config import full_path
from memvault.core.capture import arrivals, session_vaults
from memvault.core.notes.commit import commit_if_possible
from memvault.core.projects.excluded import ExcludedFolders
from memvault.core.projects.folders import Folders
from memvault.core.projects.resolve import known_projects
from memvault.core.setup.init import require_suitable
from memvault.core.vaults import NoVault, clash
from memvault.core.workspace import Workspace, refreshed
from memvault.errors import MemvaultError, NotFound, UsageError
from memvault.files import write_atomic
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import known_to_host
from memvault.policy import Use
from memvault.system import named_vaults, sync_retry
from memvault.system.named_vaults import DEFAULT
from memvault.system.paths import absolute
from memvault.text import one_line
from memvault.vault.git.checkout import normalise_remote
from memvault.vault.git.remote import address_of
from memvault.vault.routes import DROPPED, IN_FOLDER, MATCH, NAME, Route, Routes

_LONGEST_ROUTE = 1000


def routes_from(name: str, patterns: Sequence[str], folders: Sequence[str]) -> list[Route]:
    """Return the routes that a user typed. A folder in the home starts with `~`, so that it holds on every machine."""
    for typed in (*patterns, *folders):
        if not typed.strip() or not typed.isprintable() or len(typed) > _LONGEST_ROUTE:
            raise UsageError(f"{one_line(typed, 60)!r} can't be a route", "Give one line of up to 1,000 characters.")
    for typed in patterns:
        if typed.startswith(("~", ".")):
            raise UsageError(f"{typed} is a folder, and --match takes the name of a project", "Use --folder.")
    found = [Route(name, MATCH, _pattern(typed)) for typed in patterns]
    return found + [Route(name, IN_FOLDER, _portable(full_path(typed))) for typed in folders]


def add(
    default: Workspace,
    name: str,
    routes: Sequence[Route],
    remote: str,
    path: str,
    create: Callable[[Workspace], object],
) -> Workspace:
    """Add a named vault and its routes, and return its workspace. `create` is called to make or complete the vault."""
    if name == DEFAULT or not re.fullmatch(NAME, name):
        remedy = f"Use up to 40 small letters, digits, hyphens and underscores, other than `{DEFAULT}`."
        raise UsageError(f"a vault can't be called {one_line(name, 60)!r}", remedy)
    vaults = default.vaults()
    beside = default.root.with_name(f"{default.root.name}-{name}")
    root = Path(absolute(path)).resolve() if path else vaults.folders.get(name, beside)
    _require_apart(default, name, root, remote and address_of(remote))
    for route in routes:
        if rivals := [each for each in vaults.routes.all if each[1:] == route[1:] and each.vault != name]:
            raise clash([route, *rivals], route.value)
    with Workspace(str(root), str(default.home)) as new:
        if not new.exists:
            require_suitable(new)
        # The routes come first, so that its sessions stay out of the default vault even if creating it fails.
        write_routes(default, {route.path: route.line for route in routes}, "Add a route")
        create(new)
    _register(default, named_vaults.folders(str(default.home)) | {name: str(root)})
    ExcludedFolders(default.vaults().routes.values(name, IN_FOLDER), Folders(default))  # notes their worktrees now
    workspace = default.other(name)
    with workspace.store.writing():
        arrivals.take_in_waiting(workspace)
        commit_if_possible(workspace)
    return workspace


def clashes(default: Workspace) -> list[NoVault]:
    """Return an error for each known project that the routes of several vaults claim."""
    routes, checkouts = default.vaults().routes, Folders(default).remembered.values()
    known = {
        project: list[str]() for each in default.all() if each.exists for project in known_projects(refreshed(each))
    }
    places = known | {each.project: [each.main] for each in checkouts}
    found = {project: routes.matching([project], folders) for project, folders in sorted(places.items())}
    return [clash(each, project) for project, each in found.items() if len({route.vault for route in each}) > 1]


def remove(default: Workspace, name: str) -> Path:
    """Stop using a named vault on this machine, and return its folder. Its notes and its routes stay."""
    folders = named_vaults.folders(str(default.home))
    if name == DEFAULT:
        raise UsageError("the default vault can't be removed", "It holds the routes of the others.")
    if name not in folders:
        raise NotFound(f"this machine has no vault called {one_line(name, 60)}", "`memvault vaults` lists them.")
    if (workspace := default.other(name)).exists:  # no route may claim some of its sessions any more
        for note in refreshed(workspace).catalog.find(NoteQuery(is_session=True, has_parent=False), use=Use.OPEN):
            home, session_id = str(default.home), known_to_host(note.session_id)
            session_vaults.remember(home, session_id, session_vaults.recall(home, session_id) | {"vault": name})
    root = folders.pop(name)
    _register(default, folders)
    sync_retry.cancel(str(default.home), root)
    return Path(root)


def require_routes(default: Workspace, routes: Sequence[Route]) -> None:
    for route in routes:
        if route not in default.vaults().routes.all:
            raise NotFound(f"{route.vault} has no route {route.shown}", "`memvault vaults` lists the routes.")


def drop_routes(default: Workspace, routes: Sequence[Route]) -> None:
    """Drop routes on every machine. New sessions that they would have claimed go to the default vault."""
    files = {path: Routes({path: text}).all for path, text in default.vaults().routes.files.items()}
    changed = {
        path: "".join(route.line for route in held if route not in routes) or DROPPED
        for path, held in files.items()
        if set(held) & set(routes)
    }
    write_routes(default, changed, "Drop a route")


def write_routes(default: Workspace, files: dict[str, str], message: str) -> None:
    """Write route files into the default vault, update this machine's copy of the routes, and commit."""
    with default.store.writing():
        for path, text in files.items():
            default.store.replace(path, default.store.read(path), text.encode())
        default.store.apply()
        default.vaults().routes.keep_copy(default.home)
        commit_if_possible(default, message)


def _register(default: Workspace, folders: dict[str, str]) -> None:
    write_atomic(default.home / named_vaults.FOLDERS_FILE, json.dumps(folders, indent=2).encode())


def _require_apart(default: Workspace, name: str, root: Path, address: str) -> None:
    """Raise if a vault would share its folder or its remote with another, or be searched as another's source."""
    for other in default.all():
        if other.name == name:
            if other.root != root and other.exists:
                remedy = f"To move it, run `memvault vaults remove {name}`, move the folder, and add it with --path."
                raise UsageError(f"the vault {name} is at {other.root}", remedy)
            continue
        if root.is_relative_to(other.root) or other.root.is_relative_to(root):
            raise UsageError(f"{root} overlaps with the vault {other.name}", "Choose a folder of its own with --path.")
        if address and other.exists and normalise_remote(other.remote.url) == normalise_remote(address):
            raise UsageError(
                f"that is the remote of the vault {other.name}", "Give each vault a repository of its own."
            )
        for source in other.sources.load().values():
            if not source.is_team and root.is_relative_to(source.location):
                cause = f"{root} is in the source {source.name}, so the vault {other.name} would search it"
                raise MemvaultError(cause, "Choose another folder with --path.")


def _pattern(typed: str) -> str:
    """Return a pattern in the form of projects' names, even if it was typed as a remote's address."""
    return normalise_remote(typed.replace("?", "\1")).replace("\1", "?") or typed.strip()


def _portable(folder: str) -> str:
    home = os.path.expanduser("~")
    return "~" + folder.removeprefix(home) if f"{folder}/".startswith(f"{home}/") else folder
