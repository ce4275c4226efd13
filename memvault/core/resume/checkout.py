"""Finds this machine's checkout of a session's project, and says how it differs from the session's."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from memvault.core.projects.folders import Folders
from memvault.core.workspace import Workspace
from memvault.model import Note
from memvault.text import count, one_line
from memvault.vault.git.checkout import checkout_at, folder_name
from memvault.vault.git.repository import Repository
from memvault.vault.git.worktree import branch_at

_LISTED = 10
_COMMIT = 50  # characters


def find(workspace: Workspace, session: Note, old_top: str, branch: str, is_local: bool) -> str:
    """Return the top folder of the checkout to continue in, or "" if this machine knows none.

    The working folder's comes first, then the session's own if it ran here, then one that is on the session's branch.
    """
    aliases = workspace.catalog.project_aliases()

    def top_of(folder: str) -> str:
        if not os.path.isabs(folder) or not os.path.isdir(folder):
            return ""
        checkout = checkout_at(folder)
        project, top = (checkout.project, checkout.top) if checkout else (folder_name(folder), folder)
        return top if aliases.get(project, project) == session.project else ""

    if top := top_of(os.getcwd()) or top_of(old_top if is_local else ""):
        return top
    if os.environ.get("MEMVAULT_PROJECT") == session.project:
        return here.top if (here := checkout_at(os.getcwd())) else os.getcwd()
    known = sorted(Folders(workspace).remembered.values(), key=lambda each: (each.top != each.main, each.top))
    name = folder_name(old_top) or session.project.rpartition("/")[2]
    nearby = [os.path.join(above, name) for above in (os.getcwd(), os.path.dirname(os.getcwd()), Path.home())]
    tops = list(filter(None, map(top_of, [*(each.top for each in known), *nearby, old_top])))
    if not tops and is_local and os.path.isdir(old_top):  # it was filed under a name of the user's choice
        return old_top
    return next((top for top in tops if branch and branch_at(top) == branch), tops[0] if tops else "")


def is_repository(top: str) -> bool:
    return bool(top) and os.path.exists(os.path.join(top, ".git"))


def differences(top: str, branch: str, commits: Sequence[str]) -> list[str]:
    """Return a sentence for another branch, and for the session's commits that a checkout lacks."""
    if not is_repository(top):
        return []
    lines = []
    if branch not in ("", "HEAD", here := branch_at(top)):
        lines.append(f"The session was on the branch {branch}, and this checkout is on {here or 'a detached HEAD'}.")
    repository = Repository(Path(top))
    absent, elsewhere = [], []
    try:
        # A rebase or a cherry-pick changes a commit's hash, and keeps its subject.
        subjects = set(repository.ask("log", "--max-count=2000", "--format=%s").split("\n"))
        for commit in dict.fromkeys(commits):
            short, _, subject = commit.partition(" ")
            if not re.fullmatch(r"[0-9a-f]{7,40}", short):
                continue
            if not (whole := repository.ask("rev-parse", "--verify", "--quiet", f"{short}^{{commit}}")):
                absent += [one_line(commit, _COMMIT)] * (not subject or subject not in subjects)
            elif repository.ask("merge-base", "HEAD", whole) != whole and subject not in subjects:
                elsewhere.append(one_line(commit, _COMMIT))
    finally:
        repository.close()
    if absent:
        lines.append(f"This checkout lacks {count(len(absent), 'commit')} of the session: {listed(absent)}.")
    if elsewhere:
        lines.append(f"This branch lacks {count(len(elsewhere), 'commit')} that git has here: {listed(elsewhere)}.")
    return lines


def listed(items: Sequence[str]) -> str:
    more = f", and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + more
