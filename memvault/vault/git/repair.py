"""Mends what a power cut leaves in a git folder: empty objects, and refs that lead nowhere. No note is touched."""

import re
from pathlib import Path

from memvault.errors import GitError
from memvault.files import read_if_present, write_atomic
from memvault.vault.git.repository import Repository

_HEAD = re.compile(rb"ref: refs/\S+\s*|[0-9a-f]{40}\s*")


def mend(repository: Repository) -> None:
    """Put the branch on its latest whole commit, and drop what is damaged. Hold the sync and write locks.

    The files stay as they are, so the next commit takes in again whatever the lost commits held.
    """
    common = repository.common_dir
    if not _HEAD.fullmatch(read_if_present(repository.git_dir / "HEAD") or b""):
        branches = [file.name for file in (common / "refs/heads").glob("*") if file.is_file()]
        branch = branches[0] if len(branches) == 1 else "main"
        write_atomic(repository.git_dir / "HEAD", f"ref: refs/heads/{branch}\n".encode())
    for file in _empty_objects(repository):
        file.unlink()
    repository.close()
    name = (repository.git_dir / "HEAD").read_text().removeprefix("ref:").strip()
    if name.startswith("refs/") and not _is_whole(repository, name):
        logged = re.findall(rb"^\w{40} (\w{40}) ", read_if_present(common / "logs" / name) or b"", re.MULTILINE)
        commit = next((each for each in reversed(logged) if _is_whole(repository, each.decode())), None)
        if commit is None:
            raise GitError("the vault has no whole commit left", start_again(repository))
        write_atomic(common / name, commit + b"\n")
    for file in common.glob("refs/remotes/**/*"):
        if file.is_file() and not _is_whole(repository, file.relative_to(common).as_posix()):
            file.unlink()  # the next fetch brings it back
    repository.rebuild_index()
    repository.run("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", "--all")
    if damage := damage_in(repository):
        raise GitError(damage, start_again(repository))


def damage_in(repository: Repository) -> str:
    """Return what git finds wrong with the repository, or empty if it is whole."""
    if empty := _empty_objects(repository):
        return f"the repository is damaged: the object file {empty[0]} is empty"
    try:
        repository.status()
        repository.run("fsck", "--connectivity-only", "--no-dangling", "--no-progress")
    except GitError as error:
        return f"the repository is damaged: {error.cause}"
    return ""


def start_again(repository: Repository) -> str:
    """Return the remedy for a repository that can't be mended."""
    return f"Move {repository.root / '.git'} aside and run `memvault init`, with your --remote. The notes are kept."


def _empty_objects(repository: Repository) -> list[Path]:
    files = repository.common_dir.glob("objects/??/" + "[0-9a-f]" * 38)
    return [file for file in files if file.is_file() and not file.stat().st_size]


def _is_whole(repository: Repository, name: str) -> bool:
    try:
        repository.run("rev-list", "--objects", "--quiet", name, "--")
    except GitError:
        return False
    return True
