"""Finds a work tree's git folders. `.git` may be the folder itself, a symlink to it, or a file that names it."""

import os
from pathlib import Path
from typing import NamedTuple

from memvault.files import read_if_present


class GitFolders(NamedTuple):
    own: Path  # holds HEAD and the index
    common: Path  # holds objects, refs, config and hooks; the same folder, except for a linked worktree
    inner: str  # the path of `common` in the work tree, if it lies there under another name than `.git`


def git_folders(root: Path) -> GitFolders:
    """Return the git folders of the work tree at `root`. They need not exist."""
    own = root / ".git"
    if own.is_file():
        own = _named_in(own, root) or own
    own = Path(os.path.realpath(own))
    common = _named_in(own / "commondir", own) or own
    is_inner = common.is_relative_to(root) and common not in (root, root / ".git")
    return GitFolders(own, common, common.relative_to(root).as_posix() if is_inner else "")


def _named_in(file: Path, start: Path) -> Path | None:
    """Return the folder that a file names, which may be relative to `start`."""
    name = os.fsdecode(read_if_present(file) or b"").removeprefix("gitdir: ").rstrip("\r\n")
    return Path(os.path.realpath(start / name)) if name and "\0" not in name else None
