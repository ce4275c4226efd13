"""Fits a conversation into a number of tokens. It keeps the first prompts, the corrections and the latest turns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from memvault.core.resume.steps import Step, rewritten
from memvault.text import count
from memvault.vault.sessions import corrections

_FIRST_PROMPTS = 3
_GAP = 25  # tokens for the line that says what is left out
# Far wider than `corrections.in_prompt`: here a needless sentence costs little, and a lost correction a lot.
_CORRECTS = re.compile(
    r"(?i)^\W*(?:no|nope|wait|stop|but)\b|\b(?:don['’]?t|do not|never|always|instead|rather than|actually|wrong"
    r"|incorrect|correction|mistake|not (?:what|that|like|this|right|the)|that['’]s not|i (?:said|meant|told|asked)"
    r"|undo|revert|from now on|going forward|remember"
    r"|should(?:n['’]?t| not| be| have)|must|avoid|no longer"
    r"|stop \w+ing|why did you)\b|, not \w"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


def shortened(steps: Sequence[Step], budget: int) -> tuple[list[Step], bool]:
    """Return the steps that fit, with a line for each gap between them, and whether anything was left out."""
    if sum(step.size for step in steps) <= budget:
        return list(steps), False
    kept: dict[int, Step] = {}
    used = 0

    def keep(indexes: Iterable[int], longest: int, up_to: float, is_run: bool = False) -> None:
        """Keep steps, cut to `longest` characters, while they fit into a share of the budget."""
        nonlocal used
        for index in indexes:
            step = _clipped(steps[index], longest)
            cost = step.size - kept[index].size if index in kept else step.size + (0 if is_run else _GAP)
            if cost > 0 and used + cost <= budget * up_to - _GAP:
                kept[index], used = step, used + cost
            elif cost > 0 and is_run:
                return

    prompts = [index for index, step in enumerate(steps) if step.is_typed]
    certain = [index for index in prompts if steps[index].interrupts or corrections.in_prompt(steps[index].text)]
    likely = [index for index in prompts if _CORRECTS.search(steps[index].text)]
    latest = range(len(steps) - 1, -1, -1)
    keep([*prompts[:1], *prompts[-1:], len(steps) - 1, *prompts[1:_FIRST_PROMPTS]], budget // 5, 1)
    keep([*certain[::-1], *likely[::-1]], 300, 0.85)
    # No pattern knows every way to correct, or every language, so the other prompts come next.
    keep(prompts[::-1], 300, 0.6)
    keep([*certain[::-1], *likely[::-1]], 4000, 0.6)
    keep(latest, budget // 2, 0.85, is_run=True)
    keep(prompts[::-1], 4000, 0.95)
    keep(latest, budget // 2, 1, is_run=True)

    result, done = [], 0
    for index in [*sorted(kept), len(steps)]:
        if index > done:
            result.append(_gap(steps[done], steps[index - 1]))
        result += [kept[index]] if index in kept else []
        done = index + 1
    return result, True


def _gap(first: Step, last: Step) -> Step:
    end = f" to turn {last.turn}" + f" of {last.note_id}" * (last.note_id != first.note_id)
    span = f"{first.note_id} turn {first.turn}{end * ((first.note_id, first.turn) != (last.note_id, last.turn))}"
    return Step(first.note_id, first.turn, "assistant", f"[Left out: {span}]")


def _clipped(step: Step, longest: int) -> Step:
    """Return a step whose texts keep their start and end, and a prompt also the corrections in between."""

    def clip(text: str) -> str:
        if len(text) <= longest + 80:
            return text
        head, tail = longest * 2 // 3, len(text) - longest // 3
        between = _corrections(text, head, tail, longest) if step.is_typed else ""
        return f"{text[:head]}\n[… {count(tail - head, 'character')} left out{between} …]\n{text[tail:]}"

    return rewritten(step, clip) if step.call else replace(step, text=clip(step.text))


def _corrections(text: str, start: int, end: int, room: int) -> str:
    """Return as many as fit of the correcting sentences that reach into a part of a prompt."""
    found, position = [], 0
    for stop in [*(match.end() for match in _SENTENCE_END.finditer(text, 0, end + 300)), len(text)]:
        sentence = text[position:stop].strip()
        if stop > start and position < end and len(sentence) <= room and _CORRECTS.search(sentence):
            found.append(sentence)
            room -= len(sentence)
        position = stop
    return f", among them: {' '.join(found)}" if found else ""
