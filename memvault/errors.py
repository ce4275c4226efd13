"""Errors that a user can act on: each names a cause and, where there is one, a remedy."""

import errno


class MemvaultError(Exception):
    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy


class UsageError(MemvaultError):
    """An argument has a value that can't be used."""


class NotFound(MemvaultError):
    """No note matches the id, path or title that was given."""


class Unparsable(MemvaultError):
    """A file isn't in the format that it should be in."""


class Busy(MemvaultError):
    """Another process holds a lock."""


class GitError(MemvaultError):
    """A git command failed, or the repository is in a state that memvault won't touch."""


class ModelUnavailable(MemvaultError):
    """A model is turned off, not downloaded or can't be loaded."""


class DamagedIndex(MemvaultError):
    """A local index can't be read. Indexes are disposable, so callers rebuild."""


class OutdatedIndex(DamagedIndex):
    """An index was built by another version of memvault, or with other settings."""


DISK_FULL_REMEDY = "Free some disk space and run the command again; nothing was lost."


def explain(error: BaseException) -> str:
    """Return a message of one or two lines for any error: its cause and, if known, a remedy."""
    if isinstance(error, MemvaultError):
        return str(error)
    if isinstance(error, OSError):
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return f"{cause}\n{DISK_FULL_REMEDY}"
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            return f"{cause}\nCheck the owner and permissions of that path."
        return cause
    if isinstance(error, ImportError) and (error.name or "").startswith("memvault."):
        return "memvault was updated while this program was running\nRestart it, or the agent that started it."
    detail = " ".join(str(error).split())[:300]
    if "disk is full" in detail or "disk I/O error" in detail:
        return f"{detail}\n{DISK_FULL_REMEDY}"
    return f"unexpected {type(error).__name__}: {detail}\nSet MEMVAULT_DEBUG=1 to see the traceback."
