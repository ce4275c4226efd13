"""Tells a long-running process that no file has changed, so that it needn't look at each one.

Linux queues an inotify event before the write that causes it returns, so the very next search sees it.
"""

import contextlib
import os
import sys
from functools import cache

# Only this machine's kernel writes to these, and it updates a folder's time whenever its entries change.
_LOCAL_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "tmpfs", "overlay")
# IN_MODIFY, IN_ATTRIB, IN_CLOSE_WRITE, both ends of a move, IN_CREATE, IN_DELETE, and the folder's own move or end.
_EVENTS = 0x2 | 0x4 | 0x8 | 0xC0 | 0x100 | 0x200 | 0xC00
# Use at most an eighth of the user's watches: editors need them too, and every agent session has a server.
_SHARE_OF_WATCHES = 8


def is_local(folder: str) -> bool:
    """Return True if the folder, and everything mounted inside it, is on a local disk.

    A network share, a memory stick and anything in doubt count as not local.
    """
    try:
        if sys.platform != "linux":
            return os.stat(folder).st_dev == os.stat("/Users").st_dev
        mounts = _mounts()
    except OSError:
        return False
    path = os.path.realpath(folder) + "/"
    above = [point for point in mounts if path.startswith(point)]
    if not above:
        return False
    below = [point for point in mounts if point.startswith(path)]
    return all(mounts[point] in _LOCAL_FILE_SYSTEMS for point in [max(above, key=len), *below])


def _mounts() -> dict[str, str]:
    """Return the file system type of each mount point. The points end in a slash."""
    mounts = {}
    with open("/proc/self/mounts", errors="surrogateescape") as file:
        for line in file:
            _, point, file_system, *_ = line.split()
            mounts[point.replace("\\040", " ").rstrip("/") + "/"] = file_system
    return mounts


class FolderWatch:
    """Watches the folders under `top` for changes. If it can't watch them all, `is_quiet` is always False."""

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

    @property
    def is_open(self) -> bool:
        return self._events is not None

    def add(self, folder: bytes) -> None:
        """Watch a folder. Call this before listing the folder, so that no change falls in between."""
        if self._events:
            path = self._top + b"/" + folder
            number = self._library.inotify_add_watch(self._events.fileno(), path, _EVENTS)
            self._watched.add(number)
            has_failed = number < 0 and os.path.isdir(path)
            if has_failed or len(self._watched) > _most_watches():
                self.close()

    def cover(self, folders: dict[bytes, int]) -> None:
        """Watch each folder that is new or whose stamp has changed, since it may have been replaced."""
        if self._events:
            for folder, _ in folders.items() - self._stamps.items():
                self.add(folder)
        self._stamps = folders

    def is_quiet(self) -> bool:
        """Return True if nothing has changed since the last call."""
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
