"""The open resources of one vault on this machine. Each opens on first use."""

import contextlib
import functools
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar

from memvault import config, health
from memvault.core.vaults import Vaults, locate
from memvault.errors import DamagedIndex, MemvaultError
from memvault.index.catalog.database import Catalog
from memvault.redact import Redactor
from memvault.system import named_vaults
from memvault.system.locks import locked
from memvault.system.machine import host_name
from memvault.system.paths import private_folder, state_home
from memvault.text import digest
from memvault.vault import layout
from memvault.vault.git.repository import Repository
from memvault.vault.purge.purge_records import PurgedText
from memvault.vault.sources import Sources

if TYPE_CHECKING:
    from memvault.index.indexes import Indexes
    from memvault.vault.git.encrypted.remote import EncryptedRemote
    from memvault.vault.git.remote import Remote
    from memvault.vault.store import Store

P = ParamSpec("P")
T = TypeVar("T")

_ATTEMPTS = 3

# Called with the amount done and the amount in all.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    pass


class Workspace:
    """One vault's settings and resources. `vault`, a name or a folder, and `home` default to the environment."""

    def __init__(self, vault: str | None = None, home: str | None = None) -> None:
        self.home = Path(home or state_home())
        self.config = config.load(self.home)
        self.root, self.default_root = locate(self.home, self.config.vault, vault)
        self.name = named_vaults.name_of(str(self.home), str(self.root))
        self.redactor = self._new_redactor()
        self.repository = Repository(self.root)
        self._others: dict[str, Workspace] = {}
        self._encrypted: dict[str, EncryptedRemote] = {}

    @classmethod
    def open(cls, vault: str | None = None, home: str | None = None) -> Self:
        """Return a workspace, raising an error if its vault doesn't exist."""
        workspace = cls(vault, home)
        workspace.require_vault()
        return workspace

    def require_vault(self) -> None:
        if not self.exists:
            remedy = (
                "Run `memvault install` to set up (or `memvault init` for only a vault), or name yours with --vault."
            )
            if self.name != named_vaults.DEFAULT:
                remedy = f"Bring that folder back, or run `memvault vaults add {self.name} --remote URL`."
            raise MemvaultError(f"there is no vault at {self.root}", remedy)

    def require_repository(self) -> None:
        link, folder = self.root / ".git", self.repository.git_dir
        if folder.is_dir():
            return
        if os.path.lexists(link):
            remedy = f"Bring that folder back, or delete {link} and run `memvault init`; it keeps your notes."
            raise MemvaultError(f"{link} leads to {folder}, which is missing or isn't a git folder", remedy)
        raise MemvaultError(f"{self.root} is not a git repository", "Run `memvault init`; it keeps your notes.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.repository.close()
        for other in self._others.values():
            other.close()
        for remote in self._encrypted.values():
            remote.close()
        for name in ("indexes", "catalog"):
            if name in self.__dict__:
                self.__dict__.pop(name).close()

    def reload(self) -> None:
        """Take up the settings as they are now. The vault stays the same."""
        self.close()
        self.config = config.load(self.home)
        self.redactor = self._new_redactor()
        self.__dict__.pop("store", None)  # it has the old redactor

    def _new_redactor(self) -> Redactor:
        own_rules = self.config.redact_patterns, self.config.redact_allow, self.config.redact_emails
        purged_in = dict.fromkeys((self.root, self.default_root))  # a project may have begun in the default vault
        return Redactor(*own_rules, rules=list(map(PurgedText, purged_in)))

    def record_health(self, step: str, error: str = "", is_minor: bool = False) -> None:
        """Record how a step went in this vault, as `health.record` does, but with no secret in the error."""
        health.record(str(self.home), str(self.root), step, self.redactor.redact(error) if error else "", is_minor)

    def health_of(self, step: str) -> dict[str, str]:
        return health.read(str(self.home), step, str(self.root))

    def vaults(self) -> Vaults:
        """Return this machine's vaults and the routes, as they are now."""
        return Vaults(self.home, self.default_root)

    def other(self, name: str) -> "Workspace":
        """Return the workspace of any of this machine's vaults. It stays open for as long as this one does."""
        if name == self.name:
            return self
        if name not in self._others:
            self._others[name] = Workspace(str(self.vaults().folder_of(name)), str(self.home))
        return self._others[name]

    def all(self) -> list["Workspace"]:
        """Return the workspace of each vault that was added on this machine, the default one first."""
        return [self.other(name) for name in self.vaults().folders]

    def syncing(self) -> contextlib.AbstractContextManager[None]:
        """Hold the lock that lets one process at a time talk to a remote. Take it before the write lock."""
        return locked(self.state / "sync.lock", "syncing")

    @property
    def exists(self) -> bool:
        return (self.root / layout.FORMAT_FILE).is_file() or self.repository.scratch.is_dir()

    @property
    def state_folder(self) -> Path:
        """Return where `state` is, without making the folder."""
        return self.home / "vaults" / digest(self.root)

    @cached_property
    def state(self) -> Path:
        """Return the folder for this vault's local state, which is never synced."""
        return Path(private_folder(str(self.home), *self.state_folder.relative_to(self.home).parts))

    @cached_property
    def shared_state(self) -> Path:
        """Return the folder for what all vaults must agree on: what is known of folders and of sessions."""
        return Path(private_folder(str(self.home), "vaults", digest(self.default_root)))

    @property
    def remote(self) -> "Remote":
        """Return the vault's remote as it is now: another process may have moved the vault to an encrypted one."""
        from memvault.vault.git.remote import ENCRYPTED_URL

        url = self.repository.setting(ENCRYPTED_URL)
        return self.encrypted_remote(url) if url else self._plain_remote

    def encrypted_remote(self, url: str) -> "EncryptedRemote":
        """Return the encrypted remote at an address, which need not be the vault's yet."""
        from memvault.vault.git.encrypted.remote import EncryptedRemote

        if url not in self._encrypted:
            self._encrypted[url] = EncryptedRemote(
                self.repository, self.config.sync_timeout, url, self.home, self.state, lambda: self.machine_id
            )
        return self._encrypted[url]

    @cached_property
    def _plain_remote(self) -> "Remote":
        from memvault.vault.git.remote import Remote

        return Remote(self.repository, self.config.sync_timeout)

    @cached_property
    def store(self) -> "Store":
        from memvault.vault.store import Store

        self.require_repository()
        return Store(self.repository, self.state / "write.lock", self.redactor)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.state)

    @property
    def catalog_settings(self) -> str:
        return digest(self.config.redact_patterns, self.config.redact_allow, self.config.redact_emails)

    @cached_property
    def catalog(self) -> Catalog:
        file = self.state / "index" / "catalog.sqlite"
        return Catalog(file, self.root, self.redactor, self.catalog_settings, self.sources)

    @cached_property
    def indexes(self) -> "Indexes":
        from memvault.index.indexes import Indexes  # lazy: capture and sync need no numpy or Whoosh

        return Indexes(self.state, self.catalog, self.config)

    @cached_property
    def machine_id(self) -> str:
        from memvault.system.machine_id import machine_id

        return machine_id(self.home)

    @property
    def machine_name(self) -> str:
        return self.config.machine or host_name()


