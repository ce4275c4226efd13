"""Checks of the vault's git repository."""

import time
from collections.abc import Iterator
from functools import partial

from memvault.core.doctor.findings import Finding, command, failure, passed, some, warning
from memvault.core.notes.commit import held_back
from memvault.core.workspace import Workspace
from memvault.files import read_if_present
from memvault.system.locks import locked
from memvault.text import count
from memvault.vault import layout
from memvault.vault.git import lfs, local_setup, repair
from memvault.vault.git.filters import require_plain_notes
from memvault.vault.git.repository import is_conflict

_LONGEST_GIT_COMMAND = 30  # seconds; a lock that is younger may be in use


def repository(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on git: damage, conflicts, stale locks, uncommitted notes and the pre-push hook."""
    found = list(_repository_faults(workspace))
    yield from found or [passed("git", f"on branch {workspace.repository.branch()}, with its history whole")]


def _repository_faults(workspace: Workspace) -> Iterator[Finding]:
    repository, git = workspace.repository, partial(command, "git", "-C", workspace.root)
    if damage := repair.damage_in(repository):
        remedy = f"Run `memvault doctor --fix`. If that can't mend it: {repair.start_again(repository)}"
        yield failure("git", damage, remedy, partial(_mend, workspace))
        return
    repository.require_idle()
    repository.branch()
    changed = repository.status()
    require_plain_notes(repository, [*changed, *repository.tree(repository.head())])
    if conflicts := [path for path, code in changed.items() if is_conflict(code)]:
        remedy = f"Settle it with {git('status')}, then run `memvault sync`."
        yield failure("git", f"another git tool left a conflict in {some(conflicts)}", remedy)
        return
    own, common, _ = repository.folders
    for lock in sorted({*own.glob("*.lock"), *common.glob("*.lock"), *common.glob("refs/**/*.lock")}):
        if lock.exists() and time.time() - lock.stat().st_mtime > _LONGEST_GIT_COMMAND:
            remedy = f"Close other git programs, then run {command('rm', lock)}."
            yield failure("git", f"git's lock {lock.name} was left behind, or another program holds it", remedy)
    for path, reason in list(held_back(workspace).items())[:10]:
        remedy = "Run `memvault redact --apply`." if "secret" in reason else "Change it, or move it out of the vault."
        if "git filter" in reason:
            remedy = "Set the filter up, as `git lfs install` or `git-crypt unlock` does, and put the real file there."
        yield warning("git", f"{path} is held back from every commit: {reason}", remedy)
    if gone := missing_notes(workspace):
        remedy = "`memvault sync --restore` brings them back. `memvault sync` passes the change on."
        yield warning("git", f"{count(len(gone), 'note')} moved or deleted since the last commit: {some(gone)}", remedy)
    if pointers := lfs.pointers_on_disk(repository):
        remedy = f"Install Git LFS, and run `git lfs install` and {git('lfs', 'pull')}."
        yield warning("git", f"Git LFS pointers stand in place of {some(pointers)}", remedy)
    hook = common / "hooks" / "pre-push"
    if b"memvault" not in (read_if_present(hook) or b"") or not hook.stat().st_mode & 0o100:
        message = "the pre-push hook that keeps plain git from undoing a purge is missing"
        yield warning("git", message, "Run `memvault sync`.", partial(_install_guard, workspace))


def missing_notes(workspace: Workspace) -> list[str]:
    """Return the paths of the notes that were moved or deleted since the last commit."""
    changed = workspace.repository.status()
    return [path for path in changed if layout.is_note(path) and not (workspace.root / path).exists()]


def _install_guard(workspace: Workspace) -> None:
    with workspace.syncing():
        local_setup.install(workspace.repository, workspace.home)


def _mend(workspace: Workspace) -> None:
    # Not through the store, which would first try to finish its journal in the damaged repository.
    with workspace.syncing(), locked(workspace.state / "write.lock", "writing to the vault"):
        repair.mend(workspace.repository)
