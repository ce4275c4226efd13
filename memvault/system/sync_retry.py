"""Wakes the worker again after a failed sync, with a growing pause.

The worker leaves a request with a time, releases its lock, and turns into this small process. That ends as soon as it
has passed the request on, or the request is withdrawn.
"""

import contextlib
import json
import os
import sys
import time

from memvault.system import worker_process
from memvault.system.paths import private_folder, state_home
from memvault.text import digest

PAUSES = (15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 3600)  # seconds; after the last, only a hook wakes the worker
LOCK = os.path.join("requests", "retry.lock")
_ENDING = ".retry"
_POLL_SECONDS = 1


def schedule(home: str, vault: str, tries: int) -> None:
    """Ask for another sync of a vault later, unless the `tries` that were made so far are the last."""
    if tries < len(PAUSES):
        details = {"event": "retry", "vault": vault, "tries": str(tries + 1), "due": str(time.time() + PAUSES[tries])}
        with contextlib.suppress(OSError):  # a full disk
            private_folder(home, "requests")
            with open(_file(home, vault) + ".tmp", "w", encoding="utf-8") as file:
                json.dump(details, file)
            os.replace(file.name, _file(home, vault))


def cancel(home: str, vault: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_file(home, vault))


def scheduled(home: str) -> list[str]:
    """Return the paths of the requests that wait for their time."""
    return worker_process.requests_ending(home, _ENDING)


def become_timer(home: str) -> None:
    """Replace this process with the timer if a retry is scheduled. That gives back the worker's memory."""
    if scheduled(home):
        os.execv(sys.executable, [sys.executable, "-E", "-P", "-m", __name__])


def main() -> None:
    """Wait until a request is due and pass it to the worker, unless another timer is running."""
    home = state_home()
    while scheduled(home) and (lock := worker_process.try_lock(home, LOCK)) is not None:
        while (paths := scheduled(home)) and not any(map(_is_due, paths)):
            time.sleep(_POLL_SECONDS)
        due = {path: worker_process.details_of(path) for path in paths if _is_due(path)}
        for path, details in due.items():
            with contextlib.suppress(FileNotFoundError):  # it was withdrawn just now
                os.unlink(path)
                if details:
                    worker_process.request(home, details)
        os.close(lock)  # a timer that started meanwhile found it held, so look again


def _is_due(path: str) -> bool:
    # The wall clock goes on while a laptop sleeps, but may be set back.
    return not 0 < float(worker_process.details_of(path).get("due", 0)) - time.time() <= max(PAUSES)


def _file(home: str, vault: str) -> str:
    return os.path.join(home, "requests", digest(vault) + _ENDING)


if __name__ == "__main__":
    main()
