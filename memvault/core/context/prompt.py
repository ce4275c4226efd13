"""Chooses what to add to a prompt, from facts that can be stored beforehand. The prompt hook imports this."""

from typing import TypedDict

from memvault.core.context import already_sent, usage_log
from memvault.core.context.budget import RECORD, Budget
from memvault.core.lessons.related import Index, related

TOKENS = 500

_MOST_RELATED = 4  # in one session
_RELATED = "Earlier sessions on the same thing; `read` has more:"
_PROMPTED = "prompted"


class Offer(TypedDict):
    """A pin, memory or insight that a prompt may get."""

    id: str
    session_id: str  # in which it was saved
    line: str
    is_pinned: bool
    terms: list[str]
    tools: list[list[str]]  # the terms of each tool that it is about
    importance: int
    same: list[str]  # the ids of the memories that say the same


class PromptFacts(TypedDict):
    offers: list[Offer]  # oldest first
    last_work: str  # the key of where work stopped
    elsewhere: str  # changes when a handoff or another machine's session arrives
    related: tuple[str, str] | None  # the name and version under which the index of related work is stored


def known_to(state: str, session_id: str, facts: PromptFacts, prompt: str, branch: str) -> list[str]:
    """Return the keys of what a session has been told."""
    known = already_sent.keys(state, session_id)
    if known is None:  # the start hook didn't run, so nothing counts as having arrived since
        pins = [offer for offer in facts["offers"] if offer["is_pinned"]]
        fitting = _relevant(prompt, pins)
        known = [offer["id"] for offer in pins if offer not in fitting]
        known += filter(None, [facts["last_work"], already_sent.arrivals_key(facts["elsewhere"], branch)])
        already_sent.remember(state, session_id, known)
    return known


def compose(
    state: str,
    session_id: str,
    prompt: str,
    branch: str,
    facts: PromptFacts,
    index: Index | None,
    is_counted: bool,
    news: tuple[str, str] | None = None,
) -> str:
    """Return what to add to a prompt, and record it as told. `news` is the key and text of work from elsewhere."""
    known = known_to(state, session_id, facts, prompt, branch)
    budget, lines, said = Budget(TOKENS), [], [already_sent.arrivals_key(facts["elsewhere"], branch)]
    if news:
        budget.take(news[1])
        lines, said = [news[1]], [*said, news[0]]
    fresh = [offer for offer in facts["offers"] if offer["id"] not in known and offer["session_id"] != session_id]
    others = [offer for offer in fresh if not offer["is_pinned"]]
    for offer in [offer for offer in fresh if offer["is_pinned"]] + _relevant(prompt, others):
        is_repeat = not offer["is_pinned"] and not {*known, *said}.isdisjoint(offer["same"])
        if not is_repeat and budget.take(offer["line"]):
            lines.append(offer["line"])
            said.append(offer["id"])
    named = [key.removeprefix("related ") for key in known if key.startswith("related ")]
    found = related(index, prompt, branch, {session_id, *named}, _PROMPTED not in known) if index else None
    earlier: list[str] = []
    for note_id, line in (found or [])[: max(_MOST_RELATED - len(named), 0)]:
        if budget.take(text := line if earlier else f"{_RELATED}\n{line}"):
            earlier.append(text)
            said.append(f"related {note_id}")
    said += [_PROMPTED] * (found is not None)
    if not set(said) <= set(known):
        already_sent.remember(state, session_id, [*known, *said])
    text = "\n".join([RECORD, *lines, *earlier]) if lines or earlier else ""
    if is_counted:
        usage_log.append(state, "prompt", text, helps=[usage_log.RELATED_WORK] if earlier else [])
    return text


def _relevant(prompt: str, offers: list[Offer]) -> list[Offer]:
    if not offers:
        return []
    from memvault.core.context.relevance import relevant  # most vaults have no memory, and need no analyzer

    return [
        offers[at] for at in relevant(prompt, [(each["terms"], each["tools"], each["importance"]) for each in offers])
    ]
