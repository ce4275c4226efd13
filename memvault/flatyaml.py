"""Reads a YAML mapping, and edits it one key at a time so that other lines and comments stay as they are.

Every scalar is read as a string: a typed loader would turn `01234567`, `1.10` and `no` into something else.
"""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from memvault import dates
from memvault.errors import Unparsable
from memvault.patterns import lazy

Value = str | int | float | bool | datetime | list[str]

MAX_SIZE = 1 << 20
TOO_LARGE = "YAML larger than 1 MB"
_SIMPLE_LINE = lazy(r'(?:([a-z_]{1,40}):|  -)(?: ([\w/~].*)| ("(?:[^"\\]|\\["\\])*+"))?')
_PLAIN = lazy(r"[^\W\d](?:[\w ./()+,'@?!…-]*[\w./()+'?!…])?")
_KEYWORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_UNPRINTABLE = lazy("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Entry(NamedTuple):
    """The value of a top-level key, with the offsets at which its lines start and end in the text."""

    value: Any
    start: int
    end: int


def load(text: str) -> dict[str, Any]:
    if len(text) > MAX_SIZE:
        raise Unparsable(TOO_LARGE)
    simple = _load_simple(text)
    return simple if simple is not None else {key: entry.value for key, entry in entries(text).items()}


def entries(text: str) -> dict[str, Entry]:
    from memvault import yamlparser  # PyYAML takes longer to import than a hook has

    return {key: Entry(*found) for key, found in yamlparser.entries(text).items()}


def edit(text: str, changes: Mapping[str, Value | None], precedes: Mapping[str, str] | None = None) -> str:
    """Return the text with keys set, or removed where the value is None. Raises if another key would change.

    A new key goes last, or before the key that `precedes` names for it.
    """
    before = entries(text)
    for key, value in changes.items():
        new = "" if value is None else dump({key: value})
        if entry := entries(text).get(key):
            text = text[: entry.start] + _with_comment(new, text[entry.start : entry.end]) + text[entry.end :]
        elif precedes and (entry := entries(text).get(precedes.get(key, ""))):
            text = text[: entry.start] + new + text[entry.start :]
        else:
            if text and not text.endswith("\n"):
                text += "\n"
            text += new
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
    """Return a value as YAML, quoted unless every parser would read it back the same without quotes."""
    if isinstance(value, datetime):
        return dates.stamp(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _with_comment(new: str, old: str) -> str:
    """Return the `new` lines of a key with the comment that ended the first of its `old` lines."""
    comment = re.match(r"""[^\n"'#]*?(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')?([ \t]+#.*)""", old)
    return new.replace("\n", comment[1] + "\n", 1) if comment else new


def _load_simple(text: str) -> dict[str, Any] | None:
    """Parse the simple YAML that `dump` writes, five times as fast as PyYAML. Return None for anything else."""
    found: dict[str, Any] = {}
    listed = ""  # the last key, if it had no value and so may start a list
    for line in filter(None, text.split("\n")):
        match = _SIMPLE_LINE.fullmatch(line)
        if not match or not line.isprintable():
            return None
        key, plain, quoted = match.groups()
        if plain and (": " in plain or " #" in plain or plain[-1] in ": "):
            return None
        if quoted:
            value = json.loads(quoted)
        elif plain in (None, "null", "Null", "NULL", "~"):
            value = ""
        else:
            value = plain
        if key in found or key == "null" or not (key or listed):
            return None
        if key:
            found[key] = value
            listed = "" if plain or quoted else key
        else:
            found[listed] = found[listed] or []
            found[listed].append(value)
    return found
