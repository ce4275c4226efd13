"""This machine's copy of an encrypted remote: a repository of its own, which can be deleted at any time.

Only this repository talks to the host, and it holds nothing but ciphertext. So not even a commit id of the vault's
can be sent.
"""

import os
import re
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from memvault.errors import GitError
from memvault.files import read_if_present, write_atomic
from memvault.vault.conflict_copies import blob_id
from memvault.vault.git import repair
from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.encrypted import guard, keys, log
from memvault.vault.git.encrypted.log import Bundle, Index
from memvault.vault.git.remote import NAME, Remote
from memvault.vault.git.repository import FILE_MODE, Entry, Repository, Tree
from memvault.vault.layout import FORMAT_FILE

_PEOPLE = b"committer memvault <memvault@localhost> 946684800 +0000\n"
_MESSAGE = b"Encrypted\n"
_SETTINGS = {
    "core.repositoryformatversion": "0",
    "core.logallrefupdates": "false",
    f"remote.{NAME}.fetch": f"+refs/heads/*:refs/remotes/{NAME}/*",
    # Ciphertext neither shrinks nor has deltas.
    "core.compression": "0",
    "pack.window": "0",
    # Every object stays loose, so that dropping one rewrites no other.
    "fetch.unpacklimit": "1000000",
    "fastimport.unpacklimit": "1000000",
}
_NETWORK_SETTINGS = ("core.sshcommand", "core.gitproxy", "credential.", "http.", "protocol.", "ssh.", "url.")
_HOST_FILES = ("README", "LICENSE", ".gitignore")  # what a host offers to put in a new repository
_REMEDY = (
    "Your notes are safe here. Check that `git -C {root} fetch` works with no prompt and that you may push, "
    "then try again."
)


