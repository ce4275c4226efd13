"""Edits JSON in place, so that comments, trailing commas, order and spacing stay as their owner left them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from memvault.errors import Unparsable

Location = Sequence[str | int]

_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_DECODER = json.JSONDecoder()
_MAX_DEPTH = 200


@dataclass
class _Node:
    """A JSON value and its place in the text."""

    value: Any
    start: int
    end: int
    lead: int = 0  # where its key starts, or in a list where it starts itself
    comma: int = -1  # where the comma after it is, or -1
    children: dict[str | int, "_Node"] = field(default_factory=dict)


def load(text: str) -> Any:
    return _parse(text).value


def get(text: str, location: Location) -> Any:
    node = _find(_parse(text), location)
    return node.value if node else None


def liberties(text: str) -> list[str]:
    """Return the names of what the text has that plain JSON forbids."""
    # Empty each string and turn each comment into a NUL, so that their contents can't be mistaken for syntax.
    bare = _STRING_OR_COMMENT.sub(lambda found: '""' if found[0][0] == '"' else "\0", text)
    found = {"comments": "\0" in bare, "trailing commas": re.search(r",[\s\0]*[\]}]", bare)}
    return [name for name, is_there in found.items() if is_there]


def put(text: str, location: Location, value: Any) -> str:
    """Return the text with a value set, creating the objects above it. An index just past a list's end appends."""
    root = _parse(text)
    if node := _find(root, location):
        if node.value == value:
            return text
        return text[: node.start] + _dumped(text, value, node.lead) + text[node.end :]
    *above, key = location
    parent = _find(root, above)
    if parent is None or parent.value is None:
        return put(text, above, [value] if isinstance(key, int) else {key: value})
    container, noun = (list, "a list") if isinstance(key, int) else (dict, "an object")
    if not isinstance(parent.value, container):
        raise Unparsable(f"`{'.'.join(map(str, above))}` should be {noun}")
    return _append(text, parent, key, value)


def _append(text: str, parent: _Node, key: str | int, value: Any) -> str:
    """Return the text with a new last item in a list or object, indented like its neighbours."""
    last = max(parent.children.values(), key=lambda child: child.start, default=None)
    outer = _indent_at(text, parent.start)
    indent = _indent_at(text, last.lead) if last and "\n" in text[parent.start : last.lead] else outer + _unit(text)
    item = json.dumps(value, indent=_unit(text), ensure_ascii=False).replace("\n", "\n" + indent)
    label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
    item = f"\n{indent}{label}{item}"
    position = len(text[: parent.end - 1].rstrip())  # after any comment on the last item
    if last is None:
        closing = "" if "\n" in text[position : parent.end] else f"\n{outer}"
        return text[:position] + item + closing + text[position:]
    if last.comma < 0:
        return text[: last.end] + "," + text[last.end : position] + item + text[position:]
    return text[:position] + item + "," + text[position:]  # its owner writes trailing commas


def remove(text: str, location: Location) -> str:
    """Return the text without a value, and without the containers that this leaves empty."""
    root = _parse(text)
    node, parent = _find(root, location), _find(root, location[:-1])
    if node is None or parent is None:
        return text
    if len(parent.children) == 1 and len(location) > 1:
        return remove(text, location[:-1])
    start = len(text[: node.lead].rstrip())
    rest = text[node.end : node.comma] + text[node.comma + 1 :] if node.comma >= 0 else text[node.end :]
    if "//" in text[text.rfind("\n", 0, start) + 1 : start] and not rest.startswith("\n"):
        start = node.lead  # keep the line break, which ends the comment above
    before = [child for child in parent.children.values() if child.start < node.start]
    if node.comma < 0 and before:  # it was the last item, so the comma before it goes too
        comma = max(child.comma for child in before)
        return text[:comma] + text[comma + 1 : start] + rest
    return text[:start] + rest


def _dumped(text: str, value: Any, position: int) -> str:
    return json.dumps(value, indent=_unit(text), ensure_ascii=False).replace("\n", "\n" + _indent_at(text, position))


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str) -> str:
    """Return one level of indentation, as the text has it."""
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return indented[1] if indented else "  "


def _find(node: _Node, location: Location) -> _Node | None:
    for key in location:
        if key not in node.children:
            return None
        node = node.children[key]
    return node


@lru_cache(maxsize=2)  # one edit asks several questions, and `.claude.json` can be megabytes
def _parse(text: str) -> _Node:
    try:
        root = _value(text, _skip(text, 0), 0)
        if _skip(text, root.end) < len(text):
            raise json.JSONDecodeError("Extra data", text, root.end)
    except json.JSONDecodeError as error:
        raise Unparsable(f"invalid JSON on line {error.lineno}: {error.msg}") from None
    return root


def _skip(text: str, position: int) -> int:
    """Return the first position from here that is neither white space nor a comment."""
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _value(text: str, start: int, depth: int) -> _Node:
    """Parse the value that begins at `start`, noting where each of its parts is."""
    closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if not closing:
        value, end = _DECODER.raw_decode(text, start)
        return _Node(value, start, end)
    if depth > _MAX_DEPTH:
        raise json.JSONDecodeError("Nested too deeply", text, start)
    children: dict[str | int, _Node] = {}
    position = _skip(text, start + 1)
    while not text.startswith(closing, position):
        lead = position
        key: str | int = len(children)
        if closing == "}":
            if not text.startswith('"', position):
                raise json.JSONDecodeError("Expecting a name in double quotes", text, position)
            key, position = _DECODER.raw_decode(text, position)
            position = _skip(text, position)
            if not text.startswith(":", position):
                raise json.JSONDecodeError("Expecting ':'", text, position)
            position = _skip(text, position + 1)
        child = children[key] = _value(text, position, depth + 1)
        child.lead, position = lead, _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        elif not text.startswith(closing, position):
            raise json.JSONDecodeError(f"Expecting ',' or '{closing}'", text, position)
    values = {key: child.value for key, child in children.items()}
    return _Node(values if closing == "}" else list(values.values()), start, position + 1, children=children)
