"""Captures transcripts as they change.

It polls. Hosts' folders come and go, and change notices don't cross from Windows to WSL, while a look costs one
`stat` for each transcript.
"""

import fcntl
import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from memvault import health
from memvault.core.capture.scan import Scanned, scan, transcripts
from memvault.core.workspace import Workspace
from memvault.errors import Busy, explain
from memvault.system import worker_process
from memvault.transcripts import Reader

# With very many transcripts, looks are spaced so that they take at most this share of a processor.
_BUSY_SHARE = 0.01
# Each capture is a commit, so a transcript that never rests is captured only after this many intervals.
_PATIENCE = 15
# An editor writes to its database all day, so a change that brought nothing lengthens the next pause.
_IN_VAIN = 5


@dataclass(frozen=True)
class Pace:
    interval: float  # seconds between looks
    sync_every: float


def watch(workspace: Workspace, pace: Pace, wait: Callable[[float], bool]) -> Generator[Scanned | str, None, None]:
    """Yields each scan, and the cause of each new failure. `wait` sleeps, and says whether it is time to stop."""
    home, vault = str(workspace.home), str(workspace.root)
    with _sole_watcher(workspace) as lock:
        captured: dict[Path, str] = {}
        seen: dict[Path, str] | None = None
        unrested, next_sync, failure = 0, 0.0, ""
        while lock.exists():  # gone with the state, when memvault is uninstalled
            began = time.process_time()
            files = transcripts()
            stamps = {path: _stamp(path, reader) for path, reader in files.items()}
            pause = max(pace.interval, (time.process_time() - began) / _BUSY_SHARE if seen is not None else 0)
            changed = {path: files[path] for path in files if captured.get(path) != stamps[path]}
            unrested = unrested + 1 if changed else 0
            try:
                if changed and (seen is None or seen == stamps or unrested > _PATIENCE):
                    scanned = _scan(vault, home, changed, lambda: wait(0))
                    if seen is not None and not scanned.new + scanned.updated:
                        pause *= _IN_VAIN
                    captured, unrested, failure = stamps, 0, ""
                    yield scanned
                # The wall clock, because the other one stands still while a laptop sleeps.
                if not 0 < next_sync - time.time() <= pace.sync_every and not wait(0):
                    next_sync = time.time() + pace.sync_every
                    # The worker syncs, indexes and embeds, and gives its memory back when it is done.
                    worker_process.request(home, {"event": "watch", "vault": vault})
            except Exception as error:
                cause = workspace.redactor.redact(explain(error))
                health.record(home, vault, "capture", cause)
                if cause != failure:
                    yield cause
                failure, pause = cause, max(pause, pace.interval * _PATIENCE)
            seen = stamps
            if wait(pause):
                return


def running(workspace: Workspace) -> int | None:
    """The process id of this vault's watcher, or 0 if it has only just started."""
    try:
        with _lock_of(workspace).open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read() or 0)
    except FileNotFoundError:
        pass
    return None


def _scan(vault: str, home: str, files: dict[Path, Reader], should_stop: Callable[[], bool]) -> Scanned:
    with Workspace.open(vault, home) as workspace:  # anew, since its settings may have changed
        return scan(workspace, files, should_stop=should_stop)


def _lock_of(workspace: Workspace) -> Path:
    return workspace.state / "watch.lock"


@contextmanager
def _sole_watcher(workspace: Workspace) -> Iterator[Path]:
    with _lock_of(workspace).open("a") as file:
        for _ in range(10):  # `running` holds it for a moment
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.05)
        else:
            remedy = "Leave it running, or end it first: `memvault autostart disable` if it started at login."
            raise Busy(f"a watcher is already running (process {running(workspace)})", remedy)
        file.truncate(0)
        file.write(str(os.getpid()))
        file.flush()
        yield _lock_of(workspace)


def _stamp(path: Path, reader: Reader) -> str:
    try:
        return reader.stamp(path)
    except OSError:
        return ""
