"""Keeps a server small: every open agent session has one."""

import contextlib
import sys

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap that keeps what it frees, and the SDK moves calls from thread to thread."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, AttributeError, OSError):  # another C library
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
