"""Spreads work over processes that end with the one that started them, even if that is killed.

The standard library's pools would run the main script of a program that uses memvault again in each process, and
they outlive a killed parent.
"""

import gc
import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, Self, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Pool(Generic[Job, Result]):
    """Runs jobs in other processes. It only saves time: the caller must do the jobs that get no result itself."""

    def __init__(self, size: int, make_handler: Callable[[], Callable[[Job], Result]]) -> None:
        """Each process calls `make_handler` once, and passes its jobs to what that returns. All is pickled."""
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: list[Connection] = []
        self._busy: dict[Connection, Job] = {}
        # -E and -P stop the user's project from shadowing our modules.
        command = [sys.executable, "-E", "-P", "-m", __name__]
        quiet = subprocess.DEVNULL
        with suppress(OSError):
            for _ in range(size):
                ours, theirs = Pipe()
                with theirs:
                    self._processes.append(subprocess.Popen(command, stdin=theirs.fileno(), stdout=quiet, stderr=quiet))
                self._idle.append(ours)
            for connection in self._idle:
                connection.send(make_handler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Wait for each process to finish the job that it has."""
        for connection in (*self._idle, *self._busy):
            connection.close()
        for process in self._processes:
            process.wait()

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Result]]:
        """Yield each job with its result as it is done. A process that fails gets no more jobs."""
        waiting, done = iter(jobs), deque[tuple[Job, Result]]()
        while True:
            # The processes get their next jobs before the caller spends time on the results.
            for connection, job in zip(list(self._idle), waiting, strict=False):
                self._idle.remove(connection)
                self._busy[connection] = job
                with suppress(OSError):
                    connection.send(job)
            while done:
                yield done.popleft()
            if not self._busy:
                return
            ready = wait(self._busy)
            for connection in [each for each in self._busy if each in ready]:
                job = self._busy.pop(connection)
                try:
                    done.append((job, connection.recv()))
                    self._idle.append(connection)
                except (EOFError, OSError):
                    connection.close()


def _serve() -> None:
    """Answer jobs until the other end of the pipe is closed."""
    connection: Connection[Any, Any] = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that git doesn't inherit the pipe
    gc.set_threshold(100_000)  # the jobs make many objects, and few cycles
    with suppress(EOFError):
        handle = connection.recv()()
        while True:
            connection.send(handle(connection.recv()))


if __name__ == "__main__":
    _serve()
