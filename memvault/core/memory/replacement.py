"""Guesses that a note replaces or repeats an older one. It would rather miss than be wrong."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from memvault.core.memory.contrast import Contrast
from memvault.core.memory.side import Closeness
from memvault.core.memory.statement import statement
from memvault.core.notes.text_similarity import terms

Extent = Literal["probably", "partly"]
Verdict = Literal["probably", "partly", "same"]  # how far the newer replaces the older, or that it repeats it

_LONGEST = 2000
_MOST_CLAIMS = 8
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
_UNSURE = re.compile(
    r"(?i)\?$|\b(?:if|might|could|would|consider\w*|plan(?:ning|s)? to|will|proposed?|whether|tried|almost|not yet"
    r"|(?:have|has|did)(?:n['’]t| not) \w+ed)\b"
)
_REFERS_BACK = re.compile(r"(?i)(?:it|they|that|those|otherwise|he|she) ")  # so its subject is unknown
_NOT_CLAIMED = re.compile(r"(?i)\b(?:not|never|no|without|avoid|used to|was|were|had|until|instead of)\b|n['’]t\b")
_REASON = re.compile(r"(?i)[,;:]? (?:because|since|so that|as it|which|after(?= the))\b.*|[;:] .*")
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
    for claim in claims_in(text):
        cue = next((match for pattern in _CUES if (match := pattern.search(claim.rstrip(".!")))), None)
        if cue and not _NOT_DONE.search(claim):
            old, new = terms(cue["old"]) - _FILLER, terms(cue.groupdict().get("new") or "") - _FILLER
            rest = cue.string[: cue.start()] + " " + cue.string[cue.end() :]
            between = re.match(rf"(?i){_MOVE} (.*?) ?(?:from|to) ", cue[0])
            scope = (terms(f"{rest} {between[1] if between else ''}") - _FILLER - old - new) | (old & new)
            if old - new:
                found.append(Change(old - new, new - old, scope))
    return tuple(found)


def verdict(older: str, newer: str, threshold: float, closeness: Closeness | None = None) -> Verdict | None:
    """Return whether a newer text replaces or repeats an older, or None if neither. A replacement is never `same`."""
    return replaces(newer, older) or ("same" if repeats(newer, older, threshold, closeness) else None)


def replaces(newer: str, older: str) -> Extent | None:
    """Return how far the newer text replaces the older, or None if it doesn't.

    The answer is `partly` if some of the older text's claims still stand.
    """
    claims, news = claims_in(older), claims_in(newer)
    # A claim that both texts make is neither undone nor the cause of that.
    fresh = [new for new in news[:_MOST_CLAIMS] if new not in claims and _is_plain_claim(new)]
    undone = [
        claim
        for at, claim in enumerate(claims)
        if any(_is_undone(claim, change) for change in changes_in(newer))
        or (at < _MOST_CLAIMS and claim not in news and any(_gives_way(claim, new) for new in fresh))
    ]
    if not undone:
        return None
    return "probably" if len(undone) == len(claims) else "partly"


def repeats(newer: str, older: str, threshold: float, closeness: Closeness | None = None) -> bool:
    """Return True if two texts say the same. Ask `replaces` first."""
    if max(len(newer), len(older)) > _LONGEST or not are_as_sure(newer, older):
        return newer.split() == older.split()
    return Contrast(statement(older), statement(newer), closeness).is_repetition(threshold)


def announces_end(newer: str, older: str) -> bool:
    """Return True if the newer text says in so many words that something which the older claims is over."""
    return any(_is_undone(claim, change) for claim in claims_in(older) for change in changes_in(newer))


def are_as_sure(one: str, other: str) -> bool:
    """Return False if only one of two texts is a question, a plan or a possibility."""
    return bool(_UNSURE.search(one)) == bool(_UNSURE.search(other))


def is_settled(text: str) -> bool:
    """Return False if a text is only a question, a plan or a possibility."""
    return any(not _UNSURE.search(claim) for claim in claims_in(text))


@lru_cache(maxsize=20_000)
def _is_plain_claim(claim: str) -> bool:
    """Return True unless a claim is unsure, or is a change from a named old value, which `_is_undone` judges."""
    return not _UNSURE.search(claim) and not any(change.new for change in changes_in(claim))


def _gives_way(older: str, newer: str) -> bool:
    if _UNSURE.search(older) or _REFERS_BACK.match(older) or _REFERS_BACK.match(newer):
        return False
    return Contrast(statement(older), statement(newer)).is_replacement()


@lru_cache(maxsize=20_000)
def claims_in(text: str) -> list[str]:
    """Split a text into its statements, without the reasons given for them."""
    return [claim for piece in _CLAIM_BREAK.split(text[:_LONGEST]) if (claim := _REASON.sub("", piece).strip())]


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
        last = statement(claim).words[-1:]  # where the value stands in `Errors are reported to A`
        is_value = bool(change.new) and any(word.role == "name" and terms(word.text) <= change.old for word in last)
        return bool(_IN_USE.search(claim)) or not scope or is_value
    shared = scope & change.scope
    return bool(shared) and (shared == change.scope or shared == scope)
