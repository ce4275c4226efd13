"""Reads and writes the small JSON files of the local state. Hooks import this, so it needs only `json` and `os`."""

import json
import os

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")


def load_state(path: "str | os.PathLike[str]", convert: "Callable[[Any], T]", default: "T") -> "T":
    """Return `convert` of the file's JSON, or `default` if the file is missing, damaged or of another shape.

    Use it only for state that can be worked out again, or done without.
    """
    try:
        with open(path, encoding="utf-8") as file:
            return convert(json.load(file))
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        return default


def save_state(path: str, value: object) -> None:
    """Replace a file with a value's JSON in one step, without waiting for the disk."""
    with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
        file.write(json.dumps(value))
    os.replace(file.name, path)


def name_for(session_id: str) -> str:
    """Return a session's id as a part of a file name."""
    return "".join(character if character.isascii() and character.isalnum() else "-" for character in session_id[:200])
