"""Streams the conversations out of a chat export: a zip, the folder that it unpacks to, or one JSON file."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any

from memvault.errors import Unparsable
from memvault.text import one_line

LARGEST_EXPORT = 2_000_000_000  # bytes of JSON
LARGEST_CONVERSATION = 25_000_000  # characters
_LONGEST_TEXT = 6_000_000
_MOST_VALUES = 1_000_000  # in one conversation
_DEEPEST = 100
_CHUNK = 1 << 17
# A large export is split into numbered files. OpenAI's privacy portal puts the usual zip inside another.
_CONVERSATIONS = re.compile(r"(?i)(?:.*/)?conversations(?:-\d+)?\.json")
_INNER_ZIP = re.compile(r"(?i)(?:.*/)?conversations[^/]*\.zip")
_SIGNS = {"mapping": "chatgpt", "chat_messages": "claude-ai"}
_LONE = re.compile(r'\{\s*"(?:title|uuid|mapping|chat_messages|conversation_id|create_time|account)"')
_SURROGATES = re.compile(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")
_PAIR = len(r"\ud83e\udd86")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
_BAD_ZIP = "the zip is damaged or incomplete"
_AGAIN = "Download the export again."


@dataclass(frozen=True)
class ChatFile:
    name: str
    size: int
    open: Callable[[], IO[bytes]]


def files_at(path: Path, stack: ExitStack) -> list[ChatFile]:
    """Return the files at a path that may hold conversations. They can be read until `stack` is closed."""
    if path.is_dir():
        found = [
            _plain(file) for file in sorted(path.iterdir()) if _CONVERSATIONS.fullmatch(file.name) and file.is_file()
        ]
    elif is_zip(path):
        try:
            found = list(_zipped(stack.enter_context(zipfile.ZipFile(path)), stack))
        except _DAMAGE:
            raise Unparsable(_BAD_ZIP, _AGAIN) from None
        if not found:
            raise Unparsable("the zip holds no conversations.json", "Name an export of ChatGPT or claude.ai.")
    else:
        found = [_plain(path)]
    return found


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\3\4", b"PK\5\6")


def require_within_limit(size: int, verb: str = "is") -> None:
    if size > LARGEST_EXPORT:
        cause = f"it {verb} {size / 1e9:,.2f} GB, and the limit for a chat export is {LARGEST_EXPORT / 1e9:.0f} GB"
        raise Unparsable(cause, "Split its list of conversations into smaller files, and import each.")


def host_of(record: object) -> str:
    """Return the host whose export has conversations like this one, or an empty string."""
    return next((host for sign, host in _SIGNS.items() if isinstance(record, dict) and sign in record), "")


def first_host(file: ChatFile) -> str:
    """Return the host whose export a file is, judging by its start, or an empty string."""
    try:
        with file.open() as stream:
            data = stream.read(1 << 18)
    except _DAMAGE:
        raise Unparsable(_BAD_ZIP, _AGAIN) from None
    start = data.decode(json.detect_encoding(data), "replace").lstrip()
    sign = re.search(r'(?<!\\)"(?:(mapping)"\s*:\s*\{\s*(?:\}|"[^"]*"\s*:\s*\{)|(chat_messages)"\s*:\s*\[)', start)
    # A lone conversation is what browser extensions save.
    is_lone = start.startswith("{") and bool(_LONE.match(start))
    return _SIGNS[sign[1] or sign[2]] if sign and (start.startswith("[") or is_lone) else ""


def records(file: ChatFile, on_read: Callable[[int], None]) -> Iterator[Any]:
    """Yield each item of a file's list, or an `Unparsable` in place of one that is too large.

    Only one is in memory at a time. `on_read` gets the number of bytes read so far. Raises where the file is damaged.
    """
    import ijson

    with file.open() as binary:
        source = _Source(binary, on_read)
        depth, values, began, builder = 0, 0, 0, None
        try:
            for event, value in ijson.basic_parse(source, buf_size=_CHUNK):
                source.last_event = source.position
                if not depth and event == "start_map":  # a lone conversation counts as a list of one
                    depth = 1
                if depth == 1:
                    values, began, builder = 0, source.position, ijson.ObjectBuilder()
                if event in ("start_map", "start_array"):
                    depth += 1
                elif event in ("end_map", "end_array"):
                    depth -= 1
                elif event == "number" and not isinstance(value, int):
                    value = float(value)
                elif event == "string" and len(value) > _LONGEST_TEXT:
                    builder = None
                values += 1
                if values > _MOST_VALUES or depth > _DEEPEST or source.position - began > LARGEST_CONVERSATION:
                    builder = None
                if builder and depth:
                    builder.event(event, value)
                if depth == 1 and began:
                    yield builder.value if builder else _too_large()
        except ijson.JSONError as error:
            said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            reason = one_line(said.partition("\n")[0], 80)
            raise Unparsable(f"its JSON is cut off or invalid ({reason})", _AGAIN) from None
        except UnicodeDecodeError as error:
            raise Unparsable(f"it is not valid {error.encoding.upper()}", "Save it as UTF-8.") from None
        except _DAMAGE:
            raise Unparsable(_BAD_ZIP, _AGAIN) from None


def _too_large() -> Unparsable:
    limits = f"{LARGEST_CONVERSATION // 10**6} MB, {_LONGEST_TEXT // 10**6} MB in one text, "
    limits += f"{_MOST_VALUES:,} JSON values or {_DEEPEST} levels"
    return Unparsable(f"it is past the limit for one conversation: {limits}", "Take it out of the file.")


class _Source:
    """Gives the parser a file as UTF-8, and stops it at a single value that would fill the memory."""

    def __init__(self, binary: IO[bytes], on_read: Callable[[int], None]) -> None:
        self.position = self.last_event = 0
        self._binary, self._on_read = binary, on_read
        self._held = ""
        encoding = json.detect_encoding(binary.read(4))
        binary.seek(0)
        self._text = TextIOWrapper(binary, encoding, newline="")

    def read(self, size: int) -> bytes:
        if self.position - self.last_event > LARGEST_CONVERSATION:
            raise _too_large()
        if not size:
            return b""
        more = self._text.read(size)
        self.position += len(more)
        self._on_read(self._binary.tell())
        # Exports hold halves of emoji, which the parser can't decode. An escape that may be cut off here has to wait.
        text, pieces, done = self._held + more, [], 0
        end = len(text) - _PAIR if len(more) == size else len(text)
        for found in _SURROGATES.finditer(text):
            if found.start() >= end:
                break
            pieces += [text[done : found.start()], "\ufffd" if found[1] else found[0]]
            done = found.end()
        self._held = text[max(done, end) :]
        return "".join([*pieces, text[done:end]]).encode()


def _plain(file: Path) -> ChatFile:
    return ChatFile(file.name, file.stat().st_size, lambda: file.open("rb"))


def _zipped(archive: zipfile.ZipFile, stack: ExitStack, is_inner: bool = False) -> Iterator[ChatFile]:
    """Yield a zip's files of conversations. Nothing is unpacked to disk, and none yields more than its stated size."""
    members = sorted(archive.infolist(), key=lambda member: member.filename)
    inner = [member for member in members if _INNER_ZIP.fullmatch(member.filename) and not is_inner]
    own = [member for member in members if _CONVERSATIONS.fullmatch(member.filename)]
    require_within_limit(sum(member.file_size for member in own + inner), "unpacks to")
    for member in own + inner:
        # The other methods can't be unpacked a little at a time.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unparsable("the zip is encrypted, or packed in an unusual way", "Unpack it, and import the folder.")
    yield from (ChatFile(member.filename, member.file_size, partial(archive.open, member)) for member in own)
    for member in inner:
        nested = zipfile.ZipFile(stack.enter_context(archive.open(member)))
        yield from _zipped(stack.enter_context(nested), stack, is_inner=True)
