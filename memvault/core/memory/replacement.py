"""Guesses from its wording that a note replaces an older one. It would rather miss than be wrong."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from memvault.core.notes.text_similarity import terms

Extent = Literal["probably", "partly"]

_THING = r"(?:the |our |a |an )?(?P<old>[^,;:()]{1,60}?)"
_NEW = r"(?P<new>[^,;:()]{1,60}?)"
_END = (
    r"(?=$|[,;:()]| (?:for|in|on|as|at|to|when|from|with|by|and|anymore|any more|now|entirely|everywhere|last|this)\b)"
)
_MOVE = r"(?:switch|mov|migrat|chang|upgrad|bump|renam|rais|lower|increas|reduc)(?:ed|ing)"
_CUES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_MOVE}\b(?:(?! from ).){{0,60}} from {_THING} to {_NEW}{_END}",
        rf"\b{_MOVE}\b(?:(?! to ).){{0,60}} to {_NEW} from {_THING}{_END}",
        rf"\breplac(?:ed|ing) {_THING} (?:with|by) {_NEW}{_END}",
        rf"^{_THING} (?:was|has been|is|were|have been) (?:replaced|superseded) (?:with|by) {_NEW}{_END}",
        rf"^{_NEW} (?:replaces|replaced|has replaced) {_THING}{_END}",
        rf"\b(?:use|using|uses|to) {_NEW},? (?:now )?instead of {_THING}{_END}",
        rf"\b(?:no longer|stopped|never|don['’]t|do not|stop) "
        rf"(?:use|uses|using|run|runs|running|need|needs|support|supports) {_THING}{_END}",
        rf"\b(?:dropped|removed|retired|abandoned|moved (?:off|away from)) {_THING}{_END}",
        rf"^{_THING} (?:is|are) no longer (?:used|needed|supported|required)\b",
        rf"\bno longer {_THING}{_END}",
    )
]
_NOT_DONE = re.compile(
    r"(?i)\?$|\b(?:if|might|may|could|would|consider\w*|plan\w*|will|want\w*|proposed?|whether|once"
    r"|tried|almost|should we"
    r"|(?:have|has|did|are|is|were)(?:n['’]t| not) (?:yet )?(?:switch|mov|migrat|replac|dropp|remov|upgrad)\w*)\b"
)
_NOT_CLAIMED = re.compile(r"(?i)\b(?:not|never|no|without|avoid|used to|was|were|had|until|instead of)\b|n['’]t\b")
_REASON = re.compile(r"(?i)[,;:]? (?:because|since|so that|as it|which|after)\b.*|[;:] .*")
_CLAIM_BREAK = re.compile(r"(?<=[.!?])\s+|\n+|; |,? and (?=\w+ (?:for|in|on|as) )")
_IN_USE = re.compile(r"(?i)\b(?:use[sd]?|using|prefers?|chose|picked|always|our|we|go with)\b")
_FILLER = terms(
    "use used using we now always still anymore longer project team run runs switched moved migrated changed instead "
    "today yesterday last week month entirely everywhere prefer chose decided picked keep kept stored store live"
)


@dataclass(frozen=True)
class Change:
    old: frozenset[str]
    new: frozenset[str]
    scope: frozenset[str]  # what else the sentence is about: "for sessions"


@lru_cache(maxsize=20_000)
def changes_in(text: str) -> tuple[Change, ...]:
    """Return the changes that a text says have been made, such as "we switched from A to B"."""
    found = []
    for claim in _claims(text):
        cue = next((match for pattern in _CUES if (match := pattern.search(claim.rstrip(".!")))), None)
        if cue and not _NOT_DONE.search(claim):
            old, new = terms(cue["old"]) - _FILLER, terms(cue.groupdict().get("new") or "") - _FILLER
            rest = cue.string[: cue.start()] + " " + cue.string[cue.end() :]
            between = re.match(rf"(?i){_MOVE} (.*?) ?(?:from|to) ", cue[0])
            scope = (terms(f"{rest} {between[1] if between else ''}") - _FILLER - old - new) | (old & new)
            if old - new:
                found.append(Change(old - new, new - old, scope))
    return tuple(found)


def replaces(newer: str, older: str) -> Extent | None:
    """Return how far the newer text replaces the older, or None if it doesn't.

    The answer is `partly` if some of the older text's claims still stand.
    """
    claims = _claims(older)
    undone = [claim for claim in claims if any(_is_undone(claim, change) for change in changes_in(newer))]
    if not undone:
        return None
    return "probably" if len(undone) == len(claims) else "partly"


def _claims(text: str) -> list[str]:
    """Split a text into its statements, without the reasons given for them."""
    return [claim for piece in _CLAIM_BREAK.split(text[:2000]) if (claim := _REASON.sub("", piece).strip())]


def _is_undone(claim: str, change: Change) -> bool:
    """Return True if a claim asserts the very thing that a change has given up."""
    said = terms(claim)
    if own := changes_in(claim):  # "we switched from A to B" claims B
        said = own[0].new | own[0].scope
    elif _NOT_CLAIMED.search(claim):
        return False
    if not change.old <= said or (change.new and change.new <= said):
        return False
    scope = said - change.old - _FILLER
    if not change.scope:
        return bool(_IN_USE.search(claim)) or not scope
    shared = scope & change.scope
    return bool(shared) and (shared == change.scope or shared == scope)
