"""Accepts the forms in which models write a tool's arguments, without making its definition any longer."""

import json
from typing import Any


def as_declared(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments without optional ones that are null, and with a list around a lone item of a list."""
    declared = {}
    for name, given in arguments.items():
        field = schema["properties"][name]
        is_list = field.get("anyOf", [field])[0].get("type") == "array"
        value = _as_list(given) if is_list else given
        if value is not None:
            declared[name] = value
        elif name in schema.get("required", ()):
            declared[name] = given
    return declared


def _as_list(value: object) -> object:
    """Return a value as a list, or None for a blank. A blank must not clear a note's tags, as an empty list does."""
    if isinstance(value, str):
        if value.strip() in ("", "null"):
            return None
        try:  # some clients send lists and objects as JSON text
            value = json.loads(value) if value.lstrip()[0] in "[{" else value
        except (ValueError, RecursionError):
            return [value]
    return [value] if isinstance(value, str | dict) else value
