"""Marks long work with a file, so that another process can tell whether it is running, was cut short, or is done."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal


@contextmanager
def marked(file: Path) -> Iterator[None]:
    """Show the work as running during the block. Delete the file once the work is done, or it counts as cut short."""
    with file.open("ab") as mark:
        fcntl.flock(mark, fcntl.LOCK_SH)
        yield


def state_of(file: Path) -> Literal["running", "cut short", "done"]:
    """Return how the work stands. Unlike `locks.is_locked`, this writes nothing."""
    try:
        with file.open("rb") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except FileNotFoundError:
        return "done"
    except BlockingIOError:
        return "running"
    return "cut short"
