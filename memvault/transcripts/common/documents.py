"""Streams a JSON document of the form `{..., "messages": [{...}, ...]}`, even one that is cut off or damaged.

Some hosts call the list `history` or `requests`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from memvault.errors import MemvaultError
from memvault.transcripts.common import jsonl
from memvault.transcripts.common.jsonl import Record

Extent = tuple[int, int]  # the byte offsets at which a message starts and ends

_CHUNK = 1 << 16
_STRUCTURE = re.compile(rb'["\[\]{}]')
_INSIDE_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)
_MESSAGES = re.compile(rb'"(?:messages|history|requests)"\s*:\s*\[')


def is_document(file: IO[bytes]) -> bool:
    """Return True if the file is one JSON document, and False if it is JSON lines."""
    file.seek(0)
    start = file.read(_CHUNK).lstrip(b"\xef\xbb\xbf \t\r\n")
    first, _, rest = start.partition(b"\n")
    if first.strip() == b"{":
        return True
    # A first line that lists messages is a document, unless it is complete and more lines follow.
    return bool(_before_messages(first)) and not (rest.strip() and _parse(first))


def opening(file: IO[bytes]) -> Record:
    """Return a document's members other than its messages, which is enough to tell its format."""
    start = _read(file, (0, _CHUNK))
    is_ours = re.search(rb'"(?:messages|requests|projectID|sessionI[Dd]|directory)"', start)
    return outline(file, [])[0] if is_ours else {}


def outline(file: IO[bytes], problems: list[str]) -> tuple[Record, list[Extent]]:
    """Return the document with `messages` emptied, and the extent of each message in the file."""
    extents: list[Extent] = []
    depth = array_start = array_end = start = end = 0
    for position, character in _brackets(file):
        depth += 1 if character in b"[{" else -1
        if not array_start:
            if character == b"[" and depth == 2 and _follows_name(file, position):
                array_start = position + 1
        elif not array_end:
            if character in b"[{" and depth == 3:
                start = position
            elif character in b"]}" and depth == 2:
                extents.append((start, position + 1))
            elif depth == 1:
                array_end = position
        end = position + 1
        if depth <= 0:
            break
    if depth:
        problems.append(f"the file is cut off or damaged after message {len(extents)}")
    elif _read(file, (end, end + 100)).strip():
        problems.append("what follows the end of its JSON document can't be read")
    if not array_start:
        return _parse(_read(file, (0, end))) or {}, []
    before = _read(file, (0, array_start))
    whole = _parse(before + _read(file, (array_end, end))) if array_end else None
    return whole or _parse(before + b"]}") or {}, extents


def listed(file: IO[bytes], problems: list[str]) -> list[Extent] | None:
    """Return the extent of each message in a file that is only a list of them, or None for any other file."""
    if not _read(file, (0, 200)).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
        return None
    extents: list[Extent] = []
    depth = start = 0
    for position, character in _brackets(file):
        depth += 1 if character in b"[{" else -1
        if character in b"[{" and depth == 2:
            start = position
        elif character in b"]}" and depth == 1:
            extents.append((start, position + 1))
    if depth:
        problems.append(f"the file is cut off or damaged after message {len(extents)}")
    return extents


def messages(file: IO[bytes], extents: list[Extent], problems: list[str]) -> Iterator[Record]:
    """Yield the message at each extent. Those that can't be read are named in `problems`."""
    for number, (start, end) in enumerate(extents, 1):
        if end - start > jsonl.MAX_LINE:
            problems.append(f"message {number} is longer than {jsonl.MAX_LINE >> 20} MB")
        elif (record := _parse(_read(file, (start, end)))) is None:
            problems.append(f"message {number} is not a JSON object")
        else:
            yield record


def small(path: Path) -> Record | None:
    """Return the JSON object that a file holds, or None if it holds none or is longer than a line may be."""
    try:
        with jsonl.opened(path) as file:
            return _parse(_read(file, (0, file.seek(0, 2))))
    except (OSError, ValueError, MemvaultError):
        return None


def _before_messages(start: bytes) -> Record | None:
    """Return the members that come before `messages` in the start of a document."""
    found = _MESSAGES.search(start)
    return _parse(start[: found.end()] + b"]}") if found else None


def _follows_name(file: IO[bytes], position: int) -> bool:
    """Return True if the bracket at `position` opens the value of `"messages"`."""
    before = _read(file, (max(position - 100, 0), position + 1))
    return any(found.end() == len(before) for found in _MESSAGES.finditer(before))


def _brackets(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and the character of each bracket or brace that is outside a string."""
    base = index = 0
    in_string = False
    while chunk := _read(file, (base, base + _CHUNK)):
        while index < len(chunk):
            if in_string:
                body = _INSIDE_STRING.match(chunk, index)
                index = body.end() if body else index
                if index < len(chunk):  # at the closing quote, or at an escape that goes on in the next chunk
                    in_string = chunk[index : index + 1] != b'"'
                    index += 2 if in_string else 1
            elif found := _STRUCTURE.search(chunk, index):
                index, in_string = found.end(), found[0] == b'"'
                if not in_string:
                    yield base + found.start(), found[0]
            else:
                index = len(chunk)
        base, index = base + len(chunk), index - len(chunk)


def _read(file: IO[bytes], extent: Extent) -> bytes:
    """Return the bytes of an extent, or nothing if it is too long to hold in memory."""
    start, end = extent
    file.seek(start)
    return file.read(end - start) if end - start <= max(jsonl.MAX_LINE, _CHUNK) else b""


def _parse(data: bytes) -> Record | None:
    return jsonl.parsed(data.decode("utf-8-sig", "replace")) or None
