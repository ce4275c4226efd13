"""Guesses the repository of a worktree that is gone, from where tools and people usually put worktrees."""

import re

_HOME = re.compile(r"(?i)(?:[a-z]:)?/(?:root|(?:home|users)/[^/]+)|/tmp|/private/tmp|")
_USUAL_PARENTS = ("code", "src", "dev", "git", "repos", "projects", "work", "workspace", "documents", "github")
_BESIDE = re.compile(r"(?i)([^.].*?)(?:\.|-|_|__)(?:worktrees|wt)")  # shop.worktrees/fix
_CONTAINER = re.compile(r"(?i)\.?(?:[a-z]+-)?worktrees|\.worktree|\.trees|\.wt|\.conductor")


def repository_names(folder: str) -> list[str]:
    """Return the names that the main checkout of a worktree's repository may have, the likeliest first.

    The list is empty if the path doesn't look like a worktree's.
    """
    names = folder.replace("\\", "/").rstrip("/").split("/")
    for index, name in enumerate(names[:-1]):
        above, below = names[:index], names[index + 1 :]
        if (beside := _BESIDE.fullmatch(name)) and beside[1].lower() != "git":
            return [beside[1]]
        if not _CONTAINER.fullmatch(name) and names[index - 1 : index + 1] != ["conductor", "workspaces"]:
            continue
        tool = above.pop() if above and (above[-1].startswith(".") or above[-1] == "conductor") else ""
        if tool == ".codex":  # ~/.codex/worktrees/ID/shop
            return below[1:2]
        if _HOME.fullmatch("/".join(above)) or above[-1].lower() in _USUAL_PARENTS:  # ~/worktrees/shop/fix
            return below[:1]
        return [above[-1], below[0]]  # shop/.worktrees/fix, or else clients/worktrees/shop/fix
    return []
