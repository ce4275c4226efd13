"""Locks between processes. The system releases a lock when its holder dies.

filelock is imported on first use, because importing it takes longer than a whole hook.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memvault.errors import Busy

_POLL_SECONDS = 0.004  # the processes of a first import take turns hundreds of times a minute
_ASKING_SECONDS = 0.04


@contextmanager
def locked(path: Path, job: str, timeout: float = 600) -> Iterator[None]:
    """Hold the lock, or raise `Busy` after `timeout` seconds. `job` tells the user what the holder is doing."""
    with try_lock(path, timeout) as is_held:
        if not is_held:
            raise Busy(f"another memvault process is still {job}", "Try again when it has finished.")
        yield


@contextmanager
def try_lock(path: Path, timeout: float) -> Iterator[bool]:
    """Hold the lock if it comes free within `timeout` seconds, and yield whether it did.

    The lock is always tried once. With a timeout of `math.inf`, this waits for as long as it takes.
    """
    deadline = time.monotonic() + timeout  # the time to import filelock counts too
    import filelock

    lock = filelock.FileLock(path)
    remaining = -1 if timeout == math.inf else max(deadline - time.monotonic(), 0)
    try:
        lock.acquire(timeout=remaining, poll_interval=_POLL_SECONDS)
    except filelock.Timeout:
        is_held = False
    else:
        is_held = True
    try:
        yield is_held
    finally:
        if is_held:
            lock.release()


def is_locked(path: Path) -> bool:
    """Return True if the lock is held. A missing lock file is not created."""
    if not path.exists():
        return False
    # Asking takes the lock for a moment, so wait long enough not to mistake another asker for a holder.
    with try_lock(path, 0) as is_free:
        if is_free:
            return False
    with try_lock(path, _ASKING_SECONDS) as is_free:
        return not is_free
