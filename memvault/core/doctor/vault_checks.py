"""Checks of the vault, its repository and its remote."""

import os
import shutil
import time
from collections.abc import Iterator
from functools import partial

from memvault.core.capture import arrivals
from memvault.core.doctor.findings import Finding, command, failure, from_error, passed, some, warning
from memvault.core.notes.commit import held_back
from memvault.core.routing import overview, setup
from memvault.core.sync.encryption import encrypted_remote, switch_if_encrypted
from memvault.core.sync.run import shown_addresses, shown_url, sync
from memvault.core.workspace import Workspace
from memvault.errors import Busy, GitError
from memvault.files import read_if_present
from memvault.system.locks import locked
from memvault.system.named_vaults import DEFAULT
from memvault.system.paths import absolute
from memvault.text import count
from memvault.vault import layout
from memvault.vault.git import lfs, local_setup, repair
from memvault.vault.git.filters import require_plain_notes
from memvault.vault.git.repository import is_conflict
from memvault.vault.store import check_format

_LITTLE_SPACE = 100_000_000
_LONGEST_GIT_COMMAND = 30  # seconds; a lock that is younger may be in use
_SYNC_WAIT = 10


def vault(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on whether the vault exists, can be written, and is the one that hooks use."""
    root = workspace.root
    if not shutil.which("git"):
        yield failure("git", "git isn't on the PATH", "Install git.")
        return
    workspace.require_vault()
    workspace.require_repository()
    data = read_if_present(root / layout.FORMAT_FILE)
    if data is None:
        restore = command("git", "-C", root, "checkout", "HEAD", "--", layout.FORMAT_FILE)
        yield failure("vault", f"{layout.FORMAT_FILE} is missing from {root}", f"Run {restore}.")
        return
    check_format(data, "the vault")
    for folder in (root, workspace.repository.git_dir, workspace.home):
        if folder.exists() and not (folder.stat().st_mode & 0o222 and os.access(folder, os.W_OK)):
            yield failure("vault", f"{folder} is read-only", f"Run {command('chmod', 'u+w', folder)}, as its owner.")
            return
    yield passed("vault", f"{root}, in a format that this memvault writes")
    if (free := shutil.disk_usage(root).free) < _LITTLE_SPACE:
        yield warning("vault", f"its disk has only {free // 1_000_000} MB free", "Free some disk space.")
    if workspace.name == DEFAULT and os.path.realpath(absolute(workspace.config.vault)) != str(root):
        remedy = f"If they should use this one, run {command('memvault', 'config', 'set', 'vault', root)}."
        yield warning("vault", f"hooks and servers use another vault, {workspace.config.vault}", remedy)


def routes(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on the routes between several vaults, and none if there is only one."""
    if not workspace.vaults().are_several:
        return
    default, found = workspace.other(DEFAULT), list[Finding]()
    found += [from_error("routes", error) for error in setup.clashes(default)]
    for each in overview.overview(default, by_transcripts=True):
        if not each.path:
            message = f"the vault {each.name} isn't on this machine, so its sessions aren't captured here"
            found.append(warning("routes", message, each.remedy))
        if each.in_default:
            message = f"the default vault has notes that belong to {each.name}: {some(each.in_default)}"
            found.append(warning("routes", message, f"Run `memvault vaults move PROJECT {each.name}`."))
    if undecided := arrivals.waiting_for(workspace.home, arrivals.UNDECIDED):
        message = f"several routes claim notes that sync took back: {some(undecided)}"
        found.append(warning("routes", message, "Copy the memories that you want into their vault, then delete these."))
    yield from found or [passed("routes", f"each known project has one vault of {some(default.vaults().names)}")]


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


def remote(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding on how the vault compares with its remote. This fetches, but changes no note or branch."""
    remote, repository, url = workspace.remote, workspace.repository, shown_url(workspace)
    if not url:
        remedy = "Make a private git repository and run `memvault init --remote URL`."
        yield warning("remote", "there is none, so this machine holds the only copy", remedy)
        return
    if remote.caution:
        yield warning("remote", f"{url} can lose commits", remote.caution)
    try:
        with locked(workspace.state / "sync.lock", "syncing", _SYNC_WAIT):
            tip = remote.tip(remote.fetch())
            if switch_if_encrypted(workspace, tip):
                remote = workspace.remote
                tip = remote.tip(remote.fetch())
    except Busy as error:
        yield warning("remote", f"{url} was not tried: {error.cause}", error.remedy)
        return
    except GitError as error:
        yield from_error("remote", error)
        return
    if remote.is_encrypted:
        yield from _encryption(workspace)
    if entry := repository.tree(tip, layout.FORMAT_FILE).get(layout.FORMAT_FILE):
        check_format(repository.read(entry.blob), "the remote")
    ahead = remote.unpushed()[0]
    behind = int(repository.ask("rev-list", "--count", f"HEAD..{tip}") or 0) if tip else 0
    if not remote.is_agreed:
        yield warning(
            "remote", f"nothing is pushed to {shown_addresses(workspace)} until you agree", "Run `memvault sync`."
        )
    elif ahead or behind:
        message = f"{url} answers, with {count(ahead, 'commit')} to push and {behind:,} to pull"
        yield warning("remote", message, "Run `memvault sync`.", partial(sync, workspace))
    else:
        yield passed("remote", f"{url} answers, and has the same commits")


def _encryption(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on an encrypted remote that has just been fetched."""
    remote = encrypted_remote(workspace)
    file = remote.keyring.path
    if file.stat().st_mode & 0o077:
        remedy = f"Run {command('chmod', '600', file)}."
        yield warning("encryption", f"other users may read the key in {file}", remedy, partial(file.chmod, 0o600))
    elif len(remote.keyring.stored()) > 1:
        yield warning("encryption", "replacing the key was interrupted", "Run `memvault key --replace` again.")
    else:
        yield passed("encryption", f"the key in {file} opens the remote")
    if branches := remote.other_branches():
        message = f"something else pushed to the remote, and the host can read it: the branch {some(branches)}"
        yield failure("encryption", message, "Delete that branch at the host, or move to a new, empty repository.")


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
