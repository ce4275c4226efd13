"""Gives the machine's name, and tunes the C library's memory allocator."""

import contextlib
import os
import sys

_M_ARENA_MAX = -8


def host_name() -> str:
    """Return the machine's name without its domain."""
    return os.uname().nodename.partition(".")[0]


def share_one_heap() -> None:
    """Make all threads allocate from one heap, to keep a long-running server small.

    By default glibc gives each thread a heap that keeps what it frees, and the MCP SDK moves calls from thread to
    thread. Every open agent session has its own server, so that adds up.
    """
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, AttributeError, OSError):  # another C library
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
