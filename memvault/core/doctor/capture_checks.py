"""Checks of what waits to be captured, and of the work that goes on in the background."""

import os
import time
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from memvault import dates
from memvault.core.capture import new_hosts, scan
from memvault.core.capture.backlog import Backlog, backlog
from memvault.core.doctor.findings import Finding, Fix, failure, passed, some, warning
from memvault.core.search import reindex
from memvault.core.setup import autostart
from memvault.core.sync.run import sync
from memvault.core.workspace import Workspace
from memvault.hosts import HOSTS
from memvault.system import worker_process
from memvault.text import count

_LONGEST_WAIT = 1800  # seconds
_IN_PROGRESS = timedelta(hours=1)
_LAST_DAYS = 3


def transcripts(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on transcripts that are unreadable or not captured yet."""
    hosts = backlog(workspace)
    for host in hosts:
        if host.waiting:
            yield _uncaptured(host, partial(_scan, workspace))
        if host.unreadable:
            reasons = some(f"{path} ({reason})" for path, reason in host.unreadable.items())
            remedy = (
                "Check the files' permissions. For a format that is unknown, run ./update.sh in memvault's checkout."
            )
            yield warning("transcripts", f"can't be read: {reasons}", remedy)
    if undecided := new_hosts.waiting(workspace.home):
        message, _, remedy = new_hosts.notice(undecided).partition("\n")
        yield warning("transcripts", message, remedy)
    elif not any(host.waiting or host.unreadable for host in hosts):
        numbers = ", ".join(f"{host.transcripts:,} of {host.host}" for host in hosts)
        yield passed("transcripts", f"nothing waits to be captured ({numbers or 'no host has any yet'})")


def _uncaptured(host: Backlog, fix: Fix) -> Finding:
    message = f"{count(host.waiting, 'session')} of {host.host} not yet captured"
    if host.age < _IN_PROGRESS:
        message += ", perhaps still in progress"
    kept = HOSTS[host.host].retention_days() if host.host in HOSTS else None
    if kept is None:
        return warning("transcripts", message, "Run `memvault scan`.", fix)
    left = kept - host.age / timedelta(days=1)
    if left >= 1:
        when = f"in {count(round(left), 'day')}"
    elif left > 0:
        when = "within a day"
    else:
        when = "when it next starts"
    report = failure if left < min(_LAST_DAYS, kept / 2) else warning
    return report("transcripts", f"{message}; it deletes the oldest {when}", "Run `memvault scan`.", fix)


def background_work(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on background steps that failed, and on requests that the worker hasn't answered."""
    yield from list(_background_faults(workspace)) or [passed("background", "no step failed when it last ran")]


def _background_faults(workspace: Workspace) -> Iterator[Finding]:
    home = str(workspace.home)
    # The step "vectors" is left to the check of the model.
    again: dict[str, tuple[str, Fix | None]] = {
        "capture": ("Run `memvault scan`.", partial(_scan, workspace)),
        "sync": ("Run `memvault sync`.", partial(sync, workspace)),
        "index": ("Run `memvault index`.", partial(reindex.index_keywords, workspace)),
        "summaries": ("Run `memvault summarize`.", None),
        "context": ("Try `memvault context`; the next session that gets an answer clears this.", None),
        "retention": ("To keep those sessions, raise `retention_days`.", None),
    }
    for step, (remedy, fix) in again.items():
        last = workspace.health_of(step)
        if last.get("error") and last.get("vault") in (str(workspace.root), ""):
            cause, _, own_remedy = last["error"].partition("\n")
            report = failure if step in ("capture", "sync") else warning
            when = dates.shown(last.get("error_at"))
            yield report("background", f"{step} failed at {when}: {cause}", own_remedy or remedy, fix)
    if stuck := [path for path in worker_process.waiting(home) if _age(path) > _LONGEST_WAIT]:
        message = f"the worker has left {count(len(stuck), 'request')} of the hooks unanswered for over half an hour"
        remedy = f"Read {workspace.home / 'worker.log'}, then start it with `memvault hook session-end`."
        yield warning("background", message, remedy)


def watcher(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding on whether the watcher that starts at login is running."""
    found, remedy = autostart.status(workspace), "Run `memvault autostart enable`, or `disable` to do without."
    # If the service manager has it turned off, someone chose that.
    restart = partial(autostart.enable, workspace) if found.enabled else None
    if found.problem:
        report = failure if found.enabled else warning
        yield report("watcher", found.problem, remedy, restart)
    elif found.lacking:
        yield warning("watcher", f"its job lacks this shell's {', '.join(found.lacking)}", remedy)
    elif found.running:
        yield passed("watcher", "running" + (f", and {found.manager} starts it at login" if found.enabled else ""))
    elif found.enabled:
        yield warning("watcher", f"{found.manager} should have started it, but it isn't running", remedy, restart)
    else:
        yield passed("watcher", "not in use; sessions are recorded whenever a wired agent starts")


def _scan(workspace: Workspace) -> None:
    scan.scan(workspace, scan.transcripts())


def _age(path: str) -> float:
    try:
        return time.time() - os.path.getmtime(path)
    except FileNotFoundError:
        return 0
