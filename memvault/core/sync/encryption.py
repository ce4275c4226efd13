"""What only a vault with an encrypted remote needs: its key, a new key, and a repair."""

from typing import TYPE_CHECKING

from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError

if TYPE_CHECKING:
    from memvault.vault.git.encrypted.remote import EncryptedRemote


def encrypted_remote(workspace: Workspace) -> "EncryptedRemote":
    """Return the vault's remote. Raise unless it is encrypted."""
    if not workspace.remote.is_encrypted:
        remedy = "Make an empty git repository, and run `memvault init --remote URL --encrypt`."
        raise MemvaultError("this vault has no encrypted remote", remedy)
    return workspace.encrypted_remote(workspace.remote.url)


def stored_keys(workspace: Workspace) -> list[str]:
    """Return the vault's key. A second one follows if replacing it was interrupted."""
    keyring = encrypted_remote(workspace).keyring
    if not (keys := keyring.stored()):
        raise keyring.none_error()
    return keys


def replace_key(workspace: Workspace) -> str:
    """Encrypt the remote with a new key, and return it. Other machines can't sync until they are given it."""
    with workspace.syncing():
        return encrypted_remote(workspace).replace_key()


def repair_remote(workspace: Workspace) -> bool:
    """Write the remote anew if it is damaged or went back in time. Return True if it was."""
    with workspace.syncing():
        return encrypted_remote(workspace).repair()


def switch_if_encrypted(workspace: Workspace, tip: str) -> bool:
    """Treat the remote as encrypted from now on, if the commit that was fetched from it as a plain one says so.

    Return True if it does. Hold the sync lock.
    """
    from memvault.vault.git.encrypted.log import is_log

    repository = workspace.repository
    if workspace.remote.is_encrypted or not is_log(repository, tip):
        return False
    workspace.encrypted_remote(workspace.remote.url).take_over()
    with workspace.store.writing():  # the ciphertext that was fetched has no place in the vault
        repository.close()
        repository.run("repack", "-a", "-d", "-q")
        repository.run("prune", "--expire=now")
    return True
