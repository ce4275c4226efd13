"""Chooses what to say of an error that earlier sessions got past. The failure hook imports this, so it is light."""

import time

from memvault.index.evidence.errors import Error
from memvault.index.evidence.remedy import fitted
from memvault.index.evidence.steps import Step, is_flag

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    from memvault.index.catalog.evidence_rows import Met
    from memvault.index.evidence.remedy import Recovery

    class Clearance(TypedDict):
        """Which recoveries may be told. The hook has no time to ask the policy, so that is done beforehand."""

        is_on: bool
        hidden: list[int]  # files
        dismissed: list[str]
        aliases: dict[str, str]
        checkouts: dict[str, str]  # the project of each top folder that has been seen


_LONGEST = 400


def key_of(recovery: "Recovery") -> str:
    """Return the key that groups recoveries into one pitfall: the failed program and its error."""
    return f"{Step(recovery['failed']).program} {recovery['key']}"


def lesson_id(kind: str, project: str, key: str) -> str:
    from memvault.text import digest  # hashlib is slow to load, and most vaults have no dismissal

    return digest("lesson", kind, project, key)


def known_fix(
    met: "list[Met]", steps: list[Step], error: Error, clearance: "Clearance", is_ours: "Callable[[str], bool]"
) -> "tuple[str, Met] | None":
    """Return the hint for a failed call and the recovery that it names, or None if none fits.

    `met` has the recoveries from the same error, newest first. `is_ours` tells whether a name is the session's project.
    """
    hidden, by_remedy = set(clearance["hidden"]), dict[str, list["Met"]]()
    for each in met if clearance["is_on"] else ():
        is_allowed = each["file"] not in hidden and not _is_dismissed(each, clearance)
        if is_allowed and (remedy := fitted(each["recovery"], steps, error)) and len(remedy) <= _LONGEST:
            by_remedy.setdefault(remedy, []).append(each)
    if not all(_holds_anywhere(each["recovery"], error) for some in by_remedy.values() for each in some):
        ours = {remedy: [each for each in some if is_ours(each["project"])] for remedy, some in by_remedy.items()}
        anywhere = {text: some for text, some in by_remedy.items() if _holds_anywhere(some[0]["recovery"], error)}
        by_remedy = {remedy: some for remedy, some in ours.items() if some} or anywhere
    if not by_remedy:
        return None
    remedy, some = max(by_remedy.items(), key=lambda item: len({each["id"] for each in item[1]}))
    latest, others = some[0], len({each["id"] for each in some}) - 1
    day = time.strftime("%Y-%m-%d", time.localtime(latest["recovery"]["at"]))
    also = f" and {others} more" if others else ""
    where = f"session {latest['id']} (turn {latest['recovery']['turn']}, {day}){also}"
    return f"memvault: this error was met before, in {where}. What worked then, fitted to this call: {remedy}.", latest


def _holds_anywhere(recovery: "Recovery", error: Error) -> bool:
    """Return True if the fault is in how an installed program was called, so that the project doesn't matter."""
    removed = [word for start, end, _ in recovery["edits"] for word in recovery["failed"][start:end]]
    if not recovery["is_misuse"] or "/" in recovery["failed"][0] or "run" in recovery["failed"][1:2]:
        return False
    return bool(removed) and (recovery["is_local"] or any(is_flag(word) and error.names(word) for word in removed))


def _is_dismissed(met: "Met", clearance: "Clearance") -> bool:
    if not clearance["dismissed"]:
        return False
    names = [met["project"], *(old for old, new in clearance["aliases"].items() if new == met["project"])]
    return any(lesson_id("pitfall", name, key_of(met["recovery"])) in clearance["dismissed"] for name in names)
