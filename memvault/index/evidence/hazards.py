"""Tells which remedies could do harm. What a user allowed once, for one branch or file, is no advice for the next."""

import re
from itertools import pairwise

from memvault.index.evidence.steps import Step, is_flag
from memvault.text import word_set

_DISCARDING = word_set("reset drop dropdb destroy prune purge wipe truncate flushall pkill killall")
_DELETING = word_set("rm rmdir unlink delete del remove uninstall down")
# Forcing one of these loses nothing.
_ADDING = word_set("add install i ci build rebuild generate fetch ln")
_OVERRIDE = re.compile(
    r"--(?:force|hard|no-verify|insecure|accept-data-loss|dangerously|overwrite)[\w=-]*|-D|\S*bypass\S*"
)
_SHORT_FORCE = re.compile(r"-[rRdxu]*f[rRdxu]*")


def names_in(words: list[str]) -> set[str]:
    """Return the parts of a command's program and subcommands, such as `db` and `reset` in `make db-reset`."""
    return {part for word in words for part in re.split(r"[-_:.]", word.rpartition("/")[2])}


def destroys(words: list[str]) -> bool:
    """Return True if a command's words say that it deletes or discards something."""
    return not (_DISCARDING | _DELETING).isdisjoint(names_in(words))


def is_reckless(step: Step, added: list[str]) -> bool:
    """Return True if the words that a remedy adds to a step can lose work, or get round a check that said no."""
    names = names_in(step.head)
    if not _DISCARDING.isdisjoint(names_in([word for word in step.head if word in added])):
        return True
    if ("checkout" in added and not {"--", "."}.isdisjoint(added)) or ("restore" in added and step.operands):
        return True  # it puts files back as they were
    if _DELETING.intersection(step.head[1:], added) and any(map(is_flag, added)):
        return True  # a flag makes it delete more, such as a service's data
    is_of_named_files = step.program in _DELETING and step.program in added  # see `is_for_one_case`
    return _forces(added) and not is_of_named_files and _ADDING.isdisjoint(names)


def is_for_one_case(step: Step, added: list[str]) -> bool:
    """Return True if a remedy is safe only for the files that it was used on."""
    return destroys(step.head) or "sudo" in added or _forces(added)


def _forces(added: list[str]) -> bool:
    # `-f` may also name a file to read.
    takes_a_file = any(
        is_flag(word) and word[-1] == "f" and re.search(r"\w\.\w|file", after) for word, after in pairwise(added)
    )
    return any(_OVERRIDE.fullmatch(word) or (_SHORT_FORCE.fullmatch(word) and not takes_a_file) for word in added)
