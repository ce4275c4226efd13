"""Edits TOML in place. Every result is parsed again, and must differ from the original only where it was meant to."""

import copy
import re
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

from memvault.errors import Unparsable

Location = Sequence[str]


def load(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unparsable(f"invalid TOML: {error}") from None


def get(text: str, location: Location) -> Any:
    found: Any = load(text)
    for key in location:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def put(text: str, location: Location, table: dict[str, Any]) -> str:
    """Return the text with a table set, creating the tables above it."""
    import tomlkit

    old, wanted = get(text, location), load(text)
    if old == table:
        return text
    _parent(wanted, location)[location[-1]] = table

    def appended() -> str:
        # tomlkit would put it among its siblings, between the next table and the comment above that.
        alone: dict[str, Any] = {}
        _parent(alone, location)[location[-1]] = table
        return text + ("\n" if text else "") + tomlkit.dumps(alone)

    def edited() -> str:
        document = tomlkit.parse(text)
        parent = _parent(document, location)
        if isinstance(old, dict):
            for key in old.keys() - table.keys():
                del parent[location[-1]][key]
            parent[location[-1]].update({key: value for key, value in table.items() if old.get(key) != value})
        else:
            parent[location[-1]] = table
        return tomlkit.dumps(document)

    return _first_right([appended, edited], lambda result: result == wanted, location)


def remove(text: str, location: Location) -> str:
    """Return the text without a table and those inside it."""
    if get(text, location) is None:
        return text
    wanted = _without(load(text), location)

    def cut() -> str:
        # tomlkit would take the comments that follow it too, which belong to the next table.
        name = r"[ \t]*\.[ \t]*".join(rf"[\"']?{re.escape(key)}[\"']?" for key in location)
        lines = r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*(?:\n|\Z))*"
        header = rf"^[ \t]*\[[ \t]*{name}[ \t]*(?:\..*)?\].*(?:\n|\Z)"
        return re.sub(rf"(?:^\r?\n)?{header}{lines}", "", text, flags=re.MULTILINE)

    def edited() -> str:
        import tomlkit

        document = tomlkit.parse(text)
        del _parent(document, location)[location[-1]]
        return tomlkit.dumps(document)

    def is_right(result: dict[str, Any]) -> bool:
        return location[-1] not in _parent(copy.deepcopy(result), location) and _without(result, location) == wanted

    return _first_right([cut, edited], is_right, location)


def _parent(document: Any, location: Location) -> Any:
    """Return the table that holds `location`, creating it and those above it if need be."""
    for depth, key in enumerate(location[:-1], 1):
        if key not in document:
            document[key] = {}
        document = document[key]
        if not isinstance(document, dict):
            raise Unparsable(f"`{'.'.join(location[:depth])}` should be a table")
    return document


def _without(document: dict[str, Any], location: Location) -> dict[str, Any]:
    """Remove a table from a parsed document, and return the document.

    Its parent is kept or created, even if empty, so that documents that differ only in that compare equal.
    """
    _parent(document, location).pop(location[-1], None)
    return document


def _first_right(
    attempts: list[Callable[[], str]], is_right: Callable[[dict[str, Any]], bool], location: Location
) -> str:
    """Return the first attempt's text that parses to the wanted settings. Raise if none does."""
    for attempt in attempts:
        try:
            result = attempt()
            if is_right(load(result)):
                return result
        except (Unparsable, ValueError, KeyError):
            continue
    raise Unparsable(f"`{'.'.join(location)}` can't be changed without changing other settings")
