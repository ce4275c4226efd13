"""Creates a vault, or joins the one at a remote."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from memvault import config
from memvault.core.capture import consent
from memvault.core.notes.commit import commit
from memvault.core.sync.encryption import encrypted_remote
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError, UsageError
from memvault.system.named_vaults import DEFAULT
from memvault.vault import layout
from memvault.vault.git import local_setup
from memvault.vault.git.encrypted import guard
from memvault.vault.git.filters import NotesFiltered
from memvault.vault.git.remote import address_of


def create_vault(workspace: Workspace, remote: str = "", *, encrypt: bool = False) -> bool:
    """Create or complete a vault, and return True if it is new.

    It is safe to repeat, and keeps whatever the folder holds. It uses the network only for an encrypted remote, which
    it tries before anything is changed. A vault that has an encrypted remote never gets a plain one.
    """
    consent.begin(workspace.home)
    root, repository = workspace.root, workspace.repository
    address = remote and address_of(remote)
    if encrypt and not address:
        raise UsageError("--encrypt needs a remote", "Make an empty git repository, and add --remote URL.")
    if os.path.lexists(root / ".git"):
        workspace.require_repository()
    is_new = not workspace.exists
    if is_new:
        require_suitable(workspace)
    made = [] if root.exists() else [root]
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with workspace.syncing():
        made += [] if repository.git_dir.exists() else [repository.git_dir]
        if not (repository.git_dir / "HEAD").exists():
            repository.run("init", "--quiet", "--template=")
            repository.run("symbolic-ref", "HEAD", "refs/heads/main")
        if address and (encrypt or workspace.remote.is_encrypted):
            _connect_encrypted(workspace, address, made)
        with workspace.store.writing():
            _add_starter_files(workspace)
        local_setup.install(repository, workspace.home)
        if address and not workspace.remote.is_encrypted:
            guard.remove(repository)
            workspace.remote.point_to(address)
    with suppress(NotesFiltered):  # such a vault still takes notes, and every sync names the trouble
        commit(workspace, "Begin the vault" if is_new else "")
    return is_new


def make_default(workspace: Workspace, force: bool) -> None:
    """Name this vault in the config, where hooks look. Another existing vault is replaced only if forced."""
    configured = Workspace(workspace.config.vault, str(workspace.home))
    if workspace.name == DEFAULT and configured.root != workspace.root and (force or not configured.exists):
        config.save(workspace.home, "vault", [str(workspace.root)])


def _connect_encrypted(workspace: Workspace, address: str, made: list[Path]) -> None:
    """Give the vault an encrypted remote, with the key that it has already. On failure, remove the `made` folders."""
    earlier = encrypted_remote(workspace).keyring.stored() if workspace.remote.is_encrypted else []
    try:
        workspace.encrypted_remote(address).connect(*earlier[:1])
    except BaseException:
        if workspace.repository.git_dir in made:
            shutil.rmtree(workspace.repository.git_dir)
        if workspace.root in made:
            with suppress(OSError):
                workspace.root.rmdir()
        raise


def require_suitable(workspace: Workspace) -> None:
    """Raise unless the folder can become a vault without taking in unrelated files."""
    root, repository = workspace.root, workspace.repository
    remedy = "Choose a folder of its own, such as ~/memory-vault."
    if root.exists() and not root.is_dir():
        raise MemvaultError(f"{root} is a file", remedy)
    if Path.home().resolve().is_relative_to(root) or workspace.home.resolve().is_relative_to(root):
        raise MemvaultError(f"a vault at {root} would hold your home folder or memvault's local state", remedy)
    if repository.git_dir.exists():
        files = repository.ask("ls-files", "-z").split("\0")
        if repository.git_dir != repository.common_dir:  # a linked worktree shares the main one's remote
            files += repository.tree(repository.resolve("main-worktree/HEAD"))
        if not layout.looks_like_notes(filter(None, files)):
            raise MemvaultError(f"{root} is the repository of another project", remedy)


def _add_starter_files(workspace: Workspace) -> None:
    """Write the starter files that the vault has never had. Call it under the write lock.

    A file that the user changed or deleted stays that way.
    """
    store = workspace.store
    is_new = store.read(layout.FORMAT_FILE) is None
    for path, data in layout.skeleton().items():
        try:
            old = store.read(path)
        except UsageError:
            continue  # a symlink of the user's has that name
        if old is None and (is_new or not workspace.repository.ask("rev-list", "--max-count=1", "HEAD", "--", path)):
            store.replace(path, None, data)
        elif old is not None and is_new and path.startswith(".git") and data not in old:
            store.replace(path, old, old.rstrip(b"\n") + b"\n" + data)