class Mirror:
    def __init__(self, folder: Path, url: str, vault: Repository, timeout: int) -> None:
        self._folder = folder
        self._url = url
        self._vault = vault
        self._repository = Repository(folder)
        self._remote = Remote(self._repository, timeout, _REMEDY)
        self._branch = ""
        self.commit = ""  # the remote's latest, as last fetched or pushed
        self.files: Tree = {}

    def push_addresses(self) -> list[str]:
        self._set_up()
        return self._remote.push_addresses

    def fetch(self) -> None:
        self._set_up()
        self.close()  # a process that is still running may hold the objects of a copy that was deleted
        try:
            self._branch = self._remote.fetch()
        except GitError:
            if not repair.damage_in(self._repository):
                raise
            self.discard()
            self._set_up()
            self._branch = self._remote.fetch()
        branches = self._branches()
        if len(branches) > 1:
            logs = (name for name, tip in branches.items() if log.is_log(self._repository, tip))
            self._branch = next(logs, self._branch)
        self._move_to(branches.get(self._branch, ""))

    def other_branches(self) -> list[str]:
        """Return the remote's branches that hold something besides the log and a host's starter files."""
        return [name for name, tip in self._branches().items() if name != self._branch and not self._is_unused(tip)]

    def is_unused(self) -> bool:
        """Return True if the remote has never held anything but a host's starter files."""
        return not self.commit or self._is_unused("--remotes")

    def read(self, blob: str) -> bytes:
        """Return a file's content, or nothing if the remote never sent it."""
        try:
            return self._repository.read(blob)
        except ValueError:
            return b""

    def write(self, kept: list[Bundle], tip: str, pieces: Iterable[bytes], pushes: dict[str, int], key: str) -> Tree:
        """Encrypt a bundle and an index, and return the files of a log that has this bundle after the `kept` ones."""
        blobs, size = [], 0
        for piece in pieces:
            blobs.append(self._store(keys.encrypt(piece, key)))
            size += len(piece)
        index = Index([*kept, Bundle(tip, size, blobs)], pushes)
        files = index.files() | {log.INDEX_FILE: self._store(keys.encrypt(index.encode(), key))}
        files[FORMAT_FILE] = blob_id(log.NOTICE)
        return {path: Entry(FILE_MODE, blob) for path, blob in files.items()}

    def append(self, files: Tree) -> bool:
        """Push the files as the next commit. Return False if another machine pushed first."""
        commit = self._commit(files, self.commit, self.files)
        if is_pushed := self._remote.push(commit, self._branch):
            self._move_to(commit, files)
        return is_pushed

    def replace(self, files: Tree, kept: int) -> bool:
        """Push the files in place of all commits after the first `kept` bundles. Return False if the remote moved."""
        parent = self._repository.run("rev-list", "-1", self.commit, "--", log.piece_path(kept - 1, 0)) if kept else ""
        commit = self._commit(files, parent, self._repository.tree(parent))
        if is_pushed := self._remote.force_push({f"refs/heads/{self._branch}": commit}):
            self._move_to(commit, files)
        return is_pushed

    def prune(self) -> None:
        """Delete the ciphertext that the remote no longer has."""
        if self._repository.git_dir.is_dir():
            self.close()
            self._repository.run("prune", "--expire=now")

    def discard(self) -> None:
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def discard_others(self) -> None:
        """Delete the copies of the vault's earlier remotes."""
        for folder in self._folder.parent.glob("*"):
            if folder != self._folder:
                shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._repository.close()

    def _branches(self) -> dict[str, str]:
        return {ref.removeprefix("refs/heads/"): tip for ref, tip in self._remote.branches().items()}

    def _move_to(self, commit: str, files: Tree | None = None) -> None:
        self.commit, self.files = commit, self._repository.tree(commit) if files is None else files

    def _is_unused(self, revision: str) -> bool:
        objects = self._repository.run("rev-list", "--objects", revision).splitlines()
        return all(path.startswith(_HOST_FILES) for line in objects if (path := line.partition(" ")[2]))

    def _store(self, data: bytes) -> str:
        return self._repository.pipe("hash-object", "-w", "--stdin", data=data).decode().strip()

    def _commit(self, files: Tree, parent: str, before: Tree) -> str:
        with building_commits(self._repository) as builder:
            for path in before.keys() - files.keys():
                builder.delete(path)
            for path, entry in files.items():
                if path == FORMAT_FILE:
                    builder.put(path, log.NOTICE)
                elif before.get(path) != entry:
                    builder.link(path, entry)
            builder.add_commit(_PEOPLE, _MESSAGE, [parent])
            return builder.finish()[0]

    def _set_up(self) -> None:
        """Make the repository, or bring its config up to date. Several processes may do so at once."""
        git_dir = self._folder / ".git"
        for name in ("objects", "refs"):
            (git_dir / name).mkdir(parents=True, exist_ok=True)
        settings = [*_SETTINGS.items(), (f"remote.{NAME}.url", self._url), *self._vault_settings()]
        config = os.fsencode("".join(_config_entry(key, value) for key, value in settings))
        for name, data in (("config", config), ("HEAD", b"ref: refs/heads/main\n")):
            if read_if_present(git_dir / name) != data:
                write_atomic(git_dir / name, data)

    def _vault_settings(self) -> list[tuple[str, str]]:
        """Return the network settings that git has only in the vault, such as an ssh key that `includeIf` picks."""
        return [
            (key, value)
            for key, values in self._vault.all_config().items()
            if key.startswith(_NETWORK_SETTINGS) and guard.NOWHERE not in key
            for value in values
            if value not in self._outside.all_config().get(key, [])
        ]

    @cached_property
    def _outside(self) -> Repository:
        """Return a handle that runs git outside any repository, to read the user's global settings."""
        return Repository(self._folder.parent)


def _config_entry(key: str, value: str) -> str:
    """Return one setting as the lines of a git config file."""

    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", "\\n") + '"'

    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    return f"[{section}{' ' + quoted(subsection) if subsection else ''}]\n\t{name} = {quoted(value)}\n"
