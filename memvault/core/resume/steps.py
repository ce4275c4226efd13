"""Reads a session's note back into the steps of a conversation, with this machine's paths."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from memvault.model import BRANCH, IN_PLACE, REWOUND, TAKEN_BACK, Role, Turn
from memvault.text import tokens
from memvault.vault.sessions import callouts, messages
from memvault.vault.sessions.callouts import Call, Callout
from memvault.vault.sessions.cut_short import REJECTED

_LABEL = re.compile(rf"^[*_]({REWOUND} (\d+)|{IN_PLACE}):[*_]\n+", re.MULTILINE)
_ANSWER = re.compile(rf"^[*_]{messages.ANSWERED}:[*_]\n+", re.MULTILINE)
_BRANCH = re.compile(rf"{BRANCH}(?: after turn (\d+))?")
_ABSOLUTE = re.compile(r"""(?<![\w./:~-])(?:/|[A-Za-z]:\\)[^\s"'`:;,()<>|]{2,400}""")
_FRAMING = 30  # tokens that a message or a call costs besides its text


@dataclass(frozen=True)
class Step:
    """Something that one side said, or a tool call with its result."""

    note_id: str
    turn: int
    role: Role
    text: str = ""
    call: Call | None = None
    is_typed: bool = False  # the user's own words
    interrupts: bool = False  # they stopped the agent, or answered it in mid-turn

    @property
    def size(self) -> int:
        call = self.call
        return _FRAMING + tokens(f"{call.subject}{call.input}{call.output}" if call else self.text)


def steps_of(note_id: str, turns: list[Turn]) -> list[Step]:
    """Return the steps that lead to the last of a session's turns, which are still escaped.

    Thinking is left out, and so is whatever a rewind or an edit abandoned.
    """
    steps: list[Step] = []
    # A branch starts a new list, so an earlier place stays valid as a list and a length.
    starts: dict[int, tuple[list[Step], int]] = {}
    ends: dict[int, tuple[list[Step], int]] = {0: (steps, 0)}
    was_stopped = False

    def back_to(place: tuple[list[Step], int] | None) -> list[Step]:
        return place[0][: place[1]] if place else steps

    for turn, block in callouts.session_blocks(turns):
        starts.setdefault(turn.number, (steps, len(steps)))
        blank = Step(note_id, turn.number, turn.role)
        if isinstance(block, Call):
            was_stopped = block.output.startswith(REJECTED)
            steps.append(replace(blank, call=block))
        elif isinstance(block, Callout):
            if branch := _BRANCH.fullmatch(block.name):
                steps = back_to(ends.get(int(branch[1] or 0)))
                starts[turn.number] = steps, len(steps)
            elif block.style != callouts.THINKING and block.name != "API error":
                was_stopped = was_stopped or block.name.startswith("Interrupted")
                title = callouts.SEPARATOR.join(filter(None, (block.name, block.subject)))
                steps.append(replace(blank, text=f"[{title}]\n{block.body}".strip()))
        elif turn.role == "assistant":
            steps += _reply(blank, block)
        else:
            first, *rest = _LABEL.split(block)
            for label, number, text in [("", "", first), *zip(rest[::3], rest[1::3], rest[2::3], strict=True)]:
                if label:
                    steps = back_to(starts.get(int(number or turn.number)))
                    starts[turn.number] = steps, len(steps)
                steps += [
                    replace(blank, text=words, is_typed=True, interrupts=was_stopped or bool(how or label))
                    for how, words in _prompts(text)
                ]
            was_stopped = False
        ends[turn.number] = steps, len(steps)
    return steps


def _prompts(prose: str) -> list[tuple[str, str]]:
    """Return each prompt with its label. One that only looks labelled keeps its first line."""
    found = messages.labelled("user", prose)
    if any(label and label not in messages.QUEUE for label, _ in found):
        return [("", prose.strip())]
    return [(label, text) for label, text in found if label != TAKEN_BACK]


def _reply(blank: Step, prose: str) -> list[Step]:
    """Return the steps in a reply's prose, where the user's answers to the agent are too."""
    first, *answered = _ANSWER.split(prose)
    steps = [replace(blank, text=first.strip())]
    for text in answered:
        # Nothing marks where an answer ends. Each of several has an arrow after its question.
        paragraphs = text.split("\n\n")
        count = next((index for index, each in enumerate(paragraphs) if index and "? → " not in each), len(paragraphs))
        answer = "\n\n".join(paragraphs[:count]).strip()
        steps.append(replace(blank, role="user", text=answer, is_typed=True, interrupts=True))
        steps.append(replace(blank, text="\n\n".join(paragraphs[count:]).strip()))
    return [step for step in steps if step.text]


def guess_checkout(steps: Sequence[Step], project: str, files: Sequence[str]) -> str:
    """Return the top folder in which a session ran, judging by the paths in its calls, for a note that doesn't say."""
    name, by_file, by_name = project.rpartition("/")[2].lower(), Counter[str](), Counter[str]()
    endings = tuple(f"/{file}" for file in files if not file.startswith("/"))
    for step in steps:
        text = f"{step.call.subject}\n{step.call.input}\n{step.call.output}" if step.call else step.text
        for path in set(_ABSOLUTE.findall(text)):
            slashed = path.replace("\\", "/")
            if slashed.endswith(endings):
                by_file[path[: -max(len(each) for each in endings if slashed.endswith(each))]] += 1
            elif name and (at := f"{slashed.lower()}/".find(f"/{name}/")) > 0:
                by_name[path[: at + len(name) + 1]] += 1
    return next((top for top, _ in (by_file or by_name).most_common(1)), "")


def moved(steps: Sequence[Step], old_top: str, new_top: str) -> list[Step]:
    """Return the steps with every path under `old_top` moved to `new_top`."""
    old_top = old_top.rstrip("/\\")
    if not new_top or old_top == new_top or not re.search(r"[^/\\:][/\\]", old_top.replace(":", "")):
        return list(steps)
    below = r"""((?:\\[^\s"'`\\]+)*)""" if "\\" in old_top else "()"
    pattern = re.compile(rf"(?<![\w.-]){re.escape(old_top)}(?![\w-]|\.\w){below}")
    return [
        rewritten(step, lambda text: pattern.sub(lambda at: new_top + at[1].replace("\\", "/"), text)) for step in steps
    ]


def rewritten(step: Step, change: Callable[[str], str]) -> Step:
    """Return a step with each of its texts passed through `change`."""
    if not (call := step.call):
        return replace(step, text=change(step.text))
    return replace(
        step, call=call._replace(subject=change(call.subject), input=change(call.input), output=change(call.output))
    )
