"""Keeps a vault in daily use as quick as a new one. It changes no note."""

from memvault.core.context import already_sent, usage
from memvault.core.sync.run import syncing
from memvault.core.workspace import Workspace
from memvault.vault.git import pack


def tidy(workspace: Workspace) -> None:
    already_sent.drop_old(workspace.state)
    usage.tidy(workspace)
    workspace.catalog.tidy()
    if workspace.repository.git_dir.is_dir() and pack.is_due(workspace.repository):
        with syncing(workspace):
            pack.pack(workspace.repository)
