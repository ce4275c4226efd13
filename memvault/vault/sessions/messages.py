"""Reads what each side said out of a session's turns, without the tool calls."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memvault.model import ANSWERED as ANSWERED
from memvault.model import IN_PLACE, QUEUED, REWOUND, SENT, TAKEN_BACK, Turn
from memvault.vault.sessions import callouts

PLAN = "Plan"
QUEUE = (SENT, QUEUED, TAKEN_BACK)
_LABEL = re.compile(r"^[*_]([^*_\n]+):[*_]\n+", re.MULTILINE)
_REPLY_LABEL = re.compile(rf"^[*_]({PLAN}|{ANSWERED}):[*_]\n+", re.MULTILINE)
_PROMPT_LABEL = re.compile(
    rf"^[*_]({'|'.join(QUEUE)}|{IN_PLACE}|{REWOUND} \d+):[*_]\n+",
    re.MULTILINE,
)


class Reply(NamedTuple):
    text: str
    is_plan: bool
    is_final: bool  # no tool call follows it in its turn


def labelled(role: str, prose: str) -> list[tuple[str, str]]:
    """Return the label and text of each message in a turn's prose. A user's turn may hold several queued prompts."""
    labels = [each for each in _LABEL.finditer(prose) if not each.start() or (role == "user" and each[1] in QUEUE)]
    ends = [*(label.start() for label in labels), len(prose)]
    found = [("", prose[: ends[0]])]
    for label, end in zip(labels, ends[1:], strict=True):
        text = prose[label.end() : end]
        # Nothing marks where a prompt that was taken back ends, so the paragraphs after its first count as the next.
        first, _, rest = text.partition("\n\n") if label[1] == TAKEN_BACK else (text, "", "")
        found += [(label[1], first), ("", rest)]
    return [(label, text.strip()) for label, text in found if text.strip()]


def prompts(turns: Iterable[Turn]) -> Iterator[str]:
    """Yield the prompts in turns that are still escaped, except those that were taken back."""
    for turn in turns:
        if turn.number and turn.role == "user":
            for prose, _ in callouts.prose(turn.text):
                yield from (text for label, text in labelled("user", prose) if label != TAKEN_BACK)


def replies(turn: Turn) -> list[Reply]:
    """Return the agent's messages in one turn that is still escaped."""
    pieces = callouts.prose(turn.text) if turn.role == "assistant" else ()
    return [
        Reply(text, label == PLAN, is_final)
        for prose, is_final in pieces
        for label, text in in_reply(prose)
        if label != ANSWERED
    ]


def in_prompt(prose: str) -> list[tuple[str, str]]:
    """Return a piece of a user's turn as it was typed, split at the labels that capture wrote into it."""
    first, *rest = _PROMPT_LABEL.split(prose)
    found = [("", first), *zip(rest[::2], rest[1::2], strict=True)]
    return [(label, text.strip("\n")) for label, text in found if label or text.strip()]


def in_reply(prose: str) -> list[tuple[str, str]]:
    """Return the label and text of each message in a piece of a reply, which may hold an answer of the user's."""
    first, *rest = _REPLY_LABEL.split(prose)
    found = [("", first)]
    for label, text in zip(rest[::2], rest[1::2], strict=True):
        answer, _, after = text.partition("\n\n")  # the first paragraph is the user's
        found += [(label, answer), ("", after)] if label == ANSWERED else [(label, text)]
    return [(label, text.strip()) for label, text in found if text.strip()]
