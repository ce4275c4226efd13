"""What search knows about English. Other languages get no more than `alphabets` gives them."""

import re

from memvault.index.keyword.analyzer import stem
from memvault.patterns import lazy

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about across after again all also am an and any are as at be been before being between both but by can
        could did do does doing dont didnt doesnt during each ever for from had has have having he her here hers him
        his how i if in into is it its just many me might more most much my no nor not of often on or other our ours
        she should since so some such than that the their theirs them then there these they this those through to too
        until us very was we were what when where which while who whom whose why will with would you your yours""",
    )
)

# A question says "did we build", and its answer "built". The stemmer joins only regular forms.
_IRREGULAR = """begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, feel felt,
    find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices, keep kept,
    know knew known, lose lost, make made, mean meant, meet met, override overrode overridden, pay paid,
    rebuild rebuilt, rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold, send sent,
    speak spoke spoken, spend spent, take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, win won, write wrote written"""
FORMS = {
    stem(word): tuple(dict.fromkeys(map(stem, group.split())))
    for group in _IRREGULAR.split(",")
    for word in group.split()
}

TIME_TERMS = tuple(
    stem(word)
    for word in re.findall(
        r"\w+",
        """yesterday today tonight tomorrow ago recently week weekend month year monday tuesday wednesday thursday
        friday saturday sunday january february march april june july august september october november december""",
    )
)

ASKS_WHEN = lazy(r"(?i)^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b")
# "What did I say" is about the user; "how do I" is not.
ABOUT_THE_USER = lazy(r"(?i)\bmy\b|(?<!\bdo )(?<!\bcan )(?<!\bshould )(?<!\bcould )(?<!\bwould )\bi(?![\w/.-])")
# An agent asks about the person whom it works for. "The user table" is no such question.
WHAT_THE_USER_SAID = lazy(
    r"(?i)\b(?:did|does|has) the user\b|\buser(?:'s)? (?:ask|want|said|say|told|prefer|correct|reject|rule|object|refus"
    r"|declin|insist|decid|chose|complain|feedback|instruct|dislik|forb|veto|push)"
)
_DECIDE = r"decid(?:e|ed)|decisions?|settled? on|agreed? (?:on|about)|cho(?:o?se)|pick(?:ed)?|(?:go|went) with|end up"
DECISION_WORDS = lazy(rf"(?i)\b(?:(?:final|latest|last|current) )?(?:{_DECIDE})\b")
_ASKS_FOR_A_DECISION = lazy(
    rf"(?i)^(?!\W*(?:why|when|who)\b).*?(?:\bwe (?:\w+ )?(?:{_DECIDE})\b|\bwhat\b.*\bdecid(?:e|ed)\b"
    r"|\bdecisions? (?:on|about|for|regarding)\b|\bdecision\W*$)"
)
_STATES_A_DECISION = lazy(
    r"(?i)\b(?:decided|decision|chose|chosen|agreed|settled|picked|(?:go|going|went|stick|sticking|stay) with|instead"
    r"|no longer|from now on|switch(?:ed|ing)?|revert(?:ed|ing)?|revers(?:ed|ing)|replac(?:e|ed|ing)|drop(?:ped|ping)?"
    r"|(?:mov|migrat)(?:e|ed|ing)\b[^.]{0,40}\bto|changed? (?:of plans?|(?:my|our) minds?)"
    r"|(?:let['’]?s|we['’]ll|we will|we should|we now|now we) (?:use|keep|do))\b"
)
_SENTENCE = lazy(r"(?:[^.!?\n]|[.!?](?=\w))+[.!?]?")


def asks_for_a_decision(text: str) -> bool:
    return _has_any(text, "deci settle agree cho pick with end") and bool(_ASKS_FOR_A_DECISION.search(text))


def may_name_a_date(text: str) -> bool:
    """Return False if the text surely names no date. This is much quicker than looking for one."""
    return _has_any(text, "19 20 hour day week month year jan feb mar apr may jun jul aug sep oct nov dec")


def _has_any(text: str, pieces: str) -> bool:
    """Return True if the text holds any of the space-separated pieces.

    Checking this first saves most commands from compiling a long pattern.
    """
    folded = text.casefold()
    return any(piece in folded for piece in pieces.split())


def decisions_in(text: str) -> list[str]:
    """Return the sentences that read like a decision."""
    sentences = _SENTENCE.findall(text)
    return [sentence for sentence in sentences if not sentence.endswith("?") and _STATES_A_DECISION.search(sentence)]
