"""Packs the vault's loose git objects."""

import contextlib
import time

from memvault.vault.git.repository import Repository

_MOST_LOOSE = 500
_MOST_PACKS = 20
_ABANDONED = 3600  # seconds


def is_pack_due(repository: Repository) -> bool:
    loose, packs = _counts(repository)
    return loose > _MOST_LOOSE or packs > _MOST_PACKS


def pack(repository: Repository) -> None:
    """Pack git's loose objects. Hold the sync lock, so that no purge runs meanwhile.

    Git's automatic packing is switched off, because it would start in the middle of a save. No ref is touched here, so
    saves can go on and a kill is harmless.
    """
    for leftover in repository.common_dir.glob("objects/pack/.tmp-*"):
        with contextlib.suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED:
                leftover.unlink()
    repack = "repack", "-d", "-q", "--no-write-bitmap-index", "--window-memory=100m"
    repository.run(*repack)
    loose, packs = _counts(repository)
    if loose > _MOST_LOOSE // 2 or packs > _MOST_PACKS:
        repository.run(*repack, "-a", "--keep-unreachable")  # a save may be about to refer to them


def _counts(repository: Repository) -> tuple[int, int]:
    """Return the number of loose objects and the number of packs."""
    counts = dict(line.split(": ", 1) for line in repository.run("count-objects", "-v").splitlines())
    return int(counts["count"]), int(counts["packs"])
