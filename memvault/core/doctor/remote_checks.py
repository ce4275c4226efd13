"""Checks of the vault's remote, and of its encryption."""

from collections.abc import Iterator
from functools import partial

from memvault.core.doctor.findings import Finding, command, failure, from_error, passed, some, warning
from memvault.core.sync.encryption import encrypted_remote, switch_if_encrypted
from memvault.core.sync.run import shown_addresses, shown_url, sync
from memvault.core.workspace import Workspace
from memvault.errors import Busy, GitError
from memvault.system.locks import locked
from memvault.text import count
from memvault.vault import layout
from memvault.vault.store import check_format

_SYNC_WAIT = 10  # seconds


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