def discard_indexes(workspace: Workspace) -> None:
    """Close the workspace and delete its indexes. The next use rebuilds them."""
    import shutil

    workspace.close()
    try:
        os.rename(workspace.state / "index", workspace.state / f"discarded-{os.urandom(16).hex()}")
    except FileNotFoundError:
        return
    for folder in workspace.state.glob("discarded-*"):
        shutil.rmtree(folder, ignore_errors=True)


def retry_on_damaged_index(feature: Callable[Concatenate[Workspace, P], T]) -> Callable[Concatenate[Workspace, P], T]:
    """Decorate a feature to run again on a damaged index: first after reopening, then after rebuilding."""

    @functools.wraps(feature)
    def retrying(workspace: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        for attempt in range(_ATTEMPTS):
            try:
                return feature(workspace, *args, **kwargs)
            except DamagedIndex:
                # First only reopen: another process may have replaced the files already.
                if attempt:
                    discard_indexes(workspace)
                workspace.close()
        return feature(workspace, *args, **kwargs)

    return retrying


@retry_on_damaged_index
def refreshed(workspace: Workspace) -> Workspace:
    """Refresh a workspace's catalog, rebuilding it if it is damaged, and return the workspace.

    Use it for a second vault: `retry_on_damaged_index` on a feature mends only the vault that the feature was given.
    """
    workspace.catalog.refresh()
    return workspace
