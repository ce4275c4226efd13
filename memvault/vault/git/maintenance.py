"""Keeps the vault's `.git` folder in order: packs loose objects, and installs the pre-push hook."""

import contextlib
import time
from pathlib import Path

from memvault.files import read_if_present, write_atomic
from memvault.system.paths import bundled
from memvault.vault.git.repository import Repository

_MOST_LOOSE = 500
_MOST_PACKS = 20
_ABANDONED = 3600  # seconds
_HOOK_SIGN = b"memvault's guard"


def is_pack_due(repository: Repository) -> bool:
    loose, packs = _counts(repository)
    return loose > _MOST_LOOSE or packs > _MOST_PACKS


def pack(repository: Repository) -> None:
    """Pack git's loose objects. Hold the sync lock, so that no purge runs meanwhile.

    Git's automatic packing is switched off, because it would start in the middle of a save. No ref is touched here, so
    saves can go on and a kill is harmless.
    """
    for leftover in repository.git_dir.glob("objects/pack/.tmp-*"):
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


def install_pre_push_hook(repository: Repository) -> None:
    """Install the hook that keeps plain git from pushing purged history back. Hold the sync lock.

    An existing hook is renamed, and ours calls it.
    """
    hook = repository.git_dir / "hooks" / "pre-push"
    script, current = Path(bundled("hooks"), "pre-push.sh").read_bytes(), read_if_present(hook)
    if current != script:
        if current is not None and _HOOK_SIGN not in current:
            hook.rename(hook.with_name("pre-push.before-memvault"))
        write_atomic(hook, script)
    hook.chmod(0o755)
    # With a shared hooks folder, git would never look in the vault's.
    if not repository.setting("core.hooksPath") and repository.has_shared_hooks():
        repository.configure("core.hooksPath", ".git/hooks")
