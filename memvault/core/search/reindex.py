"""Brings the indexes up to date with the vault."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from memvault.core.workspace import Progress, Workspace, discard_indexes, no_progress, retry_on_damaged_index
from memvault.errors import ModelUnavailable
from memvault.index.semantic.download import BadDownload, NotDownloaded
from memvault.vault.git import maintenance

_FIRST_READING_SECONDS, _READING_SECONDS, _MEANWHILE_SECONDS = 1, 30, 0.5
_SECONDS_AFTER_BAD_DOWNLOAD = 6 * 3600


@dataclass(frozen=True)
class Indexed:
    notes_read: int
    passages_indexed: int
    passages: int


@dataclass(frozen=True)
class Embedded:
    embedded: int
    missing: int
    problem: str = ""


def _never() -> bool:
    return False


@retry_on_damaged_index
def index_keywords(
    workspace: Workspace,
    rebuild: bool = False,
    progress: Progress = no_progress,
    should_stop: Callable[[], bool] = _never,
    is_refreshed: bool = False,
) -> Indexed:
    """Read the notes that changed, index their new passages, and tidy up.

    Every folder is listed, whatever its time says, unless the command `is_refreshed` already, as after a sync.
    """
    from memvault.index.indexes import after

    if rebuild:
        discard_indexes(workspace)
    catalog, indexes = workspace.catalog, workspace.indexes
    if is_refreshed:
        notes = catalog.refresh_again(seconds=_FIRST_READING_SECONDS)
    else:
        notes = catalog.refresh(_FIRST_READING_SECONDS, list_all=True)
    indexed = 0
    while catalog.unread and not should_stop():  # index as we go, so that the newest sessions are found early
        indexed += indexes.index_keywords(after(_MEANWHILE_SECONDS), no_progress, in_haste=True)
        notes += catalog.refresh(_READING_SECONDS)
    indexed += indexes.index_keywords(should_stop, progress)
    if not catalog.unread:
        indexes.tidy(should_stop)
    if not should_stop():
        compact(workspace)
    workspace.record_health("index")
    return Indexed(notes, indexed, len(workspace.indexes.fulltext().corpus))


@retry_on_damaged_index
def embed(
    workspace: Workspace,
    progress: Progress = no_progress,
    should_stop: Callable[[], bool] = _never,
    in_background: bool = False,
) -> Embedded:
    """Give prose its vectors, downloading the model if need be. Having no model is not a failure.

    In the background, a download that went wrong isn't repeated for some hours.
    """
    if workspace.config.backend == "off":
        return Embedded(0, 0)
    indexes = workspace.indexes
    workspace.catalog.refresh()
    embedded, problem = 0, ""
    failed = workspace.state / "bad-download"
    is_too_soon = failed.exists() and abs(time.time() - failed.stat().st_mtime) < _SECONDS_AFTER_BAD_DOWNLOAD
    download = not (in_background and is_too_soon)
    try:
        if len(indexes.fulltext().corpus):
            indexes.embedding_model(download)
        embedded = indexes.embed(should_stop, progress, download)
        failed.unlink(missing_ok=True)
    except ModelUnavailable as error:
        problem = str(error)
        if isinstance(error, BadDownload):
            failed.touch()
    workspace.record_health("vectors", problem, is_minor=True)
    return Embedded(embedded, len(indexes.unembedded(indexes.fulltext().corpus)), problem)


def fetch_reranker(workspace: Workspace, announce: Callable[[], None] = lambda: None) -> str:
    """Load deep search's model, calling `announce` before any download. Return the problem, if there is one."""
    try:
        try:
            workspace.indexes.reranker(download=False)
        except NotDownloaded:
            announce()
            workspace.indexes.reranker(download=True)
    except ModelUnavailable as error:
        return str(error)
    return ""


def compact(workspace: Workspace) -> None:
    """Shrink the catalog and pack git's loose objects, so that a vault in daily use stays as quick as a new one."""
    workspace.catalog.tidy()
    if workspace.repository.git_dir.is_dir() and maintenance.is_pack_due(workspace.repository):
        with workspace.syncing():
            maintenance.pack(workspace.repository)
