"""Reads which branch a worktree is on from git's own files, because a hook has no time to start git."""

import os
import re
from collections import namedtuple

_IN_REFTABLE = "refs/heads/.invalid"  # what the file HEAD names when the real one is in a reftable
_FIRST_BLOCK = 65_536  # bytes; refs are sorted, so HEAD is among a table's first
# A record: no prefix shared with the one before, the name's length and the value's type, the name, an update number.
# Type 3 is a symbolic ref, whose target follows its length.
_HEAD_RECORD = rb"(?s)\x00([\x20-\x23])HEAD[\x80-\xff]*[\x00-\x7f]([\x80-\xff]?)(.)"


class Worktree(namedtuple("Worktree", "top branch", defaults=["", ""])):  # `typing` would slow the start hook
    """Where a session works. Both are empty if that isn't known."""

    top: str  # outside git, the working folder
    branch: str  # empty outside git, and on a detached HEAD


UNKNOWN = Worktree()


def branch_at(top: str) -> str:
    """Return the branch that is checked out in a worktree, or being rebased there, or else ""."""
    try:
        folder = own_folder(top)
        ref = text_of(f"{folder}/HEAD").removeprefix("ref:").strip()
        if ref == _IN_REFTABLE:
            ref = _head_in_reftable(f"{folder}/reftable")
        if not ref.startswith("refs/"):
            rebased = (f"{folder}/{name}/head-name" for name in ("rebase-merge", "rebase-apply"))
            ref = next((text_of(file) for file in rebased if os.path.exists(file)), "")
    except (OSError, ValueError):
        return ""
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else ""


def own_folder(top: str) -> str:
    """Return a worktree's own git folder."""
    link = os.path.join(top, ".git")
    return os.path.join(top, text_of(link).partition("gitdir:")[2].strip()) if os.path.isfile(link) else link


def text_of(path: str) -> str:
    """Return the content of one of git's small files."""
    with open(path, "rb") as file:
        return file.read().decode(errors="replace").strip()


def _head_in_reftable(folder: str) -> str:
    """Return the ref that HEAD names in the newest table that has it, or "" if it is detached."""
    for name in reversed(text_of(f"{folder}/tables.list").split()):
        with open(f"{folder}/{name}", "rb") as file:
            data = file.read(_FIRST_BLOCK)
        if record := re.search(_HEAD_RECORD, data):
            length = ord(record[3]) + ((ord(record[2]) - 127) << 7 if record[2] else 0)
            return data[record.end() :][:length].decode(errors="replace") if record[1] == b"\x23" else ""
    return ""
