"""Sets up what plain git needs in a vault. It all lies in the git folder, so no other clone is affected."""

import os
import re
import shlex
import sys
from pathlib import Path

from memvault.files import read_if_present, write_atomic
from memvault.system.paths import bundled
from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.repository import Repository

_HOOK_SIGN = b"memvault's guard"
# Tries this Python, then the one that the installer recorded last. If neither merges the note, git's own merge does.
_DRIVER = (
    'for python in {python} "$(cat {record} 2>/dev/null)"; do '
    '"$python" -E -P -m memvault.vault.merge.driver %O %A %B 2>/dev/null && exit; done; '
    "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1"
)


def install(repository: Repository, home: Path) -> None:
    """Install the pre-push hook and the merge driver, and hide the git folder from git. Hold the sync lock."""
    _install_pre_push_hook(repository)
    python, record = (shlex.quote(str(path)).replace("%", "%%") for path in (sys.executable, home / "python"))
    if repository.setting("merge.memvault.driver") != (driver := _DRIVER.format(python=python, record=record)):
        repository.configure("merge.memvault.driver", driver)
    _add_line(repository.common_dir / "info" / "attributes", b"*.md merge=memvault")
    if inner := repository.folders.inner:
        _add_line(
            repository.common_dir / "info" / "exclude", b"/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(inner))
        )


def untrack_git_folder(repository: Repository) -> None:
    """Commit the removal of the git folder's own files, if they were ever committed. Hold the write lock."""
    inner = repository.folders.inner
    if inner and repository.tree(head := repository.head(), inner):
        with building_commits(repository) as builder:
            builder.delete(inner)
            repository.advance(head, builder.commit("Stop tracking the git folder", [head]))


def _install_pre_push_hook(repository: Repository) -> None:
    """Install the hook that keeps plain git from pushing purged history back.

    An existing hook is renamed, and ours calls it.
    """
    hook = repository.common_dir / "hooks" / "pre-push"
    script, current = Path(bundled("hooks"), "pre-push.sh").read_bytes(), read_if_present(hook)
    if current != script:
        if current is not None and _HOOK_SIGN not in current:
            hook.rename(hook.with_name("pre-push.before-memvault"))
        write_atomic(hook, script)
    hook.chmod(0o755)
    # With a shared hooks folder, git would never look in the vault's.
    wanted = ".git/hooks" if (repository.root / ".git").is_dir() else str(hook.parent)
    current_path = repository.setting("core.hooksPath")
    if current_path != wanted and current_path in ("", ".git/hooks") and repository.has_shared_hooks():
        repository.configure("core.hooksPath", wanted)


def _add_line(file: Path, line: bytes) -> None:
    """Add a line unless the file has it. It goes first, so that the user's own lines override it."""
    data = read_if_present(file) or b""
    if line not in data.splitlines():
        write_atomic(file, line + b"\n" + data)
