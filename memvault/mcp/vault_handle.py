"""The vault that a server's tools share."""

import contextlib
import threading
import time
from collections.abc import Iterator

from mcp.server.mcpserver.exceptions import ToolError

from memvault import health
from memvault.core.capture.own_vault import vault_of_caller
from memvault.core.capture.running_session import calling_folder
from memvault.core.shared_workspace import SharedWorkspace
from memvault.core.sync import first_pull
from memvault.core.workspace import Workspace
from memvault.errors import explain
from memvault.system import worker_process
from memvault.system.named_vaults import DEFAULT

_PULL_SECONDS = 3


class VaultHandle:
    """Opens the caller's vault on first use, so that the handshake is quick and a missing vault is only a tool's error.

    It chooses again at each call: a route may be added while a session runs, and some hosts share one server.
    """

    def __init__(self, path: str | None) -> None:
        self._path = path
        self._shared: dict[str, SharedWorkspace] = {}
        self._folder = calling_folder()  # for a caller over HTTP that names none
        self._named: Workspace | None = None
        self._lock = threading.Lock()  # the SDK runs tools in threads
        self._pull_asked = 0.0

    @contextlib.contextmanager
    def opened(self) -> Iterator[Workspace]:
        with self._reporting() as shared, shared.opened() as workspace:
            yield workspace

    def wake_worker(self, to_pull: bool = False) -> None:
        """Ask the background worker to capture and sync. A failure to ask never fails the tool."""
        with contextlib.suppress(Exception), Workspace.open(self._path) as workspace:
            if to_pull:
                first_pull.note_launch(str(workspace.home))
            worker_process.request(str(workspace.home), {"vault": str(workspace.root)})
            if to_pull:
                self._pull_asked = time.time()

    def await_pull(self) -> None:
        """Wait briefly for the pull that the server asked for when it started.

        Otherwise a search in a session's first seconds would miss what another machine has just pushed.
        """
        while (waited := time.time() - self._pull_asked) < _PULL_SECONDS:
            with self.opened() as workspace:
                since = health.seconds_since(str(workspace.home), "sync", str(workspace.root))
                if not workspace.remote.url or since <= waited:
                    return
            time.sleep(0.1)

    def load_models(self, mode: str) -> None:
        with self._reporting() as shared:
            shared.load_models(mode)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[SharedWorkspace]:
        """Yield the shared workspace, and turn any error into a `ToolError`: the SDK hides the text of others."""
        try:
            with self._lock:
                shared = self._callers_vault()
            yield shared
        except Exception as error:
            raise ToolError(explain(error)) from error

    def _callers_vault(self) -> SharedWorkspace:
        """Return the calling session's vault. Routes apply even if the server was given the default folder."""
        named = self._named = self._named or Workspace.open(self._path)
        name = DEFAULT if self._path == DEFAULT else vault_of_caller(named, self._folder)
        root = str(named.root if name == named.name else named.vaults().folder_of(name))
        if root not in self._shared:
            self._shared[root] = SharedWorkspace(Workspace.open(root))
        return self._shared[root]
