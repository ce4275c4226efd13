"""Joins the projects that claude-memory split by naming each after the folder that a session began in."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from memvault.core.importing.records import Found, OldSession, ProjectHint

_HOME_FOLDER = re.compile(r"(?:[A-Za-z]:)?/(?:root|(?:home|Users)/[^/]+)")


def folder_of(project: str, paths: Iterable[str]) -> str:
    """Return the folder named `project` that holds the most of these paths, or ""."""
    marker = f"/{project}/"
    folders = Counter(path.partition(marker)[0] + marker[:-1] for path in paths if project and marker in f"{path}/")
    return next((folder for folder, _ in folders.most_common(1) if not folder.endswith(f"{marker[:-1] * 2}")), "")


def join_split_projects(found: Found) -> None:
    """Move what was found in a subfolder or a worktree to the project of its repository."""
    repositories = {
        session.hint.folder: session.hint.name
        for session in found.sessions
        if session.branch not in ("", "HEAD")
        and session.hint.folder
        and not _HOME_FOLDER.fullmatch(session.hint.folder)
    }
    hints: dict[str, Counter[ProjectHint]] = {}
    for session in found.sessions:
        if session.hint.folder:
            hint = replace(session.hint, name=_owner(session, repositories))
            hints.setdefault(session.hint.name, Counter())[hint] += 1
            session.hint = hint
    usual = {name: counted.most_common(1)[0][0] for name, counted in hints.items()}
    for session in found.sessions:
        if not session.hint.folder:
            session.hint = usual.get(session.hint.name, session.hint)
    for foreign in found.notes:
        foreign.hint = usual.get(foreign.hint.name, foreign.hint)
    for claim in found.claims:
        claim.attributions = [replace(seen, hint=usual.get(seen.hint.name, seen.hint)) for seen in claim.attributions]
    for name, counted in sorted(hints.items()):
        for owner in sorted({hint.name for hint in counted} - {name}):
            found.notices.append(f"{name} is a subfolder or a worktree of {owner}.")


def _owner(session: OldSession, repositories: dict[str, str]) -> str:
    """Return the name of the project that a session belongs to.

    A subfolder belongs to the repository around it. A folder named `<repository>-<branch>` beside a repository is a
    worktree of it.
    """
    folder = PurePosixPath(session.hint.folder)
    if session.branch:
        for parent in reversed(folder.parents):
            if str(parent) in repositories:
                return repositories[str(parent)]
    for branch in (session.branch.replace("/", "-"), session.branch.rpartition("/")[2]):
        neighbour = re.sub(rf"[-_.]{re.escape(branch)}$", "", str(folder))
        if branch and neighbour != str(folder) and neighbour in repositories:
            return repositories[neighbour]
    return session.hint.name
