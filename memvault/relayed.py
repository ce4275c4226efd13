"""Recognises what another agent or the client wrote in the user's name."""

import re
from typing import NamedTuple

from memvault.patterns import lazy

_TAG = (
    r"(?:teammate|agent|peer|coordinator|cross-session|inter-agent)[-_]message"
    r"|(?:task|agent|subagent|bash|system)[-_]notification"
    r"|channel(?= source=)|scheduled-task|tick|heartbeat|hook_prompt|codex_delegation"
)
_OPENING = lazy(rf"^[ \t]*<({_TAG})( [^<>\n]*)?>", re.MULTILINE)
_SENDER = lazy(r'\b(?:teammate_id|from|source)="([^"]+)"')
_LEADS = {
    "Another Claude session sent a message": "Message from another session",
    "The coordinator sent a message": "Message from the coordinator",
    "Stop hook feedback:\n": "Message from a hook",
    '{"task_id":"': "Background task",
}
FROM_CLIENT = "Message from the client"


class Relayed(NamedTuple):
    title: str
    text: str


def split(text: str) -> tuple[list[Relayed], str]:
    """Return the relayed messages that a text starts with, and the rest of it, which the user typed.

    A block that is unclosed or follows other words stays, because there somebody is writing about it.
    """
    for lead, title in _LEADS.items():
        if text.startswith(lead) and (lead[0] != "{" or ('"task_type":"' in text and text.endswith('"}'))):
            return [Relayed(title, text)], ""
    found, start = [], len(text) - len(text.lstrip())
    while text.startswith("<", start) and (opening := _OPENING.match(text[start : start + 2000])):
        end = text.find(f"</{opening[1]}>", start)
        if end < 0:
            break
        sender = _SENDER.search(opening[2] or "")
        title = f"Message from {sender[1]}" if sender else FROM_CLIENT
        summary = re.search(r'\bsummary="([^"]+)"', opening[2] or "")
        found.append(Relayed(f"{title}: {summary[1]}" if summary else title, text[start + opening.end() : end].strip()))
        start = end + len(f"</{opening[1]}>")
        while text[start : start + 1].isspace():
            start += 1
    return found, text[start:] if found else text


def is_relayed(text: str) -> bool:
    """Return True if the user typed none of a text."""
    found, rest = split(text)
    return bool(found) and not rest


def joined(messages: list[Relayed]) -> Relayed:
    """Return several messages as one, under the first one's title."""
    first, *others = messages
    return Relayed(first.title, "\n\n".join([first.text, *(f"{each.title}:\n{each.text}" for each in others)]))
