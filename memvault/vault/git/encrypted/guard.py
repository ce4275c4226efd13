"""Keeps other programs from pushing the vault's plain text to its encrypted remote.

Hooks aren't enough: an older memvault switches them off, and Obsidian's plugin has none on a phone. So no git remote of
the vault has the real address, and git is told to go nowhere when it is given that address.
"""

from memvault.vault.git.remote import ENCRYPTED_URL, NAME
from memvault.vault.git.repository import Repository

# Git quotes this in its error.
NOWHERE = "/dev/null/this vault has an encrypted remote, so sync it with an up-to-date memvault"


def install(repository: Repository, url: str) -> None:
    """Make `url` the vault's encrypted remote, and keep plain git from reaching it. Hold the sync lock."""
    for key, value in _settings(url).items():
        if repository.setting(key) != value:
            repository.configure(key, value)
    if repository.setting(f"remote.{NAME}.pushurl"):
        with repository.changing("remote"):
            repository.run("config", "--local", "--unset-all", f"remote.{NAME}.pushurl")


def remove(repository: Repository) -> None:
    """Let plain git reach an address again that is no longer the vault's encrypted remote. Hold the sync lock."""
    if repository.setting(f"url.{NOWHERE}.insteadOf"):
        with repository.changing("remote"):
            repository.run("config", "--local", "--remove-section", f"url.{NOWHERE}")


def _settings(url: str) -> dict[str, str]:
    return {
        ENCRYPTED_URL: url,  # first: after a kill, this makes the next sync set the others
        f"remote.{NAME}.url": NOWHERE,
        f"remote.{NAME}.fetch": f"+refs/heads/*:refs/remotes/{NAME}/*",
        f"url.{NOWHERE}.insteadOf": url,
        f"url.{NOWHERE}.pushInsteadOf": url,
    }
