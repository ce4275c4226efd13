"""Checks a verdict on two memories with the inference model.

That model is good at seeing that two wordings agree. But it also finds a contradiction between statements about two
different things, so its word counts for a replacement only where their grammar allows one.
"""

from collections.abc import Callable

from memvault.core.memory import replacement
from memvault.core.memory.contrast import Contrast
from memvault.core.memory.replacement import Verdict
from memvault.core.memory.side import Closeness
from memvault.core.memory.statement import statement
from memvault.index.semantic.inference import Reading

_LONGEST = 400  # characters; the model was trained on single sentences
_LEAST_CLOSENESS = 0.4
_LIKELY, _CERTAIN = 0.5, 0.99


def checked(
    first: Verdict | None, older: str, newer: str, closeness: Closeness, read: Callable[[str, str], Reading]
) -> Verdict | None:
    """Return the verdict on a pair, given the `first` one. It calls `read` only where that could change it."""
    if max(len(older), len(newer)) > _LONGEST or first == "partly" or replacement.announces_end(newer, older):
        return first
    contrast = Contrast(statement(older), statement(newer), closeness)
    if not first and (closeness(older, newer) < _LEAST_CLOSENESS or contrast.is_of_two_things()):
        return None
    contradiction, entailment = read(older, newer)
    if first == "probably" and (contradiction[1] > _LIKELY or contrast.differs_plainly()):
        return first
    if contradiction[0] > _CERTAIN and contrast.allows_replacement() and replacement.are_plain_claims(newer, older):
        return "probably"
    if first == "same":
        return first if contradiction[0] < _LIKELY else None
    if first or contrast.differs_plainly() or contrast.has_two_values():
        return None  # what may be a replacement is never a duplicate, of which a session would be told only one
    return "same" if entailment[0] > _LIKELY and replacement.are_as_sure(newer, older) else None
