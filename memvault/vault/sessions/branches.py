"""Finds the git branches that a session worked on."""

from collections.abc import Iterable

from memvault.patterns import lazy

# What git prints for a commit and for a new branch, in a call's output.
_SHOWN = lazy(r"\n> (?:\[(\S+) [0-9a-f]{7,40}\] |Switched to a new branch '(\S+)'\r?\n)")


def worked_on(stated: str, body: str) -> tuple[str, ...]:
    """Return the branches that a session made or committed to, then the one that its host states.

    A host states one branch, and some only the one at the start. `body` is the note's, still escaped.
    """
    return named([*(committed or made for committed, made in _SHOWN.findall(body)), stated])


def named(branches: Iterable[str]) -> tuple[str, ...]:
    """Return each branch once. Hosts call a detached HEAD `HEAD`, which is no branch."""
    return tuple(branch for branch in dict.fromkeys(branches) if branch not in ("", "HEAD"))
