"""Reads any YAML mapping, with the place of each key. The only module that imports PyYAML."""

from typing import Any

import yaml

from memvault.errors import Unparsable

MAX_DEPTH = 50
MAX_ALIASES = 100
_MOST_REPEATED = 4_000_000  # characters that aliases might come to
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def entries(text: str) -> dict[str, tuple[Any, int, int]]:
    """Keys in lower case. Values are strings, lists and dicts; null is the empty string."""
    # Bytes that aren't UTF-8 are kept by editors as surrogates, which the parser refuses.
    readable = text.encode("utf-8", "replace").decode()
    try:
        events = list(_bounded(yaml.parse(readable, Loader=_LOADER), len(text)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds a character that YAML forbids"
        raise Unparsable(f"invalid YAML{f' on line {mark.line + 1}' if mark else ''}: {problem}") from None
    events = [event for event in events if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent)]
    if not events or (len(events) == 1 and not getattr(events[0], "value", "")):
        return {}
    if not isinstance(events[0], yaml.MappingStartEvent):
        raise Unparsable("expected lines of the form `key: value`")
    found: dict[str, tuple[Any, int, int]] = {}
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
        found[name] = value, start, text.find("\n", last - 1) + 1 or len(text)
    if position != len(events) - 1:
        raise Unparsable("expected one YAML document, found several")
    return found


def _span(event: Any) -> tuple[int, int]:
    return event.start_mark.index, event.end_mark.index


def _bounded(events: Any, size: int) -> Any:
    depth = aliases = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise Unparsable(f"YAML nested more than {MAX_DEPTH} levels deep")
        aliases += isinstance(event, yaml.AliasEvent)
        if aliases > MAX_ALIASES or aliases * size > _MOST_REPEATED:
            raise Unparsable(f"YAML with more than {aliases - 1} aliases")
        yield event


def _node(events: list[Any], position: int, anchors: dict[str, Any]) -> tuple[Any, int]:
    event = events[position]
    position += 1
    value: Any
    if isinstance(event, yaml.AliasEvent):
        # Only flat values are repeated, so that aliases of aliases can't multiply.
        value = anchors.get(event.anchor or "", "")
        return (value if isinstance(value, str) else _texts(value)), position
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


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else []
    return [text for item in items if isinstance(item, str) and (text := item.strip())]
