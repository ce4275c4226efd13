"""Lets the threads of a server share one vault's open resources."""

import contextlib
import threading
from collections.abc import Iterator

from memvault import config
from memvault.core.vaults import Vaults
from memvault.core.workspace import Workspace
from memvault.errors import ModelUnavailable
from memvault.system import worker_process


class SharedWorkspace:
    """A workspace that the threads of a server take turns to use."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._config = workspace.config  # a scan may reload the workspace's own, but not those of its other vaults
        self._lock = threading.Lock()
        self._model_lock = threading.Lock()

    @contextlib.contextmanager
    def opened(self) -> Iterator[Workspace]:
        """Yield the workspace to one thread at a time, reopening it if the settings have changed."""
        with self._lock:
            if self._config != config.load(self._workspace.home):
                self._workspace.close()
                self._workspace = self.apart()
                self._config = self._workspace.config
            self._workspace.require_vault()
            yield self._workspace

    @property
    def name(self) -> str:
        return self._workspace.name

    def vaults(self) -> Vaults:
        return self._workspace.vaults()

    def apart(self) -> Workspace:
        """Return a separate workspace of the same vault, for slow work that mustn't block other threads."""
        return Workspace.open(str(self._workspace.root), str(self._workspace.home))

    def close(self) -> None:
        with self._lock:
            self._workspace.close()

    def load_models(self, mode: str) -> None:
        """Load a search mode's models outside the main lock, so that other requests needn't wait."""
        if mode == "keyword":
            return
        with self.opened() as workspace:
            indexes = workspace.indexes
        with self._model_lock, contextlib.suppress(ModelUnavailable):  # the search itself says what is missing
            indexes.embedding_model(download=False)
            if mode == "deep":
                indexes.reranker(download=False)

    def sync_soon(self) -> None:
        """Ask the worker to sync, if the user has agreed to push.

        Otherwise do nothing: the worker also captures, which a vault such as the demo's must not get.
        """
        with contextlib.suppress(Exception), self.apart() as workspace:
            if any(each.exists and each.remote.is_agreed for each in workspace.all()):
                worker_process.request(str(workspace.home), {"vault": str(workspace.root)})
