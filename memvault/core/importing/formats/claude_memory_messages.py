"""Splits one of claude-memory's session files into messages. Nothing in them is escaped, so a heading may be text."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import groupby

from memvault.core.importing.formats.files import is_in_fence, sides, table

HEADING = re.compile(r"^## (User|Assistant)(?: <sub>(\d\d:\d\d:\d\d)</sub>)?[ \t]*$", re.MULTILINE)
RESULT = re.compile(
    r"<details><summary>Tool result</summary> *\n *\n(.{0,800}?)\n *\n</details> *+"
    r"(?=\s*\Z|\n+(?:## (?:User|Assistant)\b|<details>)|\n(?!\n))",
    re.DOTALL,
)
_LONGEST_PASTE = 50_000
_STRUCTURE = re.compile(rf"{HEADING.pattern}|^\| \*\*(?:Messages|Project|Date|Branch)\*\* \|", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    role: str
    time: str  # of day, in UTC; may be empty
    text: str


@dataclass(frozen=True)
class Copy:
    """One version of a session."""

    session_id: str
    fields: dict[str, str]
    messages: list[Message]
    preface: str  # what a person wrote between the table and the messages


def copies(text: str) -> list[Copy]:
    """Return the versions of a session in a file: two if git left it in conflict, else one.

    If the file has as many messages as its table says, any conflict markers in it are only quoted.
    """
    whole = _copy(text)
    first = HEADING.search(text)
    is_sound = "<<<<<<< " not in text[: first.start() if first else None]
    if is_sound and whole.fields.get("messages") == str(len(whole.messages)):
        return [whole]
    return [_copy(side) for side in sides(text, _STRUCTURE)]


def merged(versions: list[Copy]) -> list[Message]:
    """Return the messages of the fullest version, then those that only the others have.

    A resumed transcript repeats messages with their times, and those repeats are dropped.
    """
    messages: list[Message] = []
    known: set[Message] = set()
    for version in sorted(versions, key=lambda version: -len(version.messages)):
        for _, together in groupby(version.messages, key=lambda message: message.time):
            news = [message for message in together if message not in known]
            messages += news
            known.update(news)
    return messages


def _copy(text: str) -> Copy:
    headings = list(HEADING.finditer(text))
    head = text[: headings[0].start() if headings else None]
    fields = table(head)
    stated = fields.get("messages", "")
    headings = _real(text, headings, int(stated) if re.fullmatch(r"[0-9]{1,9}", stated) else None)
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    messages = [
        Message(heading[1].lower(), heading[2] or "", text[heading.end() : end].lstrip("\n").rstrip())
        for heading, end in zip(headings, ends, strict=False)
    ]
    named = re.search(r"(?m)^# Session: *(\S+)", head)
    return Copy(
        named[1] if named else "", fields, messages, re.sub(r"(?m)^(?:# Session:|[ \t]*\||---).*", "", head).strip()
    )


def _real(text: str, headings: list[re.Match[str]], stated: int | None) -> list[re.Match[str]]:
    """Return the headings that start messages, dropping the most doubtful until `stated` are left."""
    excess = len(headings) - (stated or 0)
    if excess <= 0:
        return headings
    results = [result.span() for result in RESULT.finditer(text)]
    in_order = _longest_run([heading[2] or "" for heading in headings])
    has_times = any(heading[2] for heading in headings)
    doubts, start = {}, 0
    for index, heading in enumerate(headings[1:], 1):
        at = heading.start()
        before = bisect_right(results, (at, 0)) - 1
        doubt = 0
        if before >= 0 and at < results[before][1]:  # inside a tool's result
            doubt += 8
        if has_times and not heading[2]:
            doubt += 8
        if stated is not None:
            if text[at - 2 : at] != "\n\n" or text[heading.end() : heading.end() + 2] != "\n\n":
                doubt += 4
            if index not in in_order:
                doubt += 2
            is_in_prompt = headings[index - 1][1] == "User" and at - start < _LONGEST_PASTE
            if is_in_prompt and is_in_fence(RESULT.sub("", text[start:at])):
                doubt += 1
        doubts[index] = doubt
        if doubt <= 1:
            start = at
    dropped = set(sorted((index for index in doubts if doubts[index]), key=lambda index: -doubts[index])[:excess])
    return [heading for index, heading in enumerate(headings) if index not in dropped]


def _longest_run(times: list[str]) -> set[int]:
    """Return the positions of the longest sequence of times that never goes back."""
    tails: list[int] = []
    previous: dict[int, int] = {}
    for index, time in enumerate(times):
        place = bisect_right(tails, time, key=times.__getitem__)
        previous[index] = tails[place - 1] if place else -1
        tails[place : place + 1] = [index]
    run, index = set(), tails[-1]
    while index >= 0:
        run.add(index)
        index = previous[index]
    return run
