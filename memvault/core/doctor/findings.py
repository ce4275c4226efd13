"""One line of the doctor's report."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from memvault.errors import explain

_NAMED = 3

Fix = Callable[[], object]


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["PASS", "WARN", "FAIL"]
    message: str
    remedy: str = ""
    fix: Fix | None = None  # only where the remedy loses nothing and decides nothing for the user


def passed(check: str, message: str) -> Finding:
    return Finding(check, "PASS", message)


def warning(check: str, message: str, remedy: str, fix: Fix | None = None) -> Finding:
    return Finding(check, "WARN", message, remedy, fix)


def failure(check: str, message: str, remedy: str, fix: Fix | None = None) -> Finding:
    return Finding(check, "FAIL", message, remedy, fix)


def from_error(check: str, error: Exception, remedy: str = "Correct that, then run `memvault doctor`.") -> Finding:
    """Return a failure that describes an error. `remedy` is used if the error has none of its own."""
    cause, _, own = explain(error).partition("\n")
    return failure(check, cause, own or remedy)


def some(names: Iterable[object]) -> str:
    """Return the first three names, and a count of the rest."""
    listed = list(map(str, names))
    return ", ".join(listed[:_NAMED]) + (f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else "")


def command(*words: object) -> str:
    """Return a command in backticks, quoted so that it can be pasted into a shell."""
    return f"`{shlex.join(map(str, words))}`"
