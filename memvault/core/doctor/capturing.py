"""Checks of what waits to be captured, and of the work that goes on in the background."""

import os
import time
from collections.abc import Iterator
from functools import partial

from memvault import background, health
from memvault.core import capture, indexing
from memvault.core.doctor.findings import Finding, Fix, failure, passed, warning
from memvault.core.sync import sync
from memvault.core.workspace import Workspace
from memvault.text import count

_LONGEST_WAIT = 1800  # seconds


def transcripts(workspace: Workspace) -> Iterator[Finding]:
    yield from ()


def background_work(workspace: Workspace) -> Iterator[Finding]:
    yield from list(_background_faults(workspace)) or [passed("background", "no step failed when it last ran")]


def _background_faults(workspace: Workspace) -> Iterator[Finding]:
    home = str(workspace.home)
    # Missing vectors are the model's check.
    again: dict[str, tuple[str, Fix | None]] = {
        "capture": ("Run `memvault scan`.", partial(_scan, workspace)),
        "sync": ("Run `memvault sync`.", partial(sync, workspace)),
        "index": ("Run `memvault index`.", partial(indexing.index_keywords, workspace)),
        "summaries": ("Run `memvault summarize`.", None),
        "context": ("Try `memvault context`; the next session that gets an answer clears this.", None),
    }
    for step, (remedy, fix) in again.items():
        last = health.read(home, step)
        if last.get("error") and last.get("vault") in (str(workspace.root), ""):
            cause, _, own_remedy = last["error"].partition("\n")
            report = failure if step in ("capture", "sync") else warning
            yield report("background", f"{step} failed at {last.get('error_at')}: {cause}", own_remedy or remedy, fix)
    if stuck := [path for path in background.waiting(home) if _age(path) > _LONGEST_WAIT]:
        message = f"the worker has left {count(len(stuck), 'request')} of the hooks unanswered for over half an hour"
        remedy = f"Read {workspace.home / 'worker.log'}, then start it with `memvault hook session-end`."
        yield warning("background", message, remedy)


def watcher(workspace: Workspace) -> Iterator[Finding]:
    yield from ()


def _scan(workspace: Workspace) -> None:
    capture.scan(workspace, capture.transcripts())


def _age(path: str) -> float:
    try:
        return time.time() - os.path.getmtime(path)
    except FileNotFoundError:
        return 0
