"""Gives a vault the files that it starts with, and an older vault those that it has never had."""

from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.vault import layout


def add_skeleton(workspace: Workspace) -> None:
    """Use under the write lock. What the user has changed or deleted stays so."""
    store = workspace.store
    is_new = store.read(layout.FORMAT_FILE) is None
    for path, data in layout.skeleton().items():
        try:
            old = store.read(path)
        except UsageError:
            continue  # a symlink of the user's has that name
        if old is None and (is_new or not workspace.repository.ask("rev-list", "--max-count=1", "HEAD", "--", path)):
            store.replace(path, None, data)
        elif old is not None and is_new and path.startswith(".git") and data not in old:
            store.replace(path, old, old.rstrip(b"\n") + b"\n" + data)
