"""Parses any YAML mapping with PyYAML, and finds where each key is in the text."""

from typing import Any

import yaml

from memvault.errors import Unparsable

MAX_DEPTH = 50
MAX_ALIASES = 100
_MOST_REPEATED = 4_000_000  # the most characters that aliases may expand to
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def entries(text: str) -> dict[str, tuple[Any, int, int]]:
    """Return each top-level key, in lower case, with its value and the start and end offsets of its lines.

    Values are strings, lists and dicts. Null becomes the empty string.
    """
    # `files.Editable` keeps undecodable bytes as surrogates, which the parser refuses.
    readable = text.encode("utf-8", "replace").decode()
    try:
        events = list(_bounded(yaml.parse(readable, Loader=_LOADER), len(text)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds a character that YAML forbids"
        where = f" on line {mark.line + 1}" if mark else ""
        raise Unparsable(f"invalid YAML{where}: {problem}") from None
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
        # Skip empty events: the end of a block list is reported at the next key, after any comments between.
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
    """Yield the parser's events, but refuse YAML whose nesting or aliases could exhaust memory."""
    depth = aliases = 0
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
        if depth > MAX_DEPTH:
            raise Unparsable(f"YAML nested more than {MAX_DEPTH} levels deep")
        if aliases > MAX_ALIASES or aliases * size > _MOST_REPEATED:
            raise Unparsable(f"YAML with more than {aliases - 1} aliases")
        yield event


def _node(events: list[Any], position: int, anchors: dict[str, Any]) -> tuple[Any, int]:
    """Return the value that starts at `position` in the events, and the position after it."""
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
