"""Puts lessons into words, and knows when a text has said them already."""

import re
from collections.abc import Iterable

from memvault.core.lessons.lesson import Kind, Lesson

HEADINGS: dict[Kind, str] = {
    "instruction": "The user has asked, in their own words",
    "command": "Commands that work here",
    "pitfall": "Pitfalls",
}


def quoted(lesson: Lesson) -> str:
    return f"“{lesson.text}”" if lesson.kind == "instruction" else lesson.text


def rules_block(lessons: Iterable[Lesson]) -> str:
    """Return markdown for a project's AGENTS.md, or "" if no lesson holds for everyone."""
    shown = [lesson for lesson in lessons if not lesson.is_dismissed and not lesson.machines]
    sections = []
    for kind, heading in (("command", "Commands"), ("pitfall", "Pitfalls"), ("instruction", "How to work")):
        if lines := [f"- {lesson.text}" for lesson in shown if lesson.kind == kind]:
            sections.append("\n".join([f"## {heading}", "", *lines]))
    return "\n\n".join(sections)


def unsaid(lessons: Iterable[Lesson], text: str) -> list[Lesson]:
    """Return the lessons that no line of a text says, such as a rule file or the memories."""
    lines = [" ".join(line.split()) for line in text.split("\n") if line.strip()]
    return [lesson for lesson in lessons if not _is_said(lesson, lines)]


def _is_said(lesson: Lesson, lines: list[str]) -> bool:
    if lesson.kind != "instruction":
        return any(all(_has(line, phrase) for phrase in each) for each in lesson.telltales for line in lines)
    # The start of a stem is nearly always the start of its word, and finding that is much quicker than stemming.
    starts = [[stem[:3] for stem in stems] for stems in lesson.telltales]
    likely = [line for line in lines if any(all(start in line.lower() for start in each) for each in starts)]
    if not likely:
        return False
    from memvault.core.lessons.phrases import says

    return any(lesson.text.lower() in line.lower() or says(line, lesson) for line in likely)


def _has(line: str, phrase: str) -> bool:
    """Return True if a line has a phrase, and not only a longer name such as `test:ci` for `test`."""
    return phrase in line and bool(re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-]|:\w)", line))
