"""The detached process that hooks start: sweep, commit, pull, push, index, exit."""

import logging
import logging.handlers
import os
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from memvault import health
from memvault.core.capture import consent, hook_metadata, new_hosts, open_sessions, session_vaults
from memvault.core.capture.scan import scan, transcripts
from memvault.core.context import precompute
from memvault.core.memory import meaning
from memvault.core.projects.excluded import ExcludedFolders
from memvault.core.projects.folders import Folders
from memvault.core.search import reindex
from memvault.core.setup import scheduled_jobs
from memvault.core.sync import first_pull
from memvault.core.sync.run import sync
from memvault.core.workspace import Workspace
from memvault.errors import Busy, GitError, MemvaultError, explain
from memvault.redact import Redactor
from memvault.system import sync_retry, worker_process
from memvault.system.named_vaults import DEFAULT
from memvault.system.paths import add_git_to_path, state_home
from memvault.transcripts import READERS, Reader
from memvault.vault.git.worktree import Worktree, branch_at

_log = logging.getLogger("memvault.worker")
_embedding = threading.Lock()  # two vaults at once would take twice the memory
_POLL_SECONDS = 0.05
_SETTLING_SECONDS = 0.1  # an answer can't rest on a file that has only just been written

Requests = dict[str, dict[str, str]]  # the details of each, by its file


def main() -> None:
    """Serve requests until none is waiting."""
    home = state_home()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _log.addHandler(
        logging.handlers.RotatingFileHandler(f"{home}/worker.log", maxBytes=200_000, backupCount=1, delay=True)
    )
    _log.handlers[0].setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    _log.setLevel(logging.INFO)
    add_git_to_path(home)
    # We inherit these from one session's hook, but serve every session. Each request carries its own values.
    for name in ("MEMVAULT_VAULT", "MEMVAULT_PROJECT", "MEMVAULT_TAGS", "MEMVAULT_CAPTURE", *open_sessions.VARIABLES):
        os.environ.pop(name, None)
    # Whoever started us passed on the lock. Git and other children must not keep it after we end.
    lock: int | None = worker_process.LOCK_DESCRIPTOR
    os.set_inheritable(worker_process.LOCK_DESCRIPTOR, False)
    lanes: dict[str, _Lane] = {}
    while lock is not None:
        while (waiting := worker_process.waiting(home)) or any(lane.is_busy for lane in lanes.values()):
            if waiting:
                _serve(home, waiting, lanes)
            else:
                time.sleep(_POLL_SECONDS)
        os.close(lock)
        # A request that arrived just before the release found the lock held and started no worker, so look again.
        lock = worker_process.try_lock(home) if worker_process.waiting(home) else None
    sync_retry.become_timer(home)


def _serve(home: str, waiting: list[str], lanes: dict[str, "_Lane"]) -> None:
    """Capture for the waiting requests, then do the rest of each vault's work or hand it to that vault's lane."""
    by_vault: dict[str, Requests] = {}
    for path in waiting:
        details = worker_process.details_of(path)
        by_vault.setdefault(details.get("vault", ""), {})[path] = details
    for vault, requests in by_vault.items():
        try:
            with Workspace.open(vault or None, home) as workspace:
                _work(workspace, requests, lanes)
        except Exception as error:
            _report(home, "", "capture", error, Redactor())
        for path, details in requests.items():
            with suppress(FileNotFoundError):  # one that was served is gone already
                if details.get("project") or details.get("tags"):  # a later sweep still needs these
                    os.rename(path, path + worker_process.SET_ASIDE)
                else:
                    os.unlink(path)


@dataclass
class _Round:
    """What one capture passes on to the syncing and indexing that follow it."""

    began: float
    tries: int
    ended: set[str]  # the hosts' ids of the sessions that have just ended
    projects: dict[str, set[Worktree]] = field(default_factory=dict)
    swept: list[Path] = field(default_factory=list)


class _Lane:
    """Does one vault's work in a thread, so that a remote which doesn't answer delays no other vault."""

    def __init__(self, home: str, vault: str) -> None:
        self._home, self._vault = home, vault
        self._lock = threading.Lock()
        self._next: _Round | None = None
        self.is_busy = False

    def add(self, new: _Round) -> None:
        """Run a round in this lane, after any that is running. Rounds that wait are merged."""
        with self._lock:
            if old := self._next:
                new = replace(new, ended=old.ended | new.ended, projects=old.projects | new.projects)
            self._next = new
            if not self.is_busy:
                self.is_busy = True
                threading.Thread(target=self._run).start()

    def _run(self) -> None:
        while True:
            with self._lock:
                due, self._next = self._next, None
                if due is None:
                    self.is_busy = False
                    return
            try:
                with Workspace.open(self._vault, self._home) as workspace:
                    _follow_up(workspace, due, lambda: self._next is not None)
            except Exception as error:
                _report(self._home, self._vault, "sync", error, Redactor())


