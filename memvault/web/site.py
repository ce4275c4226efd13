"""What every route shares: the vault, and whether it may be changed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from memvault.core.capture.running_session import Caller, called_by
from memvault.core.shared_workspace import SharedWorkspace
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError, NotFound
from memvault.text import one_line


class Forbidden(MemvaultError):
    """The request is valid, but this server doesn't allow it."""


@dataclass(frozen=True)
class Site:
    shared: SharedWorkspace
    read_only: bool
    may_switch: bool = False  # False if the server was started for one vault
    chosen: str = ""  # the name that the request gave
    _others: dict[str, SharedWorkspace] = field(default_factory=dict)

    def names(self) -> list[str]:
        """Return the names of the vaults to switch between."""
        names = list(self.shared.vaults().folders) if self.may_switch else []
        return names if len(names) > 1 else []

    def of_vault(self, name: str) -> "Site":
        """Return the site of a named vault, or this one if no name is given."""
        if not name or name == self.shared.name:
            return self
        if name not in self.names():
            raise NotFound(f"this server has no vault called {one_line(name, 60)}", "`memvault vaults` lists them.")
        root = str(self.shared.vaults().folder_of(name))
        if root not in self._others:
            self._others.setdefault(root, SharedWorkspace(Workspace.open(root, str(self.shared.vaults().home))))
        return replace(self, shared=self._others[root], chosen=name)

    def require_writable(self) -> None:
        if self.read_only:
            raise Forbidden("this server is read-only", "Start `memvault ui` without --read-only to make changes.")

    @contextmanager
    def changing(self) -> Iterator[Workspace]:
        """Open the vault for a change, and start a sync afterwards."""
        self.require_writable()
        # Where this server was started says nothing about who is calling it.
        with called_by(Caller(is_remote=True)), self.shared.opened() as workspace:
            yield workspace
        self.shared.sync_soon()


class Json(Response):
    """A JSON response in ASCII, as the commands print it, because a file's name need not be valid Unicode."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, default=asdict).encode()


async def _site(
    request: Request, vault: Annotated[str, Query(description="A vault's name, if not the server's own.")] = ""
) -> Site:
    site: Site = request.app.state.site
    return site.of_vault(vault)


Served = Annotated[Site, Depends(_site)]
