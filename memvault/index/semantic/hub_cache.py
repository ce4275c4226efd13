"""Finds and removes damaged files in the Hugging Face cache, which the hub's own client never checks again.

A model's file there is a link to a blob that is named by its hash, so checking it needs no network.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from memvault.files import read_if_present, write_atomic
from memvault.text import digest

_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def damaged(model: str, thorough: bool) -> list[Path]:
    """Return the model's files that don't match their hashes.

    Unless `thorough`, they are read only if one has changed since they were last found whole.
    """
    hashes = {file: wanted for file in _files(model) if (wanted := _hash_of(file))}
    stamp = _folder(model) / "memvault-checked"
    state = digest(*((file, file.stat().st_size, file.stat().st_ctime_ns) for file in hashes)).encode()
    with suppress(OSError):
        if not hashes or (not thorough and read_if_present(stamp) == state):
            return []
    found = [file for file, wanted in hashes.items() if not _matches(file, wanted)]
    with suppress(OSError):  # the cache may be read-only
        write_atomic(stamp, b"" if found else state, is_durable=False)
    return found


def has(model: str) -> bool:
    """Return True if any of the model's files have been downloaded."""
    return bool(_files(model))


def unhashed(model: str) -> list[Path]:
    """Return the model's files that can't be checked, as in a cache that was copied without its links."""
    return [file for file in _files(model) if not _hash_of(file)]


def discard(model: str, files: list[Path]) -> None:
    """Delete files and their blobs, so that the hub's client downloads them again."""
    cache = _folder(model).parent.resolve()
    for file in files:
        if (blob := file.resolve()).is_relative_to(cache):
            blob.unlink(missing_ok=True)
        file.unlink(missing_ok=True)


def _folder(model: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, "--".join(["models", *model.split("/")]))


def _files(model: str) -> list[Path]:
    return sorted(file for file in _folder(model).glob("snapshots/*/**/*") if file.is_file())


def _hash_of(file: Path) -> str:
    name = os.path.basename(os.readlink(file)) if file.is_symlink() else ""
    return name if _HASH.fullmatch(name) else ""


def _matches(file: Path, wanted: str) -> bool:
    """Return True if the file has this hash: SHA-256 for a large one, and git's or a plain SHA-1 for a small one."""
    if len(wanted) == 64:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest() == wanted
    data = file.read_bytes()
    return any(hashlib.sha1(header + data).hexdigest() == wanted for header in (b"blob %d\0" % len(data), b""))
