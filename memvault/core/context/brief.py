"""Fits a project's lessons into what a session is told at its start."""

from itertools import zip_longest

from memvault.core.context.budget import Budget
from memvault.core.lessons.learn import lessons
from memvault.core.lessons.lesson import Kind, Lesson
from memvault.core.lessons.wording import HEADINGS, quoted, unsaid
from memvault.core.notes.short import ShortNote
from memvault.core.workspace import Workspace

_MOST: dict[Kind, int] = {"command": 12, "pitfall": 5, "instruction": 8}


def due(workspace: Workspace, project: str, shorts: list[ShortNote]) -> list[Lesson]:
    """Return the lessons that hold on this machine, and that the user has neither dismissed nor saved as a memory."""
    if not workspace.config.brief:
        return []
    machine = workspace.machine_name
    held = [
        each
        for each in lessons(workspace, project)
        if not each.is_dismissed and machine in (each.machines or [machine])
    ]
    memories = "\n".join(short.text for short in shorts if short.is_pinned or (short.is_memory and not short.tools))
    # A memory that merely mentions a command doesn't say that it works.
    commands = [each for each in held if each.kind == "command" and f"{each.text} works" not in memories]
    return commands + unsaid((each for each in held if each.kind != "command"), memories)


def lines_for(found: list[Lesson], rules: str, budget: Budget, share: float) -> list[str]:
    """Return the lines of the brief, within a share of the budget, without what the project's rule files say."""
    new = unsaid(found, rules)
    by_kind = [[lesson for lesson in new if lesson.kind == kind][:most] for kind, most in _MOST.items()]
    room = Budget(budget.share(share))
    sections: dict[Kind, list[str]] = {kind: [] for kind in HEADINGS}
    # The kinds take turns, so that a small budget has the best of each.
    for lesson in filter(None, (lesson for rank in zip_longest(*by_kind) for lesson in rank)):
        lines = [] if sections[lesson.kind] else [f"{HEADINGS[lesson.kind]}:"]
        lines.append(f"- {quoted(lesson)} ({lesson.tally})")
        if room.take("\n".join(lines)) and budget.take("\n".join(lines)):
            sections[lesson.kind] += lines
    return [line for lines in sections.values() for line in lines]
