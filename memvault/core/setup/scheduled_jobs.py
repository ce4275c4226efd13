"""The worker's jobs besides capture, sync and indexing. Those that change notes are off by default."""

from collections.abc import Callable

from memvault.core.context import already_sent, usage
from memvault.core.notes.filters import Filters
from memvault.core.removal.forget import forget
from memvault.core.removal.prune import prunable
from memvault.core.summaries.summarize import catch_up
from memvault.core.workspace import Workspace


def run(workspace: Workspace, ended: set[str], should_stop: Callable[[], bool]) -> bool:
    """Tidy local logs, apply retention and write summaries. Return True if the vault changed.

    `ended` has the hosts' ids of the sessions that have just ended.
    """
    config = workspace.config
    already_sent.drop_old(workspace.state)
    usage.tidy(workspace)
    old = prunable(workspace, Filters(kind="session"), f"{config.retention_days}d") if config.retention_days else []
    if old:
        forget(workspace, old, for_age=True)
    is_summarizing = config.auto_summarize and config.summarizer != "off"
    summarized = is_summarizing and catch_up(workspace, ended, should_stop)
    return summarized or bool(old)
