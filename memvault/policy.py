"""Decides what may happen to a note. Callers bring the facts; nothing here reads a file.

A note has marks of its own, and inherits some from its origins. Each use of a note is refused by certain marks.
"""

from collections.abc import Iterable
from enum import Enum, Flag, IntEnum, auto

from memvault.patterns import lazy

PRIVATE_TAG = "private"

# Escaping puts a word joiner after the sign. `[text](#private)` is a link to a heading.
INLINE_PRIVATE_TAG = lazy(rf"(?i)#(?<![\w/&#`.\\]#)(?<!\]\(#)\u2060?(?={PRIVATE_TAG}(?![\w-]))")


class Mark(Flag):
    NONE = 0
    FORGOTTEN = auto()
    EXCLUDED = auto()
    PRIVATE = auto()
    PENDING = auto()  # a proposal that nobody has approved
    EXPIRED = auto()
    SUPERSEDED = auto()
    UNTRUSTED = auto()  # from a folder or a team that the user only searches
    VERBATIM = auto()  # made of a transcript's own words
    DOUBTFUL = auto()  # its frontmatter, its origin or its folder is unknown, so another mark may apply
    ELSEWHERE = auto()  # it belongs to another vault


class Origin(IntEnum):
    """What a note was made from. The catalog stores these numbers."""

    ITSELF = 1  # the marker that names the note
    OTHER_FILE = 2  # another file of the same note or session
    SAVED_IN = 3  # the session in which it was saved
    PARENT = 4  # the session that started this subagent
    FORK = 5  # a session with which it shares its first turns
    QUOTED = 6  # what a summary, handoff, proposal, synthesis or conflict copy repeats
    MERGED = 7  # one of the notes that it merges
    REPLACED = 8  # the one note that it supersedes
    RESUMED = 9  # the session that it continues, whose turns it doesn't repeat


class Use(Enum):
    CAPTURE = auto()  # let it into the vault
    OPEN = auto()  # give it to someone who names it
    LOOK_BACK = auto()  # give it to someone who searches what used to hold, too
    FIND = auto()  # give it to someone who searches or browses
    INJECT = auto()  # tell it to an agent that didn't ask
    SHARE = auto()  # send it to a team


# The marks that keep a note within the user's own vault. They pass along every origin.
CONFIDENTIAL = Mark.PRIVATE | Mark.EXCLUDED | Mark.DOUBTFUL

_PASSED_ON = dict.fromkeys(Origin, CONFIDENTIAL) | {
    **dict.fromkeys((Origin.ITSELF, Origin.PARENT, Origin.QUOTED), CONFIDENTIAL | Mark.FORGOTTEN),
    Origin.REPLACED: Mark.PRIVATE | Mark.EXCLUDED,  # a correction has words of its own, which aren't in doubt
}

_NOT_FOUND = Mark.FORGOTTEN | Mark.PENDING | Mark.EXPIRED | Mark.SUPERSEDED
_REFUSED_BY = {
    Use.CAPTURE: Mark.FORGOTTEN | Mark.EXCLUDED | Mark.DOUBTFUL | Mark.ELSEWHERE,
    Use.OPEN: Mark.FORGOTTEN,
    Use.LOOK_BACK: Mark.FORGOTTEN | Mark.PENDING,  # a proposal has never held
    Use.FIND: _NOT_FOUND,
    Use.INJECT: _NOT_FOUND | Mark.UNTRUSTED,
    Use.SHARE: _NOT_FOUND | Mark.UNTRUSTED | Mark.VERBATIM | CONFIDENTIAL,
}


def inherit(own: Mark, origins: Iterable[tuple[Origin, Mark]]) -> Mark:
    """Return a note's own marks together with those that its origins pass on."""
    for origin, marks in origins:
        own |= marks & _PASSED_ON[origin]
    return own


def refusal(marks: Mark, use: Use) -> Mark:
    """Return the marks that forbid a use. An empty result allows it."""
    return marks & _REFUSED_BY[use]


def is_private_tag(tag: str) -> bool:
    """Return True for `private`, and for a nested tag such as `private/health`."""
    return tag.partition("/")[0] == PRIVATE_TAG