def _work(workspace: Workspace, requests: Requests, lanes: dict[str, _Lane] | None = None) -> None:
    """Capture into every vault, then sync and index each. A step that fails is reported, and the next one still runs.

    Without `lanes`, all of it runs in this thread.
    """
    home, everything = str(workspace.home), workspace.all()
    is_retry = bool(requests) and all(details.get("event") == "retry" for details in requests.values())
    tries = min((int(details.get("tries", 0)) for details in requests.values()), default=0)
    ended = {details.get("session_id", "") for details in requests.values() if details.get("event") == "session-end"}
    began = time.time()
    rounds = {each.name: _Round(began, tries, ended) for each in ([workspace] if is_retry else everything)}
    folders = Folders(workspace)
    excluded = ExcludedFolders(workspace.config.exclude, folders)
    for details in requests.values():
        hook_metadata.take_in(workspace, details)
        checkout = folders.checkout(details.get("cwd", ""))  # remembered now, in case the folder is deleted later
        name = session_vaults.recall(home, details.get("session_id", "")).get("vault", DEFAULT)
        if details.get("cwd") and not excluded.covers(details["cwd"]) and name in rounds:
            worktree = Worktree(checkout.top, branch_at(checkout.top))
            rounds[name].projects.setdefault(details.get("project") or checkout.project, set()).add(worktree)
    paths = [details.get("transcript_path", "") for details in requests.values()]
    named = [Path(path) for path in paths if os.path.isfile(path)]

    @cache
    def find() -> dict[Path, Reader]:
        # Some hosts run another's hooks, so a hook may name a transcript that the user hasn't agreed to.
        unwanted = set(READERS) - set(consent.swept(workspace.home))
        files = {path: by for path, by in (transcripts(named) if named else {}).items() if by.host not in unwanted}
        files |= transcripts()
        new_hosts.record(workspace.home)
        return files

    def sweep(each: Workspace) -> None:
        each.require_vault()
        scan(each, find())
        rounds[each.name].swept.extend(find())

    for each in map(workspace.other, rounds):
        _attempt(each, "capture", partial(sweep, each))
    for path in requests:
        Path(path).unlink(missing_ok=True)
    for each in (each for each in map(workspace.other, rounds) if each.exists):
        if lanes is None or (len(everything) == 1 and not lanes):
            _follow_up(each, rounds[each.name], lambda: bool(worker_process.waiting(home)))
        else:
            lanes.setdefault(str(each.root), _Lane(home, str(each.root))).add(rounds[each.name])


def _follow_up(workspace: Workspace, due: _Round, is_wanted_elsewhere: Callable[[], bool]) -> None:
    """Sync, summarize and index one vault."""
    attempt = partial(_attempt, workspace)
    attempt("sync", lambda: _sync_or_retry(workspace, due.tries))
    changed: list[bool] = []
    attempt("summaries", lambda: changed.append(scheduled_jobs.run(workspace, due.ended, is_wanted_elsewhere)))
    if any(changed):
        attempt("sync", lambda: _sync_or_retry(workspace, due.tries))
    prepare_answers = partial(precompute.prepare, workspace, due.projects, due.swept, due.began, due.projects)
    attempt("index", prepare_answers)
    # Long work gives way to a session that has just ended; the next round takes it up again.
    attempt("index", lambda: reindex.index_keywords(workspace, should_stop=is_wanted_elsewhere))
    if not is_wanted_elsewhere():
        compared: list[bool] = []
        with _embedding:
            attempt("vectors", lambda: reindex.embed(workspace, should_stop=is_wanted_elsewhere, in_background=True))
            attempt("vectors", lambda: compared.append(meaning.compare_in_background(workspace, is_wanted_elsewhere)))
        if any(compared):  # the stored answers rest on the earlier flags
            time.sleep(_SETTLING_SECONDS)
            attempt("index", prepare_answers)


def _attempt(workspace: Workspace, step: str, action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        _report(str(workspace.home), str(workspace.root), step, error, workspace.redactor)


def _sync_or_retry(workspace: Workspace, tries: int) -> None:
    """Sync, and schedule another try if that fails in a way that may pass. `tries` counts the retries so far."""
    home, vault = str(workspace.home), str(workspace.root)
    began = time.time()
    try:
        synced = sync(workspace)
        if synced.team_errors:
            sync_retry.schedule(home, vault, tries)
        if synced.rerouted:  # their own vault has yet to take them in
            worker_process.request(home, {"vault": vault})
    except (GitError, Busy, OSError):
        sync_retry.schedule(home, vault, tries)
        raise
    finally:
        first_pull.note_sync(home, vault, began)


def _report(home: str, vault: str, step: str, error: Exception, redactor: Redactor) -> None:
    """Record a failure for `status` and in the log, with a traceback if it was unexpected."""
    message = redactor.redact(explain(error))
    health.record(home, vault, step, message)
    trace = "" if isinstance(error, MemvaultError) else "\n" + "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s failed: %s%s", step, message, trace)


if __name__ == "__main__":
    main()
