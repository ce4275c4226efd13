"""Streams the records of a JSON-lines file, surviving whatever a crash or an editor left in it."""

import codecs
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from memvault.errors import Unparsable
from memvault.files import encoding_of
from memvault.transcripts.common import packed

MAX_LINE = 64 << 20
_MAX_PROBLEMS = 20
_DECODER = json.JSONDecoder(strict=False)
_WINDOW = 4096
_BUFFER = 1 << 16  # most lines are longer than the default buffer
HEADER_LINES = 50
_RECORD_START = re.compile(r'\{"(?:timestamp"|role"|id"|uuid"|kind"|type": ?"(?:\w+\.|message"))')

Record = dict[str, Any]


class Line(NamedTuple):
    record: Record
    number: int
    start: int
    end: int
    terminated: bool  # False for a last line that has no line feed yet


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file as UTF-8 bytes with line feeds.

    One that is compressed, in UTF-16 or UTF-32, or has CR line ends is converted first.
    """
    if path.exists() and not path.is_file():
        if path.is_dir():
            os.listdir(path)  # raises if the folder is here because it can't be listed
        raise Unparsable("not a regular file")
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb", buffering=_BUFFER))
        if packed.is_packed(path):
            compressed, file = file, stack.enter_context(tempfile.TemporaryFile())
            packed.unpack(path, compressed, file)
        first = file.readline(1 << 20)
        encoding = encoding_of(first)
        file.seek(0)
        if encoding.startswith("utf-8") and b"}\r{" not in first:
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(TextIOWrapper(file, encoding, "replace"), codecs.getwriter("utf-8")(copy))
            copy.seek(0)
            yield copy


def lines(file: IO[bytes], problems: list[str], offset: int = 0, number: int = 0) -> Iterator[Line]:
    """Yield each record from byte `offset` on, numbering the lines from `number + 1`.

    Bad lines are named in `problems`, except an unfinished last line, which its writer may yet complete.
    """
    file.seek(offset)
    bad = 0
    while data := file.readline(MAX_LINE):
        start, number = offset, number + 1
        offset += len(data)
        terminated = data.endswith(b"\n")
        record, problem = None, ""
        if len(data) == MAX_LINE and not terminated:
            while data and not data.endswith(b"\n"):
                data = file.readline(1 << 20)
                offset += len(data)
            problem = f"is longer than {MAX_LINE >> 20} MB"
        elif text := data.decode("utf-8", "replace").strip("\ufeff\0 \t\r\n"):
            record = _parse(text)
            if record is None and terminated:
                record = _after_torn_write(text)
                problem = "starts with a half-written record" if record else "is not a JSON object"
        if problem:
            bad += 1
            if bad <= _MAX_PROBLEMS:
                problems.append(f"line {number} {problem}")
        if record is not None:
            yield Line(record, number, start, offset, terminated)
    if bad > _MAX_PROBLEMS:
        problems.append(f"{bad - _MAX_PROBLEMS} more lines can't be read")


def header(file: IO[bytes], most: int = HEADER_LINES) -> list[Record] | None:
    """Return the first records, or None if the file is empty or holds only the start of a record."""
    problems: list[str] = []
    records = [line.record for line in islice(lines(file, problems), most)]
    return records if records or problems or is_other_text(file) else None


def is_other_text(file: IO[bytes]) -> bool:
    """Return True if the file starts with something other than a JSON object."""
    file.seek(0)
    return file.read(200).lstrip(b"\xef\xbb\xbf \t\r\n")[:1] not in (b"", b"{")


def fingerprint(file: IO[bytes], offset: int) -> str:
    """Return a hash that changes if the part of the file before `offset` is replaced."""
    file.seek(0)
    head = file.read(min(offset, _WINDOW))
    file.seek(max(offset - _WINDOW, 0))
    return hashlib.sha256(head + file.read(min(offset, _WINDOW))).hexdigest()[:16]


def string(record: object, key: str) -> str:
    """Return the string at `key`, or "" if the record or the value is of any other type."""
    value = record.get(key) if isinstance(record, dict) else None
    return value if isinstance(value, str) else ""


def mapping(record: object, key: str) -> Record:
    """Return the object at `key`, or an empty one if the record or the value is of any other type."""
    value = record.get(key) if isinstance(record, dict) else None
    return value if isinstance(value, dict) else {}


def items(record: object, key: str) -> list[Record]:
    """Return the objects in the list at `key`, skipping anything else."""
    value = record.get(key) if isinstance(record, dict) else None
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parsed(text: str) -> Record:
    """Return the JSON object in a text, or an empty one if the text is anything else."""
    return _parse(text) or {}


def _parse(text: str) -> Record | None:
    try:
        record = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _after_torn_write(text: str) -> Record | None:
    """Return the whole record that was appended to half a line left by a killed writer, if there is one."""
    start = text.rfind('{"parentUuid"')
    starts = [start] if start > 0 else [found.start() for found in islice(_RECORD_START.finditer(text, 1), 20)]
    return next(filter(None, (_parse(text[start:]) for start in starts)), None)
