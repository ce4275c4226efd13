"""The worker's jobs besides capture, sync and indexing. Those that change notes are off by default."""

from collections.abc import Callable

from memvault.core.capture import session_vaults
from memvault.core.context import already_sent, usage
from memvault.core.removal.retention import apply_retention
from memvault.core.summaries.summarize import catch_up
from memvault.core.summaries.synthesize import keep_current
from memvault.core.workspace import Workspace


def run(workspace: Workspace, ended: set[str], should_stop: Callable[[], bool]) -> bool:
    """Tidy local logs, apply retention, and write summaries and syntheses. Return True if the vault changed.

    `ended` has the hosts' ids of the sessions that have just ended.
    """
    config = workspace.config
    already_sent.drop_old(workspace.state)
    session_vaults.drop_old(str(workspace.home))
    usage.tidy(workspace)
    pruned = apply_retention(workspace)
    is_summarizing = config.auto_summarize and config.summarizer != "off"
    summarized = is_summarizing and catch_up(workspace, ended, should_stop)
    is_synthesizing = config.auto_synthesize and config.summarizer != "off"
    synthesized = is_synthesizing and keep_current(workspace, should_stop)
    return summarized or synthesized or pruned
