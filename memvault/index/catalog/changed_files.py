"""Finds the notes that differ from what the catalog knows. Only a folder that has itself changed is listed again."""

import os
import stat
import time
from collections.abc import Callable, Mapping

TOP = b"."
TIMELESS = "9999"  # the day given to anything but a session, so that it sorts as the newest

_GONE = 0, 0
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")

Stamps = Mapping[bytes, int]


class FileChanges:
    """The files and folders that differ from the catalog's record. Paths are relative to the top folder."""

    def __init__(self) -> None:
        self.files: dict[bytes, tuple[int, int]] = {}  # new, changed or gone, each with its time and size
        self.folders: dict[bytes, int | None] = {}  # the new stamp of each; None if it is gone
        self.misnamed: set[bytes] = set()  # gone, although the path still opens through a symlink or another case


def stamp_of(found: os.stat_result) -> int:
    """Return a number that changes whenever the file does, or 0 if the file changed too recently to tell.

    A second write within one tick of the file system's clock would leave the times as they are.
    """
    tick = 0.05 if found.st_ctime_ns % 1_000_000_000 else 2
    is_settled = abs(time.time() - found.st_ctime) > tick
    return hash((found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)) if is_settled else 0


def stamp_at(path: str | bytes | os.PathLike[str]) -> int | None:
    """Return the stamp of the file or folder at a path, or None if it can't be reached."""
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None


def day_of(path: bytes) -> str:
    """Return the date in a session's path, or `TIMELESS` for any other path."""
    names = path.split(b"/", 3)
    is_dated = len(names) > 2 and names[0] == b"sessions" and names[2].translate(_DIGITS_AS_ZEROS) == b"0000-00-00"
    return names[2].decode() if is_dated else TIMELESS


def changes(
    top: str, files: Stamps, folders: Stamps, is_wanted: Callable[[bytes], bool], list_all: bool = False
) -> FileChanges:
    """Compare the notes under `top` with the known stamps of `files` and `folders`.

    Dot-folders are skipped, as in Obsidian, and symlinks are never followed. `is_wanted` is asked about each folder
    before it is listed. With `list_all`, folders are listed even if their stamps are unchanged.
    """
    found = FileChanges()
    try:
        descriptor = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        found.files, found.folders = dict.fromkeys(files, _GONE), dict.fromkeys(folders)
        return found
    try:
        waiting = list(folders if list_all else _differing(descriptor, folders))
        if TOP not in folders:
            waiting.append(TOP)
        found.files = _differing(descriptor, files)
    finally:
        os.close(descriptor)
    prefix = os.fsencode(top) + b"/"
    wrong_case = _in_wrong_case(prefix, [*waiting, *found.files])
    while waiting:
        folder = waiting.pop()
        if not is_wanted(folder):
            continue
        stamp, entries = _listing(prefix + folder)
        if stamp != folders.get(folder):
            found.folders[folder] = stamp
        for entry in entries:
            path = entry.name if folder == TOP else folder + b"/" + entry.name
            if entry.is_dir(follow_symlinks=False):
                if path not in folders:
                    waiting.append(path)
            elif path not in files and path[-3:].lower() == b".md" and entry.is_file(follow_symlinks=False):
                found.files[path] = _time_and_size(entry)
    # Files under a folder that became a symlink, or changed its letter case, still open by their old paths.
    gone = [folder for folder, stamp in found.folders.items() if stamp is None]
    symlinks = [folder for folder in gone if os.path.islink(prefix + folder)]
    below = tuple(path + b"/" for path in (*wrong_case, *symlinks))
    if below:
        found.misnamed = {path for path in (*files, *found.files) if (path + b"/").startswith(below)}
        found.files |= dict.fromkeys(found.misnamed, _GONE)
        found.folders |= {path: None for path in (*folders, *found.folders) if (path + b"/").startswith(below)}
    return found


def _in_wrong_case(prefix: bytes, paths: list[bytes]) -> list[bytes]:
    """Return the paths that exist only because the disk ignores letter case, as a Mac's does."""
    names: dict[bytes, set[bytes]] = {}

    def is_listed(path: bytes) -> bool:
        folder, name = os.path.split(path)
        if folder not in names:
            _, entries = _listing(prefix + (folder or TOP))
            names[folder] = {entry.name for entry in entries}
        return name in names[folder] and (not folder or is_listed(folder))

    return [path for path in paths if path != TOP and os.path.lexists(prefix + path.swapcase()) and not is_listed(path)]


def _differing(descriptor: int, known: Stamps) -> dict[bytes, tuple[int, int]]:
    """Return the time and size of each known path whose stamp has changed.

    Every search from the command line runs this loop over every file and folder, so `stamp_of` is inlined.
    """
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
    """Return a folder's stamp and entries. The stamp is None if the folder is gone, and 0 if it can't be read.

    The stamp is taken first, so a change that the listing misses shows as a different stamp next time.
    """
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
