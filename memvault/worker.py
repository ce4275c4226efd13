"""The detached process that hooks start: sweep, commit, pull, push, index, exit."""

import logging
import logging.handlers
import os
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memvault import health
from memvault.core.capture import consent, hook_metadata, new_hosts, open_sessions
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
from memvault.system.paths import add_git_to_path, state_home
from memvault.transcripts import READERS
from memvault.vault.git.worktree import Worktree, branch_at

_log = logging.getLogger("memvault.worker")
_SETTLING_SECONDS = 0.1  # an answer can't rest on a file that has only just been written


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
    while lock is not None:
        while waiting := worker_process.waiting(home):
            _serve(home, waiting)
        os.close(lock)
        # A request that arrived just before the release found the lock held and started no worker, so look again.
        lock = worker_process.try_lock(home) if worker_process.waiting(home) else None
    sync_retry.become_timer(home)


def _serve(home: str, waiting: list[str]) -> None:
    """Handle the waiting requests, one vault at a time."""
    by_vault: dict[str, dict[str, dict[str, str]]] = {}
    for path in waiting:
        details = worker_process.details_of(path)
        by_vault.setdefault(details.get("vault", ""), {})[path] = details
    for vault, requests in by_vault.items():
        try:
            with Workspace.open(vault or None, home) as workspace:
                _work(workspace, requests)
        except Exception as error:
            _report(home, "", "capture", error, Redactor())
        for path, details in requests.items():
            with suppress(FileNotFoundError):  # one that was served is gone already
                if details.get("project") or details.get("tags"):  # a later sweep still needs these
                    os.rename(path, path + worker_process.SET_ASIDE)
                else:
                    os.unlink(path)


def _work(workspace: Workspace, requests: dict[str, dict[str, str]]) -> None:
    """Capture, sync, summarize and index one vault. A step that fails is reported, and the next one still runs."""
    home = str(workspace.home)

    def is_wanted_elsewhere() -> bool:
        return bool(worker_process.waiting(home))

    def attempt(step: str, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            _report(home, str(workspace.root), step, error, workspace.redactor)

    folders = Folders(workspace)
    projects: dict[str, set[Worktree]] = {}
    excluded = ExcludedFolders(workspace.config.exclude, folders)
    for details in requests.values():
        hook_metadata.take_in(workspace, details)
        checkout = folders.checkout(details.get("cwd", ""))  # remembered now, in case the folder is deleted later
        if details.get("cwd") and not excluded.covers(details["cwd"]):
            worktree = Worktree(checkout.top, branch_at(checkout.top))
            projects.setdefault(details.get("project") or checkout.project, set()).add(worktree)
    paths = [details.get("transcript_path", "") for details in requests.values()]
    named = [Path(path) for path in paths if os.path.isfile(path)]
    began = time.time()
    swept: list[Path] = []

    def sweep() -> None:
        # Some hosts run another's hooks, so a hook may name a transcript that the user hasn't agreed to.
        unwanted = set(READERS) - set(consent.swept(workspace.home))
        files = {path: by for path, by in (transcripts(named) if named else {}).items() if by.host not in unwanted}
        files |= transcripts()
        new_hosts.record(workspace.home)
        scan(workspace, files)
        swept.extend(files)

    attempt("capture", sweep)
    for path in requests:
        Path(path).unlink(missing_ok=True)
    tries = min((int(details.get("tries", 0)) for details in requests.values()), default=0)
    attempt("sync", lambda: _sync_or_retry(workspace, tries))
    ended = {details.get("session_id", "") for details in requests.values() if details.get("event") == "session-end"}
    changed: list[bool] = []
    attempt("summaries", lambda: changed.append(scheduled_jobs.run(workspace, ended, is_wanted_elsewhere)))
    if any(changed):
        attempt("sync", lambda: _sync_or_retry(workspace, tries))
    attempt("index", lambda: precompute.prepare(workspace, projects, swept, began, projects))
    # Long work gives way to a session that has just ended; the next round takes it up again.
    attempt("index", lambda: reindex.index_keywords(workspace, should_stop=is_wanted_elsewhere))
    if not is_wanted_elsewhere():
        attempt("vectors", lambda: reindex.embed(workspace, should_stop=is_wanted_elsewhere, in_background=True))
        compared: list[bool] = []
        attempt("vectors", lambda: compared.append(meaning.compare_in_background(workspace, is_wanted_elsewhere)))
        if any(compared):  # the stored answers rest on the earlier flags
            time.sleep(_SETTLING_SECONDS)
            attempt("index", lambda: precompute.prepare(workspace, projects, swept, began, projects))


def _sync_or_retry(workspace: Workspace, tries: int) -> None:
    """Sync, and schedule another try if that fails in a way that may pass. `tries` counts the retries so far."""
    home, vault = str(workspace.home), str(workspace.root)
    began = time.time()
    try:
        if sync(workspace).team_errors:
            sync_retry.schedule(home, vault, tries)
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
