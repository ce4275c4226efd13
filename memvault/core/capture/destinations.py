"""Tells `Admission` which vault a session, a record or a path belongs to.

Every vault must come to the same answer, or a session would be in two or in none. So the answer rests only on what
they share: the routes, the default vault's catalog and local state, and which named vault has the session already.
"""

import math
import os
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from memvault.core.capture import hook_metadata, session_vaults
from memvault.core.projects.excluded import ExcludedFolders
from memvault.core.projects.folders import Folders
from memvault.core.projects.worktree_paths import repository_names
from memvault.core.workspace import Workspace, refreshed
from memvault.events import Session
from memvault.index.catalog.note_query import NoteQuery
from memvault.patterns import lazy
from memvault.policy import Use
from memvault.system.named_vaults import DEFAULT
from memvault.transcripts.common.paths import is_absolute, makes_hashes
from memvault.vault.markers import Markers, SharedMarkers
from memvault.vault.routes import IN_FOLDER, MOVED, Route, Routes
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import note_id_of

_TOOLS = ("/opt/", "/usr/", "/home/linuxbrew/", "/nix/")  # package managers keep repositories there
_IN_A_HOME = lazy(r"^/(?:root|(?:home|Users)/[^/]+)/")


class Destinations:
    def __init__(self, workspace: Workspace, folders: Folders, routes: Routes | None = None) -> None:
        """Load the vaults and their routes. `routes` replace those, to judge by routes that are about to arrive."""
        vaults = workspace.vaults()
        self.routes = vaults.routes if routes is None else routes
        self.others = {name: root for name, root in vaults.folders.items() if name != workspace.name}
        self._named = {name: root for name, root in vaults.folders.items() if name != DEFAULT}
        self._workspace = workspace
        self._folders = folders
        self._markers: tuple[Markers, Markers] | None = None
        self.is_foreign = cache(self._is_foreign)

    def __bool__(self) -> bool:
        return bool(self.routes or self.others)

    @property
    def version(self) -> list[object]:
        """Return what a verdict depends on besides the session. It is empty while there is one vault."""
        return [self.routes.all, sorted(self._named)] if self else []

    def of_session(
        self, session: Session, folder: str, alias: Callable[[str], str], project: str
    ) -> list[Route] | None:
        """Return the routes that claim a session, or None if that can't be told. A subagent goes with its parent.

        `folder` is where the main session started, and `project` is one that the user named for it.
        """
        above = hook_metadata.ancestors(self._workspace, session)
        main = next(reversed(above), session.session_id)
        note_id, known = note_id_of(session.host, main), hook_metadata.recall(self._workspace, main)
        folder = next(filter(is_absolute, (above.get(main, ""), folder, known.get("cwd", ""))), folder)
        filed = self._filed_under(note_id)
        projects = [*(filed or [project]), known.get("project", "")]
        if is_absolute(folder):
            found = self.of_place(folder, *projects, at=session.started.timestamp())
        else:
            found = self.routes.matching(projects) or self._of_alias(folder, alias)
        if not found and known.get("place"):
            found = self.of_place(known["place"])
        if found:
            return found
        # The folder may be gone or changed, or the route dropped. What was a named vault's stays there.
        given = session_vaults.recall(str(self._workspace.home), main).get("vault") or DEFAULT
        if (name := self.holder_of(note_id, self._named) or given) != DEFAULT:
            return [Route(name, MOVED, "")]
        return [] if is_absolute(folder) or any(projects) or not self.routes else None

    def of_place(self, folder: str, *projects: str, at: float = math.inf) -> list[Route]:
        """Return the routes that claim an absolute path, as it is or as it was at a Unix time."""
        checkout = self._folders.checkout(folder)
        places = [folder, self._folders.in_main_checkout(folder), *self._folders.former_places(folder, at)]
        if found := self.routes.matching(self._with_aliases(*projects, checkout.project, checkout.as_written), places):
            return found
        if not os.path.lexists(folder) and checkout.main == folder and repository_names(folder):
            return self._by_folder(lambda folders: folders.covers_project(checkout.project))  # a worktree that is gone
        outer = self._folders.repository_of(os.path.dirname(checkout.top)) if checkout.top.startswith("/") else None
        return self.of_place(outer.top) if outer and outer.top not in (checkout.top, str(Path.home())) else []

    def of_project(self, project: str) -> list[Route]:
        """Return the routes that claim a project whose folder isn't known."""
        if not project:
            return []
        found = self.routes.matching(self._with_aliases(project))
        return found or self._by_folder(lambda folders: folders.has_project(project))

    def _of_alias(self, name: str, alias: Callable[[str], str]) -> list[Route]:
        """Return the routes that claim the folder for which a host has only this name."""
        if not name:
            return []

        def fits(folders: ExcludedFolders) -> bool:
            return bool(folders.folder_called(name, alias)) or (
                makes_hashes(alias) and name in map(alias, folders.subfolders or ())
            )

        return self._by_folder(fits)

    def holder_of(self, note_id: str, among: dict[str, Path] | None = None) -> str:
        """Return the name of another vault, or of one `among` these, that has captured a session. Else ""."""
        vaults = self.others if among is None else among
        return next((name for name, root in vaults.items() if captured_keys.paths_of(root, note_id)), "")

    def markers(self) -> Markers:
        """Return this vault's markers with the others': what was forgotten in one mustn't come back in the next."""
        own = self._workspace.catalog.markers()
        if not self.others:
            return own
        if not self._markers or self._markers[0] is not own:
            self._markers = own, SharedMarkers.of(own, self._other_markers, self._is_captured_here)
        return self._markers[1]

    def is_on_its_way(self, note_id: str) -> bool:
        """Return True if another machine has moved a session to this vault, and no sync has brought it yet."""
        is_moved = any(note_id in markers.moved for markers in self._other_markers)
        return is_moved and not self._is_captured_here(note_id) and bool(self._workspace.remote.url)

    def keys_elsewhere(self, note_id: str) -> set[str]:
        """Return the keys of a session's events, if another named vault has captured it."""
        holder = self.holder_of(note_id, self._named)
        return set(Ledger.load(self._named[holder], note_id).turn_of) if holder in self.others else set()

    def may_be_meant_by(self, pattern: str) -> bool:
        """Return True if a shell would expand an absolute pattern to something in another vault's folder."""
        foreign = (each for route, each in self._route_folders.items() if route.vault != self._workspace.name)
        return any(folders.may_be_meant_by(pattern) for folders in foreign)

    def _is_foreign(self, path: str, start: str) -> bool:
        """Return True if an absolute path is in another vault's folder or project, or in that vault itself.

        `start` is the main checkout of the session that names the path, which is the session's own whatever its route.
        """
        if any(f"{os.path.normpath(path)}/".startswith(f"{root}/") for root in self.others.values()):
            return True
        checkout = self._folders.checkout(path)
        is_checkout = checkout.top in self._folders.remembered
        is_inside = f"{self._folders.in_main_checkout(path)}/".startswith(f"{start}/")
        # Outside a repository the last name of a path is no project.
        found = self.of_place(path) if is_checkout else self.routes.matching([], [path])
        if is_inside and not is_checkout and found == self.routes.matching([], [start]):
            return False  # a plain folder that was moved out of its route
        if found:
            return {route.vault for route in found} != {self._workspace.name}
        is_tool = checkout.top.startswith(_TOOLS) or "/." in checkout.top.removeprefix(str(Path.home().parent))
        if self._workspace.name == DEFAULT or is_tool or is_inside:
            return False
        # A plain folder is the default vault's if that has a project of its name.
        below_home = _IN_A_HOME.sub("", os.path.normpath(path).replace(f"{Path.home()}/", "/root/", 1), count=1)
        is_in_project = not below_home.startswith("/") and not self._projects.isdisjoint(below_home.split("/"))
        return is_checkout or is_in_project

    def _is_captured_here(self, note_id: str) -> bool:
        return bool(captured_keys.paths_of(self._workspace.root, note_id))

    def _filed_under(self, note_id: str) -> list[str]:
        """Return the project that the default vault gave a session."""
        notes = self._default.catalog.find(NoteQuery(id=note_id), use=Use.OPEN) if self._default else []
        return [note.stated_project for note in notes[:1]]

    def _with_aliases(self, *projects: str) -> list[str]:
        return [*projects, *(self._aliases[name] for name in projects if name in self._aliases)]

    def _by_folder(self, fits: Callable[[ExcludedFolders], bool]) -> list[Route]:
        return [route for route, folders in self._route_folders.items() if fits(folders)]

    @cached_property
    def _route_folders(self) -> dict[Route, ExcludedFolders]:
        routes = (route for route in self.routes.all if route.kind == IN_FOLDER)
        return {route: ExcludedFolders([route.value], self._folders) for route in routes}

    @cached_property
    def _other_markers(self) -> list[Markers]:
        return [Markers.read(root) for root in self.others.values()]

    @cached_property
    def _projects(self) -> set[str]:
        return self._default.catalog.projects(with_sources=False) if self._default else set()

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return self._default.catalog.project_aliases() if self._default else {}

    @cached_property
    def _default(self) -> Workspace | None:
        if self._workspace.name == DEFAULT:
            return self._workspace
        default = self._workspace.other(DEFAULT)
        return refreshed(default) if default.exists else None
