"""Child processes that can be ended with all that they started, and pipes that are read with a deadline."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Iterator, Sequence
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
