"""Reads Git LFS pointers, and the files that they stand for. No network is used here."""

import re
from pathlib import Path

from memvault.errors import GitError
from memvault.files import read_if_present
from memvault.vault.git.repository import Repository

NAME = "lfs"
_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d+)\n")


class NotDownloaded(GitError):
    """This machine lacks the file that a pointer stands for."""


def is_pointer(data: bytes) -> bool:
    return _POINTER.fullmatch(data) is not None


def is_set_up(repository: Repository) -> bool:
    """Return True if the user's git config has the filter that `git lfs install` adds."""
    return any(repository.config(f"filter.{NAME}.{key}") for key in ("clean", "process"))


def is_used(repository: Repository) -> bool:
    """Return True if Git LFS is set up and holds files of this repository."""
    return is_set_up(repository) and any(_objects(repository).glob("??"))


def content_of(repository: Repository, path: str, data: bytes) -> bytes:
    """Return the file that a pointer stands for. Data that is no pointer is returned as it is."""
    if not (pointer := _POINTER.fullmatch(data)):
        return data
    name = pointer[1].decode()
    content = read_if_present(_objects(repository) / name[:2] / name[2:4] / name)
    if content is not None and len(content) == int(pointer[2]):
        return content
    if not is_set_up(repository):
        remedy = "Install Git LFS, run `git lfs install`, then run `memvault sync`. Your notes are safe here."
        raise GitError(f"{path} is kept in Git LFS, which isn't set up on this machine", remedy)
    remedy = f"Run `git -C {repository.root} lfs fetch --all`, then run the command again."
    raise NotDownloaded(f"{path} is kept in Git LFS, and hasn't been downloaded", remedy)


def pointers_on_disk(repository: Repository) -> list[str]:
    """Return the paths of the committed files that are pointers in the vault's folder too."""
    found = repository.ask("grep", "-lz", "--no-color", "^version https://git-lfs").split("\0")
    return [path for path in found if path and is_pointer(read_if_present(repository.root / path) or b"")]


def pointers_in(repository: Repository, commit: str) -> list[str]:
    """Return the paths of a commit's files that are pointers."""
    found = repository.ask("grep", "-lz", "--no-color", "^version https://git-lfs", commit).split("\0")
    tree = repository.tree(commit, *paths) if (paths := [name.partition(":")[2] for name in found if name]) else {}
    return [path for path, entry in tree.items() if is_pointer(repository.read(entry.blob))]


def addresses(repository: Repository, remote: str) -> list[str]:
    """Return the servers that Git LFS is told to use in place of the remote, by git's config or by `.lfsconfig`."""
    keys = "lfs.url", "lfs.pushurl", f"remote.{remote}.lfsurl", f"remote.{remote}.lfspushurl"
    found = [repository.config(key) for key in keys]
    if (repository.root / ".lfsconfig").exists():
        found += [repository.ask("config", "--file", ".lfsconfig", key) for key in keys]
    return list(filter(None, found))


def _objects(repository: Repository) -> Path:
    return repository.common_dir / (repository.config("lfs.storage") or NAME) / "objects"
