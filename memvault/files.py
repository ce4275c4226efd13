"""Turns a file's bytes into text and back, and writes files so that a crash leaves the old or the new content."""

from __future__ import annotations

import codecs
import errno
import json
import os
import stat

from memvault.errors import Unparsable

TYPE_CHECKING = False  # importing `pathlib` would slow the start hook
if TYPE_CHECKING:
    from pathlib import Path

_SAVE_AS_UTF8 = "Save it as UTF-8; it may be in Windows-1252, or damaged."


def encoding_of(data: bytes) -> str:
    """Return the codec that the byte order mark names, or UTF-8 if there is no mark."""
    # Without a mark, zero bytes would pass for UTF-16 or UTF-32. In a stored file they are binary data or damage.
    encoding = json.detect_encoding(data)
    return "utf-8" if encoding.endswith(("-le", "-be")) else encoding


def decode(data: bytes) -> str:
    """Return a stored file's text with `\\n` line ends. A byte that can't be decoded becomes U+FFFD."""
    return _with_line_feeds(data.decode(encoding_of(data), "replace"))


def decode_strictly(data: bytes, name: str = "") -> str:
    """Return the text of a user's input with `\\n` line ends, or raise `Unparsable` naming the first bad line."""
    try:
        return _with_line_feeds(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        cause = f"line {line} is not valid {error.encoding.upper()}"
        raise Unparsable(f"{name}: {cause}" if name else cause, _SAVE_AS_UTF8) from None


def encoding_problem(data: bytes) -> str:
    """Return a message that names the first line that can't be decoded, or "" if every line can."""
    try:
        decode_strictly(data)
    except Unparsable as error:
        return f"{error.cause}, so some letters can't be read; save the file as UTF-8"
    return ""


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Editable:
    """Holds a file's text with `\\n` line ends, and encodes an edited text the way the file was saved.

    Bytes that aren't valid UTF-8 are kept in `text` as lone surrogates, so they are written back unchanged.
    """

    def __init__(self, data: bytes) -> None:
        self._encoding = encoding_of(data)
        self._errors = "surrogateescape" if self._encoding.startswith("utf-8") else "replace"
        text = data.decode(self._encoding, self._errors)
        self._mark = ""
        if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):  # or it would be saved as little-endian
            self._encoding, self._mark = f"{self._encoding}-be", "\ufeff"
        self._crlf = 0 < text.count("\r\n") == text.count("\n")
        self.text = text.replace("\r\n", "\n") if self._crlf else text

    def encode(self, text: str) -> bytes:
        """Return the bytes to save. Refuses an edit that would put U+FFFD in place of undecodable bytes."""
        if text.count("\ufffd") > self.text.count("\ufffd") and _undecoded(text) < _undecoded(self.text):
            raise Unparsable("the file is not valid UTF-8, and this edit would lose letters in it", _SAVE_AS_UTF8)
        if self._crlf:
            text = text.replace("\n", "\r\n")
        return (self._mark + text).encode(self._encoding, self._errors)


def _undecoded(text: str) -> int:
    """Return how many undecodable bytes the text carries as surrogates."""
    return sum("\udc80" <= character <= "\udcff" for character in text)


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write_temporary(folder: Path, data: bytes, like: Path, is_durable: bool = True) -> Path:
    """Write `data` to a new temporary file in `folder`, and return its path.

    The file gets the permissions of `like` if that exists, and is private otherwise.
    """
    name = folder / f".memvault-{os.urandom(8).hex()}.tmp"
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if is_durable:
                os.fsync(file.fileno())
        if like.exists():
            os.chmod(name, stat.S_IMODE(like.stat().st_mode))
    except BaseException:
        os.unlink(name)
        raise
    return name


def write_atomic(path: Path, data: bytes, is_durable: bool = True) -> None:
    """Replace a file's content in one step. A symlink stays a symlink.

    Pass `is_durable=False` to skip waiting for the disk, if it does no harm that a power cut empties the file.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    os.replace(write_temporary(path.parent, data, path, is_durable), path)


def can_exist(folder: Path, path: str) -> bool:
    """Return False if a name in `path` is too long for this disk. macOS allows 255 characters, Linux 255 bytes."""
    for name in path.split("/"):
        if len(os.fsencode(name)) <= 255:
            continue
        try:
            os.lstat(folder / name)
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                return False
    return True
