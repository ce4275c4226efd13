"""Reads the text, JSON and git conflicts in other tools' files, and refuses what is too large or too deeply nested."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memvault.errors import Unparsable
from memvault.files import decode_strictly

LARGEST_FILE = 50_000_000
_DEEPEST = 40
_TOO_DEEP = object()
_JSON_STRUCTURE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{]++)|([\]}]++)', re.DOTALL)
_FENCE = re.compile(r"(?m)^ {0,3}```")


def text_of(file: Path, largest: int = LARGEST_FILE) -> str:
    if file.exists() and not file.is_file():
        raise Unparsable("it is not a plain file")
    if file.stat().st_size > largest:
        raise Unparsable(f"it is larger than {largest // 1_000_000:,} MB", "Split it into smaller files.")
    return decode_strictly(file.read_bytes())


def start_of(file: Path) -> str:
    """Return enough of a file's text to tell its format."""
    with file.open("rb") as stream:
        data = stream.read(4096)
    return data.decode(json.detect_encoding(data), "replace").lstrip()


def modified_at(file: Path) -> datetime:
    return datetime.fromtimestamp(max(int(file.stat().st_mtime), 0), UTC)


def reason(error: OSError | Unparsable) -> str:
    """Return why a file was skipped, in words for the report."""
    return error.cause if isinstance(error, Unparsable) else f"it can't be read: {error.strerror}"


def parse_json(text: str) -> Any:
    """Parse JSON, replacing what is nested too deeply with a marker so that `check_record` refuses only that record."""
    try:
        return json.loads(
            _shallow(text),
            strict=False,
            parse_constant=lambda name: _TOO_DEEP if name == "-Infinity" else None,
            parse_int=lambda digits: int(digits) if len(digits) < 100 else digits,
        )
    except json.JSONDecodeError as error:
        raise Unparsable(f"invalid JSON on line {error.lineno}: {error.msg}") from None


def check_record(record: Any) -> None:
    """Raise `Unparsable` unless the record is an object from which `parse_json` cut nothing."""
    if not isinstance(record, dict):
        raise Unparsable("it is not a JSON object")
    values = [record]
    while values:
        value = values.pop()
        if value is _TOO_DEEP:
            raise Unparsable(f"it is nested more than {_DEEPEST} levels deep")
        if isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list):
            values += value


def fields(record: Any) -> dict[str, Any]:
    """Return an object's values under plain keys: `createdAt` and `created_at` both become `createdat`."""
    if not isinstance(record, dict):
        return {}
    return {re.sub(r"[\s_-]", "", str(key)).lower(): value for key, value in record.items()}


def sides(text: str, only_with: re.Pattern[str] | None = None) -> list[str]:
    """Return both versions of a text that git left in conflict, or else just the text.

    Conflict markers inside a code fence are taken as quoted, and stay. If `only_with` is given, a conflict counts when
    it holds that pattern, fenced or not.
    """
    first, *pieces = re.split(r"(?m)^(?=<{7} )", text)
    ours, theirs, fences = [first], [first], len(_FENCE.findall(first))
    for piece in pieces:
        one = other = piece
        middle = re.search(r"(?m)^={7}\n", piece)
        end = re.compile(r"(?m)^>{7} .*\n?").search(piece, middle.end()) if middle else None
        if middle and end and (only_with.search(piece, 0, end.end()) if only_with else fences % 2 == 0):
            one = re.split(r"(?m)^\|{7}", piece[piece.index("\n") + 1 : middle.start()])[0] + piece[end.end() :]
            other = piece[middle.end() : end.start()] + piece[end.end() :]
        ours.append(one)
        theirs.append(other)
        fences += len(_FENCE.findall(one))
    return list(dict.fromkeys(["".join(ours), "".join(theirs)]))


def is_in_fence(before: str) -> bool:
    """Return True if the text ends inside a code fence."""
    return len(_FENCE.findall(before)) % 2 == 1


def table(head: str) -> dict[str, str]:
    """Return the values of the rows `| **Name** | value |`, by name in lower case."""
    rows = re.findall(r"(?m)^[ \t]*+\|[ \t]*+\*\*(\w+)\*\*[ \t]*+\|([^|\n]*+)\|", head)
    return {name.lower(): value.strip() for name, value in reversed(rows) if value.strip().lower() != "unknown"}


def _shallow(text: str) -> str:
    """Return JSON text with `-Infinity` in place of each value that is nested too deeply."""
    pieces, depth, position = [], 0, 0
    for match in _JSON_STRUCTURE.finditer(text):
        before, depth = depth, depth + len(match[1] or "") - len(match[2] or "")
        if before <= _DEEPEST < depth:
            pieces.append(text[position : match.start() + _DEEPEST - before] + "-Infinity")
        elif depth <= _DEEPEST < before:
            position = match.start() + before - _DEEPEST
    if depth > _DEEPEST:
        raise Unparsable(f"its JSON is nested more than {_DEEPEST} levels deep, and never closed")
    return "".join([*pieces, text[position:]])
