"""Creates a vault, or joins the one at a remote."""

from pathlib import Path

from memvault import config
from memvault.core.notes.commit import commit
from memvault.core.setup.starter_files import add_skeleton
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.vault import layout
from memvault.vault.git import maintenance
from memvault.vault.git.remote import address_of


def create_vault(workspace: Workspace, remote: str = "") -> bool:
    """Safe to repeat, and keeps whatever the folder holds. Uses no network. Says whether the vault is new."""
    root, repository = workspace.root, workspace.repository
    address = remote and address_of(remote)
    is_new = not workspace.exists
    if is_new:
        _require_suitable(workspace)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with workspace.syncing():
        if not (repository.git_dir / "HEAD").exists():
            repository.run("init", "--quiet", "--template=")
            repository.run("symbolic-ref", "HEAD", "refs/heads/main")
        with workspace.store.writing():
            add_skeleton(workspace)
        maintenance.install_pre_push_hook(repository)
        if address:
            workspace.remote.point_to(address)
    commit(workspace, "Begin the vault" if is_new else "")
    return is_new


def make_default(workspace: Workspace, force: bool) -> None:
    """Hooks find the vault through the config. Unless forced, a vault that is in use keeps its place there."""
    configured = Workspace(workspace.config.vault, str(workspace.home))
    if configured.root != workspace.root and (force or not configured.exists):
        config.save(workspace.home, "vault", [str(workspace.root)])


def _require_suitable(workspace: Workspace) -> None:
    root, repository = workspace.root, workspace.repository
    remedy = "Choose a folder of its own, such as ~/memory-vault."
    if root.exists() and not root.is_dir():
        raise MemvaultError(f"{root} is a file", remedy)
    if Path.home().resolve().is_relative_to(root) or workspace.home.resolve().is_relative_to(root):
        raise MemvaultError(f"a vault at {root} would hold your home folder or memvault's local state", remedy)
    if repository.git_dir.exists():
        files = repository.ask("ls-files", "-z").split("\0")
        if repository.git_dir.is_file() or not layout.looks_like_notes(filter(None, files)):
            raise MemvaultError(f"{root} is the repository of another project", remedy)
