"""Lets a long-running command stop cleanly at a signal, and restart itself."""

import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def catch_stop_signals() -> Iterator[Callable[[float], bool]]:
    """Yield a function that sleeps for some seconds, or until a stop signal, and returns True once one has come.

    The first signal is only noted, so that the caller can finish its work. The same signal again ends the process.
    """
    read_end, write_end = os.pipe()

    def note_signal(number: int, frame: object) -> None:
        os.write(write_end, b".")
        signal.signal(number, signal.SIG_DFL)

    def wait(seconds: float) -> bool:
        readable, _, _ = select.select([read_end], [], [], seconds)
        return bool(readable)

    earlier_handlers = {}
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # an ignored signal stays ignored, as under `nohup`
            earlier_handlers[number] = signal.signal(number, note_signal)
    try:
        yield wait
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
        os.close(read_end)
        os.close(write_end)


def restart() -> NoReturn:
    """Replace this process with a fresh run of the same command line."""
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
