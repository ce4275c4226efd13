"""Builds the opening context of active projects in the worker, so that a new session needn't wait for it."""

import json
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from memvault import __version__, config, health, local_time
from memvault.core.context import last_session
from memvault.core.context.build import build
from memvault.core.context.precomputed import StoredContext, key_of, stamp_of
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog import facts
from memvault.vault import layout
from memvault.vault.git.worktree import Worktree

_KEPT_SECONDS = 3 * 86_400  # age affects the order of memories, but slowly
_RECENT_SESSIONS = 200
_RECENT_BRANCHES = 2
_CLOCK_TICK = 0.02  # seconds by which a file's timestamp may lag the clock


@retry_on_damaged_index
def prepare(
    workspace: Workspace,
    projects: Iterable[str],
    transcripts: Iterable[Path],
    swept: float,
    worktrees: Mapping[str, Iterable[Worktree]] | None = None,
) -> None:
    """Store the context of `projects` and of the latest sessions' projects, with what each depends on.

    `swept` is the time at which capture began to read `transcripts`. A context is stored for the branches of each
    project's `worktrees`, for its latest branches, and for any branch that has no work yet.
    """
    catalog, began = workspace.catalog, time.time()
    markers = (workspace.root / folder for folder in (layout.FORGOTTEN, layout.PURGED))
    stamps = {
        str(file): stamp_of(str(file)) for file in (config.path_in(workspace.home), workspace.sources.file, *markers)
    }
    if config.load(workspace.home) != workspace.config:
        return
    catalog.refresh()
    changes, failures = catalog.version()[1], health.failures(str(workspace.home))
    until = min(began + _KEPT_SECONDS, catalog.marks().valid_until)
    folders = sorted({str(file.parent) for file in transcripts if file.parent.name != "subagents"})
    for project in {*projects, *facts.recent_projects(catalog, _RECENT_SESSIONS)}:
        branches = last_session.branches(workspace, project)
        places = {branch: Worktree(branch=branch) for branch in ("", *branches[:_RECENT_BRANCHES])}
        places |= {each.branch: each for each in (worktrees or {}).get(project, ()) if each.branch in branches}
        for worktree in places.values():
            # A hook checks only recent files for changes, and this session may be older.
            files = [str(workspace.root / path) for path in last_session.keep_digest(workspace, project, worktree)]
            own_stamps = {file: stamp_of(file) for file in files}
            built = build(workspace, project, worktree=worktree)
            opening = StoredContext(
                text=built.text,
                told=built.told,
                is_counted=workspace.config.track_usage,
                version=__version__,
                zone=local_time.zone(),
                vault=workspace.config.vault,
                tops=catalog.tops(),
                stamps=stamps | own_stamps,
                failures=failures,
                until=until,
                swept=swept - _CLOCK_TICK,
                folders=folders,
                branches=branches,
            )
            facts.store_opening(catalog, key_of(project, worktree.branch), json.dumps(opening), changes)
