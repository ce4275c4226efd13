"""A workspace for a program that runs long and has threads."""

import contextlib
import threading
from collections.abc import Iterator

from memvault import config
from memvault.core.workspace import Workspace
from memvault.errors import ModelUnavailable
from memvault.system import worker_process


class SharedWorkspace:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._model_lock = threading.Lock()

    @contextlib.contextmanager
    def opened(self) -> Iterator[Workspace]:
        """For one thread at a time, with the settings as they are now."""
        with self._lock:
            if self._workspace.config != config.load(self._workspace.home):
                self._workspace.close()
                self._workspace = self.apart()
            self._workspace.require_vault()
            yield self._workspace

    def apart(self) -> Workspace:
        """Another workspace of the same vault, for slow work that shouldn't hold up the other threads."""
        return Workspace.open(str(self._workspace.root), str(self._workspace.home))

    def close(self) -> None:
        with self._lock:
            self._workspace.close()

    def load_models(self, mode: str) -> None:
        """Outside the main lock, so that a slow model holds up only the searches that need it."""
        if mode == "keyword":
            return
        with self.opened() as workspace:
            indexes = workspace.indexes
        with self._model_lock, contextlib.suppress(ModelUnavailable):  # the search itself says what is missing
            indexes.meaning(download=False)
            if mode == "deep":
                indexes.reranker(download=False)

    def sync_soon(self) -> None:
        """The worker captures too, so a vault that doesn't sync, such as the demo's, is left alone."""
        with contextlib.suppress(Exception), self.apart() as workspace:
            if workspace.remote.is_agreed:
                worker_process.request(str(workspace.home), {"vault": str(workspace.root)})
