"""A YAML mapping that is read as text and edited one key at a time, so other lines and comments stay.

Every scalar is a string: a typed loader would turn `01234567`, `1.10` and `no` into something else.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import yaml

from memvault import dates
from memvault.errors import Unparsable

Value = str | int | float | bool | datetime | list[str]

MAX_DEPTH = 50
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_PLAIN = re.compile(r"[^\W\d](?:[\w ./()+,'@?!…-]*[\w./()+'?!…])?")
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Entry:
    """A top-level key: its value, and where its lines start and end in the text."""

    value: Any
    start: int
    end: int


def load(text: str) -> dict[str, Any]:
    return {key: entry.value for key, entry in entries(text).items()}


def entries(text: str) -> dict[str, Entry]:
    """Keys in lower case. Values are strings, lists and dicts; null is the empty string."""
    # Bytes that aren't UTF-8 are kept by editors as surrogates, which the parser refuses.
    readable = text.encode("utf-8", "replace").decode()
    try:
        events = list(_bounded(yaml.parse(readable, Loader=_LOADER)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds a character that YAML forbids"
        raise Unparsable(f"invalid YAML{f' on line {mark.line + 1}' if mark else ''}: {problem}") from None
    events = [event for event in events if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent)]
    if not events or (len(events) == 1 and not getattr(events[0], "value", "")):
        return {}
    if not isinstance(events[0], yaml.MappingStartEvent):
        raise Unparsable("expected lines of the form `key: value`")
    found: dict[str, Entry] = {}
    anchors: dict[str, Any] = {}
    position = 1
    while not isinstance(events[position], yaml.MappingEndEvent):
        first = position
        key, position = _node(events, position, anchors)
        value, position = _node(events, position, anchors)
        # A block collection ends, with no width, where the next key starts: past any comments.
        last = max((end for start, end in map(_span, events[first:position]) if start < end), default=1)
        start = text.rfind("\n", 0, _span(events[first])[0]) + 1
        name = str(key).lower()
        if name in found:
            raise Unparsable(f"the key `{name}` appears twice")
        found[name] = Entry(value, start, text.find("\n", last - 1) + 1 or len(text))
    if position != len(events) - 1:
        raise Unparsable("expected one YAML document, found several")
    return found


def edit(text: str, changes: Mapping[str, Value | None]) -> str:
    """Set keys, or remove those given as None. Refuses rather than disturb another key."""
    before = entries(text)
    for key, value in changes.items():
        new = "" if value is None else dump({key: value})
        if entry := entries(text).get(key):
            text = text[: entry.start] + _with_comment(new, text[entry.start : entry.end]) + text[entry.end :]
        else:
            text += ("" if not text or text.endswith("\n") else "\n") + new
    after = load(text)
    if any(after.get(key) != entry.value for key, entry in before.items() if key not in changes):
        raise Unparsable("can't change one key without changing another", "Write each key on a line of its own.")
    return text


def dump(values: Mapping[str, Value | None]) -> str:
    lines = []
    for key, value in values.items():
        if isinstance(value, list):
            lines.append(f"{key}:" + ("".join(f"\n  - {_scalar(item)}" for item in value) or " []"))
        elif value is not None:
            lines.append(f"{key}: {_scalar(value)}")
    return "".join(line + "\n" for line in lines)


def as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def as_truth(value: object) -> bool:
    return as_text(value).lower() in ("true", "yes", "on", "1")


def as_list(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [text for item in items if (text := as_text(item))]


def _scalar(value: str | int | float | bool | datetime) -> str:
    if isinstance(value, datetime):
        return dates.stamp(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _with_comment(new: str, old: str) -> str:
    """Carry over the comment that ends the key's first line."""
    comment = re.match(r"""[^\n"'#]*?(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')?([ \t]+#.*)""", old)
    return new.replace("\n", comment[1] + "\n", 1) if comment else new


def _span(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index


def _bounded(events: Any) -> Any:
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Unparsable(f"YAML nested more than {MAX_DEPTH} levels deep")
        yield event


def _node(events: list[Any], position: int, anchors: dict[str, Any]) -> tuple[Any, int]:
    event = events[position]
    position += 1
    value: Any
    if isinstance(event, yaml.AliasEvent):
        # Only flat values are repeated, so that aliases of aliases can't multiply.
        value = anchors.get(event.anchor or "", "")
        return (value if isinstance(value, str) else as_list(value)), position
    if isinstance(event, yaml.ScalarEvent):
        value = "" if not event.style and event.value in ("~", "null", "Null", "NULL") else event.value
    else:
        items = []
        while not isinstance(events[position], yaml.CollectionEndEvent):
            item, position = _node(events, position, anchors)
            items.append(item)
        position += 1
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        value = dict(zip(map(str, items[::2]), items[1::2], strict=True)) if is_mapping else items
    if event.anchor:
        anchors[event.anchor] = value
    return value, position
