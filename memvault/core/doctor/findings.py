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
    """`remedy` serves where the error names none."""
    cause, _, own = explain(error).partition("\n")
    return failure(check, cause, own or remedy)


def some(names: Iterable[object]) -> str:
    listed = list(map(str, names))
    return ", ".join(listed[:_NAMED]) + (f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else "")


def command(*words: object) -> str:
    """As it can be pasted into a shell."""
    return f"`{shlex.join(map(str, words))}`"
