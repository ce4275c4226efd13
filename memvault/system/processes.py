"""Child processes that can be ended with all that they started, and pipes that are read with a deadline."""

import contextlib
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subprocess import Popen

# Options for `Popen`. The child has no terminal to prompt on, and `kill_group` reaches its children too.
OWN_GROUP: dict[str, Any] = {"start_new_session": True}


@contextlib.contextmanager
def running_in_group(command: Sequence[str], **options: Any) -> Iterator["Popen[bytes]"]:
    """Start a command in its own process group, and kill the group if the command outlasts the block."""
    import subprocess  # slow to import, and a search loads this module without starting anything

    with subprocess.Popen(command, **OWN_GROUP, **options) as process:
        try:
            yield process
        finally:
            kill_group(process)


def kill_group(process: "Popen[bytes]", grace: float = 0) -> None:
    """End a process that was started with `OWN_GROUP`, and its children. Does nothing if it has ended.

    With `grace`, they are first asked to stop and get that many seconds to clean up.
    """
    if process.poll() is not None:
        return
    with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS raises the latter once it has ended
        if grace:
            os.killpg(process.pid, signal.SIGTERM)
            time.sleep(grace)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def read_pipe(pipe: IO[bytes], seconds: float) -> bytes | None:
    """Return the next bytes from a pipe: empty if it is closed, or None if nothing comes within `seconds`."""
    if not select.select([pipe], [], [], seconds)[0]:
        return None
    return os.read(pipe.fileno(), 1 << 16)


@contextlib.contextmanager
def meanwhile(action: Callable[[], object]) -> Iterator[list[bool]]:
    """Run an action in a forked process during the block, since threads would only take turns.

    The list gets True at the block's end if the action returned something true. Otherwise the caller must do the work
    itself, and meets any error there. Use it before any thread is started or any database is opened.
    """
    child, outcome = -1, list[bool]()
    if sys.platform == "linux":  # on macOS the system's SQLite may crash in a forked process
        with contextlib.suppress(OSError):
            child = os.fork()
    if child == 0:
        try:
            os._exit(0 if action() else 1)
        finally:
            os._exit(1)
    try:
        yield outcome
    finally:
        with contextlib.suppress(ChildProcessError):  # our parent may have had us ignore children
            outcome.append(child > 0 and os.waitpid(child, 0)[1] == 0)
