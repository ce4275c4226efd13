"""Keeps a vault in daily use as quick as a new one. It changes no note."""

from memvault.core import usage
from memvault.core.briefing import told
from memvault.core.sync import syncing
from memvault.core.workspace import Workspace
from memvault.vault import packing


def tidy(workspace: Workspace) -> None:
    told.drop_old(workspace.state)
    usage.tidy(workspace)
    workspace.catalog.tidy()
    if workspace.repository.git_dir.is_dir() and packing.is_due(workspace.repository):
        with syncing(workspace):
            packing.pack(workspace.repository)
