"""Finds the notes that differ from what the catalog knows. Only a folder that has itself changed is listed again."""

import os
import re
import stat
import time
from collections.abc import Callable, Mapping

TOP = b"."
TIMELESS = "9999"  # the day of whatever isn't a session, which sorts as the newest

_GONE = 0, 0
_DAY = re.compile(rb"sessions/[^/]+/(\d{4}-\d\d-\d\d)(?:/|$)")

Stamps = Mapping[bytes, int]


class Changes:
    """Paths are relative to the top folder."""

    def __init__(self) -> None:
        self.files: dict[bytes, tuple[int, int]] = {}  # new, changed or gone, each with its time and size
        self.folders: dict[bytes, int | None] = {}  # the new stamp of each; None if it is gone
        self.misnamed: set[bytes] = set()  # files that are gone, though their names still open one


def stamp_of(found: os.stat_result) -> int:
    """0 while it can't be trusted: a second write within one tick of the file system's clock would leave it alike."""
    tick = 0.05 if found.st_ctime_ns % 1_000_000_000 else 2
    is_settled = abs(time.time() - found.st_ctime) > tick
    return hash((found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)) if is_settled else 0


def day_of(path: bytes) -> str:
    return match[1].decode() if (match := _DAY.match(path)) else TIMELESS


def changes(
    top: str, files: Stamps, folders: Stamps, is_wanted: Callable[[bytes], bool], list_all: bool = False
) -> Changes:
    """Like Obsidian it skips dot-folders, and it never follows a symlink.

    `is_wanted` is asked about each folder before it is listed.
    """
    found = Changes()
    try:
        descriptor = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        found.files, found.folders = dict.fromkeys(files, _GONE), dict.fromkeys(folders)
        return found
    try:
        waiting = list(folders if list_all else _differing(descriptor, folders))
        waiting += [] if TOP in folders else [TOP]
        found.files = _differing(descriptor, files)
    finally:
        os.close(descriptor)
    prefix = os.fsencode(top) + b"/"
    misspelt = _misspelt(prefix, [*waiting, *found.files])
    while waiting:
        if not is_wanted(folder := waiting.pop()):
            continue
        stamp, entries = _listing(prefix + folder)
        if stamp != folders.get(folder):
            found.folders[folder] = stamp
        for entry in entries:
            path = entry.name if folder == TOP else folder + b"/" + entry.name
            if entry.is_dir(follow_symlinks=False):
                waiting += [] if path in folders else [path]
            elif path not in files and path[-3:].lower() == b".md" and entry.is_file(follow_symlinks=False):
                found.files[path] = _time_and_size(entry)
    # What lay in a folder that has become a symlink, or has changed its letter case, can still be reached.
    gone = (folder for folder, stamp in found.folders.items() if stamp is None)
    if below := tuple(path + b"/" for path in (*misspelt, *(each for each in gone if os.path.islink(prefix + each)))):
        found.misnamed = {path for path in (*files, *found.files) if (path + b"/").startswith(below)}
        found.files |= dict.fromkeys(found.misnamed, _GONE)
        found.folders |= {path: None for path in (*folders, *found.folders) if (path + b"/").startswith(below)}
    return found


def _misspelt(prefix: bytes, paths: list[bytes]) -> list[bytes]:
    """Those that only a disk which ignores case, as a Mac's does, still finds."""
    names: dict[bytes, set[bytes]] = {}

    def is_listed(path: bytes) -> bool:
        folder, name = os.path.split(path)
        if folder not in names:
            names[folder] = {entry.name for entry in _listing(prefix + (folder or TOP))[1]}
        return name in names[folder] and (not folder or is_listed(folder))

    return [path for path in paths if path != TOP and os.path.lexists(prefix + path.swapcase()) and not is_listed(path)]


def _differing(descriptor: int, known: Stamps) -> dict[bytes, tuple[int, int]]:
    """Every search from a command runs this for each file and folder, so it calls nothing that it can do without."""
    differing, lstat = {}, os.lstat
    for path, stamp in known.items():
        try:
            now = lstat(path, dir_fd=descriptor)
        except OSError:
            differing[path] = _GONE
            continue
        if hash((now.st_size, now.st_mtime_ns, now.st_ctime_ns, now.st_ino)) != stamp:
            differing[path] = now.st_mtime_ns, now.st_size
    return differing


def _listing(folder: bytes) -> tuple[int | None, list[os.DirEntry[bytes]]]:
    """The stamp is taken first, so whatever the listing misses changes it."""
    try:
        found = os.lstat(folder)
        if not stat.S_ISDIR(found.st_mode):
            return None, []
        stamp = stamp_of(found)
        with os.scandir(folder) as listing:
            return stamp, [entry for entry in listing if not entry.name.startswith(b".")]
    except (FileNotFoundError, NotADirectoryError):
        return None, []
    except OSError:
        return 0, []


def _time_and_size(entry: os.DirEntry[bytes]) -> tuple[int, int]:
    try:
        found = entry.stat(follow_symlinks=False)
    except OSError:
        return _GONE
    return found.st_mtime_ns, found.st_size
