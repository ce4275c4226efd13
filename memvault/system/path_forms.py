"""The ways in which one folder can be written, on this system or seen from another."""

import os
import sys
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from memvault.patterns import lazy

_DRIVE = lazy(r"(?:[\\/]{2}\?[\\/]|/)?([A-Za-z]):(?=[\\/]|$)")
_WSL_SHARE = lazy(r"(?i)[\\/]{2}wsl(?:\$|\.localhost)[\\/][^\\/]+")
_MOUNTED_DRIVE = lazy(r"(?i)/(?:mnt/|cygdrive/)?([a-z])(?=/|$)")  # by WSL, Cygwin or Git Bash
_UNENCODABLE = lazy("[\ud800-\udc7f\udd00-\udfff]")  # the other surrogates stand for a name's raw bytes
_LONGEST_PATH = 4096


def usable(path: str) -> str:
    """Return any text as a path that the system can be asked about. The folders that it starts with stay the same."""
    path = path[:_LONGEST_PATH].replace("\0", "")
    return path if path.isascii() else _UNENCODABLE.sub("\ufffd", path)


def is_windows_path(path: str) -> bool:
    """Return True for a path that starts with a drive or a network share, such as `C:\\clients`."""
    return bool(_DRIVE.match(path)) or path.startswith("\\\\")


def forms_of(path: str) -> set[str]:
    """Return comparable forms of an absolute path. Two paths name one place if they have a form in common.

    The forms follow symlinks, encode accents alike, and ignore letter case where the system does.
    """
    if share := _WSL_SHARE.match(path):
        path = path[share.end() :].replace("\\", "/") or "/"
    elif drive := _DRIVE.match(path):
        path = f"/mnt/{drive[1].lower()}" + path[drive.end() :].replace("\\", "/")
    elif path.startswith("\\\\"):
        return {_comparable(os.path.normpath(path.replace("\\", "/")[1:])).casefold()}
    return {_comparable(form) for form in (os.path.normpath(path).replace("//", "/"), os.path.realpath(path))}


def may_exist(path: str) -> bool:
    """Return False if a path is known not to exist. A Windows drive that isn't mounted can't be checked."""
    if drive := _DRIVE.match(path):
        mount = f"/mnt/{drive[1].lower()}"
        return not os.path.isdir(mount) or os.path.lexists(mount + path[drive.end() :].replace("\\", "/"))
    return is_windows_path(path) or os.path.lexists(path)


def starts_with(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """Return True if a path's first names fit a pattern's. `**` stands for any number of names."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(starts_with(names[skipped:], pattern[1:]) for skipped in range(len(names) + 1))
    is_same = bool(names) and (names[0] == pattern[0] or fnmatchcase(names[0], pattern[0]))
    return is_same and starts_with(names[1:], pattern[1:])


def _comparable(path: str) -> str:
    path = unicodedata.normalize("NFC", path)
    if mounted := _MOUNTED_DRIVE.match(path):
        return f"/mnt/{mounted[1]}{path[mounted.end() :]}".casefold()
    return path.casefold() if sys.platform == "darwin" else path
