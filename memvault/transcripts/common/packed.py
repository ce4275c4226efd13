"""Recognises compressed transcripts by name, and unpacks them."""

import importlib
import sys
from pathlib import Path
from typing import IO

from memvault.errors import Unparsable

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {".zst": _ZSTD, ".zstd": _ZSTD, ".gz": "gzip", ".xz": "lzma", ".bz2": "bz2"}
# Files with the other endings are listed too, so that the user is told of them.
ENDINGS = (*_MODULES, ".zip", ".7z", ".lz4", ".br", ".age", ".gpg", ".enc", ".icloud")
_LARGEST = 2 << 30


def is_packed(path: Path) -> bool:
    return path.name.lower().endswith(ENDINGS)


def plain_name(name: str) -> str:
    """Return the name that a file had before it was compressed."""
    return name.rpartition(".")[0] if name.lower().endswith(ENDINGS) else name


def stem_of(path: Path) -> str:
    """Return a transcript's name without `.jsonl`, `.jsonl.zst` or the like."""
    return Path(path.stem).stem if is_packed(path) else path.stem


def unpack(path: Path, file: IO[bytes], copy: IO[bytes]) -> None:
    """Write the content of the compressed `file`, opened from `path`, to `copy`."""
    remedy = "Unpack or restore it, and it is captured at the next scan."
    try:
        module = importlib.import_module(_MODULES[path.suffix.lower()])
    except (KeyError, ImportError):
        raise Unparsable(f"unknown format: memvault can't unpack {path.suffix} files", remedy) from None
    with module.open(file) as content:
        while copy.tell() <= _LARGEST:
            try:
                data = content.read(1 << 20)
            except Exception as error:  # each library has errors of its own
                raise Unparsable(f"unknown format: it can't be unpacked ({error})", remedy) from None
            if not data:
                copy.seek(0)
                return
            copy.write(data)
    raise Unparsable(f"unknown format: it unpacks to over {_LARGEST >> 30} GB", remedy)
