"""Locks between processes. The system releases them when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memvault.errors import Busy


@contextmanager
def locked(path: Path, job: str, timeout: float = 600) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.02)
    except filelock.Timeout:
        raise Busy(f"another memvault process is still {job}", "Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()
