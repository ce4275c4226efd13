"""Chooses a title that names a session's work, when its host gave it none."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from memvault.model import Turn
from memvault.patterns import lazy
from memvault.text import one_line, word_set
from memvault.vault.sessions import commits_made, messages, plain

UNTITLED = "Untitled session"

_LENGTH = 72
_PROMPTS = 6  # a later one is seldom what the session is about
_PROMPT_SIZE = 2000
_PLAN_PROMPT = lazy(r"(?i)\s*(?:please )?(?:implement|execute|follow) (?:the following|this) plan\b")
_PLAN_LEAD = lazy(r"(?i)^(?:\w+ )?plan\s*[:—–-]\s+|\s*[:—–-]?\s+(?:implementation )?plan$")
_COMMAND = lazy(r"(?i)^(?:/|use the (?=\S+ skill\b))(?:[\w-]+:)*([\w-]+)(?: skill(?: for| to| on)?)?(?:\s+|$)")
_ISSUE_URL = lazy(r"(?i)(?:(?:this |the )?(?:pr|issue):? )?<?https?://\S+?/(pull|issues|merge_requests)/(\d+)\S*")
_NOISE = lazy(r"<?\b(?:https?|file|ssh)://\S+|\bwww\.\S+|\[(?:[Ii]mage|Pasted text)[^\]]{0,200}\]|\[\[|\]\]")
_MENTION = lazy(r"(?<!\S)@(\S+)")
_PATH = lazy(r"(?<!\S)(?:[\w.~@-]*/){2,}[\w.-]*|(?<!\S)(?:[\w.~-]*/)+[\w-]+\.md\b")
_DOCUMENT = lazy(r"(?:\d{4}-\d\d-\d\d-)?([^\W_]+(?:[-_][^\W_]+)+)(?:\.md)?")
_FILLER = lazy(
    r"(?i)(?:(?:hey|hi|hello)(?: claude| there)?|ok(?:ay)?|oh|so|and|but|now|also|then|well|yes|yeah|yep|alright|hmm+"
    r"|great|nice|cool|thanks|thank you|please|pls|just|maybe|actually|quickly|go ahead and|let['’]?s|let us"
    r"|help me(?: to)?|(?:can|could|would|will) (?:you|we|u)"
    r"|(?:i|we)(?: would|['’]d)? (?:want|need|like|have)(?: you)? to"
    r"|i think|we should|i was wondering if you could|your task is to|(?:i have a )?quick question)"
    r"(?:[,.!:]*\s+|[,.!]*$)"
)
_TRAILING = lazy(r"(?i)(?:[\s,]+(?:please|pls|thanks|thank you|for me|at|in|from|and|see|here))*[\s.,:;!(-]*$")
_CLAUSE_END = lazy(r", | [-—–] | \(|; |: | (?:and|but|because|so that|which) ")
_ACTIONS = word_set(
    """add analyze audit build bump change clean convert create debug delete deploy design document enable explain
    extract fix implement improve integrate investigate make migrate move optimize plan port refactor remove rename
    replace research review rewrite set simplify speed split support switch test update upgrade verify write"""
)
# Words that could be said of any work.
_VAGUE = _ACTIONS | word_set(
    """a about above again all already also am an and any anything are as at back based be been before being below
    branch bunch but by can cant change changes check code come comment comments commit commits continue could current
    did do does doing done dont file files first following for from get give go going good got great had has have hello
    help here hey hi how i id if im in into is issue issues it its just keep know last latest let lets like look looking
    looks main master me more much my need needs new next no not now of ok okay on once one only or other our out over
    please pr proceed progress project pull push question quick read really repo resume right run see seems should show
    so some something src start status still stuff sure take task tell than thanks that the their them then there
    theres these they thing things think this those through to todo todos too try up us use using very want was way we
    well were what whats when where which while who why will with work would yeah yes you your"""
)
_SECTIONS = word_set("context summary overview plan implementation goal background problem steps")


def title_of(turns: Sequence[Turn], commits: Sequence[str], branch: str) -> str:
    """Return the best title for turns that are still escaped, or "" if nothing was said."""
    prompts = [prompt[:_PROMPT_SIZE] for prompt in islice(messages.prompts(turns), _PROMPTS)]
    requests = list(filter(None, map(_request, prompts)))
    title = next(filter(None, _candidates(turns, prompts, requests, commits, branch)), "")
    # The start of a prompt stays as it was typed: its first word may be a name.
    return _shortened(title if prompts and prompts[0].startswith(title[:20]) else plain.capitalized(title))


def _candidates(
    turns: Sequence[Turn], prompts: list[str], requests: list[str], commits: Sequence[str], branch: str
) -> Iterator[str]:
    """Yield titles, the best first. Some are empty."""
    yield from (_plan_heading(prompt) for prompt in prompts[:2] if _PLAN_PROMPT.match(prompt) or prompt[:2] == "# ")
    yield from (each for each in requests[:1] if _is_order(each) and _topics(each) >= 2)
    for turn in turns[: 2 * _PROMPTS]:
        if f"{messages.PLAN}:" in turn.text:
            yield from (_plan_heading(reply.text) for reply in messages.replies(turn) if reply.is_plan)
    subjects = [subject for subject in commits_made.subjects(commits) if _topics(subject.text)]
    yield from (subject.text for subject in subjects if not subject.is_upkeep)
    yield from (each for each in requests[:1] if _topics(each) >= 2 and len(each) <= _LENGTH)
    yield from (subject.text for subject in subjects if _topics(subject.text) >= 3)
    yield from (each for each in requests[:1] if _topics(each) >= (1 if _is_order(each) else 2))
    yield from (each for each in requests if _topics(each) >= 2)
    yield from (subject.text for subject in subjects)
    named = branch.rpartition("/")[2].replace("-", " ").replace("_", " ")
    if _topics(named) >= 2:
        yield f"{requests[0]}: {named}" if requests and _is_order(requests[0]) and len(requests[0]) < 35 else named
    yield from (each for each in requests if _topics(each))
    yield from requests
    yield from (_without_noise(line.text) for prompt in prompts for line in plain.lines(prompt))
    for turn in turns[:2]:
        yield from (_request(reply.text[:_PROMPT_SIZE]) for reply in messages.replies(turn))


def _plan_heading(plan: str) -> str:
    heading = next((line.text for line in plain.lines(plan[:_PROMPT_SIZE]) if line.style == "heading"), "")
    heading = _without_noise(_PLAN_LEAD.sub("", heading))
    return "" if set(plain.words(heading)) <= _SECTIONS else heading


def _request(prompt: str) -> str:
    """Return the sentence of a prompt that best says what is wanted."""
    verb = ""
    if command := _COMMAND.match(prompt):
        verb, prompt = command[1].replace("-", " "), prompt[command.end() :]
    lines = list(islice(plain.lines(_PLAN_PROMPT.sub("", prompt, count=1)), 6))
    lines = lines[:1] + [line for line in lines[1:] if line.style != "item"]  # a list holds the details
    found = [bare for line in lines for each in plain.sentences(line.text) if (bare := _bare(each))][:6]
    if verb and found and _is_order(verb) and not _is_order(found[0]):
        found[0] = f"{verb}{':' * (' ' in verb and not found[0][0].isdigit())} {found[0]}"
    orders = (each for each in found[:3] if _is_order(each) and _topics(each) >= 2)
    telling = (each for each in found if _topics(each) >= 2)
    return next(orders, "") or next(telling, "") or next(iter(found), "")


def _bare(sentence: str) -> str:
    """Return a sentence without links, long paths and polite words."""
    text, is_polite = _without_noise(sentence), False
    while filler := _FILLER.match(text):
        text, is_polite = text[filler.end() :], True
    text = one_line(text, 3 * _LENGTH)
    text = _TRAILING.sub("", text.rstrip("?") if is_polite and _is_order(text) else text)
    return text if plain.words(text) else ""


def _without_noise(text: str) -> str:
    text = _ISSUE_URL.sub(lambda url: f"{'issue' if url[1] == 'issues' else 'PR'} {url[2]}", text)
    # A mention of a file names the work. One of a folder or a person doesn't.
    text = _MENTION.sub(lambda at: _named(at[1]) if "." in at[1].rstrip(".").rpartition("/")[2] else "", text)
    text = _PATH.sub(lambda path: _named(path[0]), _NOISE.sub("", text))
    return " ".join(text.split()).lstrip(":,;- ")


def _named(path: str) -> str:
    """Return a path's last name, in words if it is a document's, such as `2026-03-18-workflow-redesign.md`."""
    if re.fullmatch(r"(?:[A-Z]\w*/)+[A-Z]\w*", path):  # alternatives, such as Read/Write/Edit
        return path
    name = path.rstrip("/").rpartition("/")[2]
    document = _DOCUMENT.fullmatch(name)
    return document[1].replace("-", " ") if document else name


def _is_order(text: str) -> bool:
    return text.partition(" ")[0].lower() in _ACTIONS


def _topics(text: str) -> int:
    """Count the words that tell this work from other work, as far as a title has room for them."""
    return sum(len(word) > 1 and not word.isdecimal() and word not in _VAGUE for word in plain.words(text[:_LENGTH]))


def _shortened(title: str) -> str:
    """Return a title that fits, cut at the end of a clause if enough is said by then."""
    if len(title) > _LENGTH:
        ends = [end.start() for end in _CLAUSE_END.finditer(title, 24, _LENGTH + 4) if end.start() <= _LENGTH]
        title = next((title[:end] for end in reversed(ends) if _topics(title[:end]) >= 2), title)
    return one_line(title, _LENGTH).rstrip(".:,")
