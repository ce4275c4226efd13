"""Reading text as people save it, and writing files so that a crash leaves the old or the new."""

import codecs
import errno
import os
import stat
from pathlib import Path


def encoding_of(data: bytes) -> str:
    """The codec that a file's first bytes call for. Each drops the byte order mark and writes it back."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"


def decode(data: bytes) -> str:
    """Text for reading: any common encoding, with `\\n` line ends."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace")
        # No valid multi-byte character at all points to a Windows editor, not to one damaged byte.
        if encoding == "utf-8" and text.replace("\ufffd", "").isascii():
            text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Editable:
    """A file's text with `\\n` line ends, and the way back to its own encoding and line ends."""

    def __init__(self, data: bytes) -> None:
        self._encoding = encoding_of(data)
        self._errors = "surrogateescape" if self._encoding.startswith("utf-8") else "replace"
        text = data.decode(self._encoding, self._errors)
        self._crlf = 0 < text.count("\r\n") == text.count("\n")
        self.text = text.replace("\r\n", "\n") if self._crlf else text

    def encode(self, text: str) -> bytes:
        return (text.replace("\n", "\r\n") if self._crlf else text).encode(self._encoding, self._errors)


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write_temporary(folder: Path, data: bytes, like: Path, is_durable: bool = True) -> Path:
    """A flushed file in `folder`, with the permissions of `like` if that exists and private otherwise."""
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
    """Replace a file in one step. A symlink stays a symlink. What a power cut may empty needn't wait for the disk."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    os.replace(write_temporary(path.parent, data, path, is_durable), path)


def can_exist(folder: Path, path: str) -> bool:
    """False for a name that is too long for this disk: a Mac counts 255 characters, and Linux 255 bytes."""
    for name in (name for name in path.split("/") if len(os.fsencode(name)) > 255):
        try:
            os.lstat(folder / name)
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                return False
    return True
