"""Captures transcripts as they change.

It polls, because hosts' folders come and go and change notifications don't cross from Windows to WSL. A poll costs one
`stat` for each transcript.
"""

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from memvault import health
from memvault.core.capture import consent
from memvault.core.capture.scan import Scanned, scan_all, transcripts
from memvault.core.workspace import Workspace
from memvault.errors import Busy, MemvaultError, explain
from memvault.files import write_atomic
from memvault.system import worker_process
from memvault.system.locks import is_locked, try_lock
from memvault.system.state import load_state
from memvault.transcripts import Reader

_LOCK_FILE = "watch.lock"
_PID_FILE = "watch.pid"  # apart from the lock file, which some versions of filelock empty

# With very many transcripts, polls are spaced so that they take at most this share of a processor.
_CPU_SHARE = 0.01
# Each capture is a commit, so a transcript that keeps changing is captured only after this many polls.
_MOST_POLLS_DEFERRED = 15
# An editor writes to its database all day, so a change that brought nothing new lengthens the next pause.
_PAUSE_FACTOR_IF_NOTHING_NEW = 5
_PAUSE_FACTOR_AFTER_FAILURE = 15


@dataclass(frozen=True)
class Pace:
    interval: float  # seconds between polls
    sync_every: float


def watch(workspace: Workspace, pace: Pace, wait: Callable[[float], bool]) -> Generator[Scanned | str, None, None]:
    """Capture changed transcripts until told to stop, yielding each scan and the cause of each new failure.

    `wait(seconds)` sleeps, and returns True if it is time to stop.
    """
    home, vault = str(workspace.home), str(workspace.root)
    with _sole_watcher(workspace) as lock_file:
        captured: dict[Path, str] = {}  # each transcript's stamp at the last capture
        previous: dict[Path, str] | None = None  # and at the last poll
        polls_deferred, next_sync, failure = 0, 0.0, ""
        hosts = consent.swept(workspace.home)
        while lock_file.exists():  # uninstalling memvault deletes it
            began = time.process_time()
            with suppress(MemvaultError):  # the scan reports invalid settings
                hosts = consent.swept(workspace.home)
            files = transcripts(hosts=hosts) if hosts else {}
            stamps = {path: _stamp(path, reader) for path, reader in files.items()}
            is_first_poll = previous is None
            pause = pace.interval
            if not is_first_poll:
                pause = max(pause, (time.process_time() - began) / _CPU_SHARE)
            changed = {path: files[path] for path in files if captured.get(path) != stamps[path]}
            polls_deferred = polls_deferred + 1 if changed else 0
            has_settled = previous == stamps
            try:
                if changed and (is_first_poll or has_settled or polls_deferred > _MOST_POLLS_DEFERRED):
                    scanned = _scan(vault, home, changed, lambda: wait(0))
                    if not is_first_poll and not (scanned.new or scanned.updated):
                        pause *= _PAUSE_FACTOR_IF_NOTHING_NEW
                    captured, polls_deferred, failure = stamps, 0, ""
                    yield scanned
                # The monotonic clock stands still while a laptop sleeps. The wall clock doesn't, but may be set back.
                until_sync = next_sync - time.time()
                is_sync_due = until_sync <= 0 or until_sync > pace.sync_every
                if is_sync_due and not wait(0):
                    next_sync = time.time() + pace.sync_every
                    # The worker syncs, indexes and embeds, and gives its memory back when it is done.
                    worker_process.request(home, {"event": "watch", "vault": vault})
            except Exception as error:
                cause = workspace.redactor.redact(explain(error))
                health.record(home, vault, "capture", cause)
                if cause != failure:
                    yield cause
                failure, pause = cause, max(pause, pace.interval * _PAUSE_FACTOR_AFTER_FAILURE)
            previous = stamps
            if wait(pause):
                return


def watcher_pid(workspace: Workspace) -> int | None:
    """Return the process id of this vault's watcher: None if none is running, 0 if it hasn't recorded its id yet."""
    if not is_locked(workspace.state / _LOCK_FILE):
        return None
    return load_state(workspace.state / _PID_FILE, int, 0)


def _scan(vault: str, home: str, files: dict[Path, Reader], should_stop: Callable[[], bool]) -> Scanned:
    with Workspace.open(vault, home) as workspace:  # opened again, because its settings may have changed
        hosts = consent.swept(workspace.home)
        files = {path: reader for path, reader in files.items() if reader.host in hosts}
        return scan_all(workspace, files, should_stop=should_stop)


@contextmanager
def _sole_watcher(workspace: Workspace) -> Iterator[Path]:
    """Hold the watcher's lock and yield its file, or raise `Busy` if another watcher has it."""
    lock_file, pid_file = workspace.state / _LOCK_FILE, workspace.state / _PID_FILE
    with try_lock(lock_file, 0.5) as is_held:  # `watcher_pid` holds it for a moment
        if not is_held:
            remedy = "Leave it running, or end it first: `memvault autostart disable` if it started at login."
            raise Busy(f"a watcher is already running (process {watcher_pid(workspace)})", remedy)
        write_atomic(pid_file, str(os.getpid()).encode())
        try:
            yield lock_file
        finally:
            pid_file.unlink(missing_ok=True)


def _stamp(path: Path, reader: Reader) -> str:
    try:
        return reader.stamp(path)
    except OSError:
        return ""
