"""Lets a process that searches again and again know that no file has changed, without looking at each.

Linux queues an inotify event before the write that causes it returns, so the very next search sees it.
"""

import contextlib
import os
import sys
from functools import cache

# The types that only this machine's kernel writes to, and whose folders' times follow their entries.
_LOCAL = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "tmpfs", "overlay")
# IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, both ends of a move, IN_CREATE, IN_DELETE, and the folder's own move or end.
_EVENTS = 0x2 | 0x4 | 0x8 | 0xC0 | 0x100 | 0x200 | 0xC00
_SHARE_OF_WATCHES = 8  # the user's editor needs them too, and every agent session has a server


def is_local(folder: str) -> bool:
    """False for a network share, a memory stick or whatever else is in doubt."""
    try:
        if sys.platform != "linux":
            return os.stat(folder).st_dev == os.stat("/Users").st_dev
        with open("/proc/self/mounts", errors="surrogateescape") as file:
            mounts = {words[1].replace("\\040", " ").rstrip("/") + "/": words[2] for words in map(str.split, file)}
    except OSError:
        return False
    path = os.path.realpath(folder) + "/"
    holder = max((point for point in mounts if path.startswith(point)), key=len, default="")
    return bool(holder) and all(
        kind in _LOCAL for point, kind in mounts.items() if point == holder or point.startswith(path)
    )


class Watch:
    """Of the folders under one top. Where it can't watch them all, it is never quiet."""

    def __init__(self, top: str) -> None:
        self._top = os.fsencode(top)
        self._identity = self._identity_now()
        self._watched: set[int] = set()
        self._stamps: dict[bytes, int] = {}
        self._events = None
        if sys.platform == "linux" and is_local(top):
            import ctypes

            self._library = ctypes.CDLL(None)
            if (descriptor := self._library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) >= 0:
                self._events = os.fdopen(descriptor, "rb", buffering=0)

    def add(self, folder: bytes) -> None:
        """Call it before looking at the folder."""
        if self._events:
            path = self._top + b"/" + folder
            number = self._library.inotify_add_watch(self._events.fileno(), path, _EVENTS)
            self._watched.add(number)
            if (number < 0 and os.path.isdir(path)) or len(self._watched) > _most_watches():
                self.close()

    def cover(self, folders: dict[bytes, int]) -> None:
        """Add the folders that the catalog knows. One with a new stamp may be another folder of the same name."""
        for folder, _ in folders.items() - self._stamps.items() if self._events else ():
            self.add(folder)
        self._stamps = folders

    def is_quiet(self) -> bool:
        """Whether nothing has happened since the last call."""
        if not self._events:
            return False
        before, self._identity = self._identity, self._identity_now()  # a folder above may have been renamed
        is_quiet = before is not None and before == self._identity
        while self._events.read(1 << 16):
            is_quiet = False
        return is_quiet

    def close(self) -> None:
        if self._events:
            self._events.close()
            self._events = None

    def _identity_now(self) -> tuple[int, int] | None:
        with contextlib.suppress(OSError):
            found = os.stat(self._top)
            return found.st_dev, found.st_ino
        return None


@cache
def _most_watches() -> int:
    try:
        with open("/proc/sys/fs/inotify/max_user_watches") as file:
            return int(file.read()) // _SHARE_OF_WATCHES
    except (OSError, ValueError):
        return 1000
