"""Work for a second core while the first imports. Python's threads would only take turns."""

import os
from collections.abc import Callable


class Errand:
    """Start it before any thread, and with no database open."""

    def __init__(self, action: Callable[[], bool]) -> None:
        try:
            self._child = os.fork()
        except OSError:
            self._child = -1
        if not self._child:
            status = 1
            try:
                status = int(not action())
            finally:
                os._exit(status)

    def succeeded(self) -> bool:
        """Waits for it. Ask once. After a failure the caller does the work itself, and meets the error there."""
        try:
            return self._child > 0 and os.waitpid(self._child, 0)[1] == 0
        except ChildProcessError:
            return False
