"""A lock for long work on an index, which whoever has little time can do without."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def turn_at(lock: Path, deadline: float) -> Iterator[bool]:
    """Whether the lock was had before the deadline, on the monotonic clock. It dies with its holder."""
    lock.parent.mkdir(exist_ok=True)
    with lock.open("ab") as file:
        while not (is_held := _try(file.fileno())) and time.monotonic() < deadline:
            time.sleep(0.02)
        yield is_held


def _try(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
