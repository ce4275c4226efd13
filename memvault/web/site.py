"""What every route shares: the vault, and whether it may be changed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from memvault.core.capture.running_session import Caller, called_by
from memvault.core.workspace import SharedWorkspace, Workspace
from memvault.errors import MemvaultError


class Forbidden(MemvaultError):
    """The request is valid, but this server doesn't allow it."""


@dataclass(frozen=True)
class Site:
    shared: SharedWorkspace
    read_only: bool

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


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Served = Annotated[Site, Depends(_site)]
