"""Reads the history of a file or folder from a project's own repository."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memvault.vault.git.repository import Repository

_MOST_COMMITS = 5000


class Commit(NamedTuple):
    hash: str
    authored: datetime
    subject: str


@dataclass(frozen=True)
class FileHistory:
    path: str  # within the repository
    earlier_paths: frozenset[str]
    commits: list[Commit]

    def covers(self, file: str) -> bool:
        """Return True if `file` is this file, under any of its names, or lies in this folder."""
        if self.path == ".":
            return not os.path.isabs(file)
        return f"{file}/".startswith(f"{self.path}/") or file in self.earlier_paths


def history_of(top: Path, place: Path) -> FileHistory:
    """Return the commits, on any branch, that changed `place` in the repository at `top`."""
    path = place.relative_to(top).as_posix()
    detail = [] if place.is_dir() else ["--follow", "--name-only"]
    options = ["--all", "--no-show-signature", f"--max-count={_MOST_COMMITS}", "-z", "--format=%x01%H %at %s"]
    commits, names = [], set()
    for entry in Repository(top).ask("log", *options, *detail, "--", path).split("\x01")[1:]:
        about, *files = entry.split("\0")
        commit, seconds, subject = [*about.split(" ", 2), "", ""][:3]
        if seconds.isdecimal():
            commits.append(Commit(commit, datetime.fromtimestamp(int(seconds), UTC), subject))
            names |= {file.strip("\n") for file in files} - {""}
    return FileHistory(path, frozenset(names), commits)
