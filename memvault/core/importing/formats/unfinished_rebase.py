"""Reads the files that a stopped rebase has taken out of another tool's work tree."""

import os
import re
import subprocess
from pathlib import Path

from memvault.files import decode, read_if_present

_REBASE_STATE = ("rebase-merge/orig-head", "rebase-apply/orig-head", "rebase-merge/autostash", "rebase-apply/autostash")


def waiting_files(root: Path, *paths: str) -> dict[str, list[str]]:
    """Return, by path, the texts in the commits that an unfinished rebase has yet to replay.

    The work tree lacks these, but git still has them. The repository is only read.
    """
    found: dict[str, list[str]] = {}
    for name in _REBASE_STATE:
        commit = decode(read_if_present(root / ".git" / name) or b"").strip()
        if not re.fullmatch(r"[0-9a-f]{40,64}", commit):
            continue
        current = set(_git(root, "ls-tree", "-rz", "HEAD", "--", *paths).split(b"\0"))
        for entry in _git(root, "ls-tree", "-rz", commit, "--", *paths).split(b"\0"):
            if entry.startswith(b"100") and entry not in current:
                about, _, path = entry.partition(b"\t")
                text = decode(_git(root, "cat-file", "blob", about.split()[2].decode()))
                found.setdefault(os.fsdecode(path), []).append(text)
    return found


def _git(root: Path, *arguments: str) -> bytes:
    # The repository's own settings must not make git fetch, or run anything.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    command = ["git", f"--git-dir={root / '.git'}", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(command, capture_output=True, env=environment, cwd="/", timeout=120, check=True).stdout
