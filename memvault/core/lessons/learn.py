"""Gathers a project's lessons."""

from dataclasses import asdict, replace
from typing import Any

from memvault.core.lessons import known_fix
from memvault.core.lessons.history import History
from memvault.core.lessons.lesson import Lesson, Sighting
from memvault.core.notes.inherited import default_behind
from memvault.core.projects.resolve import known_projects, matching_projects, present_name
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.evidence.chores import names_a_job
from memvault.policy import Use
from memvault.vault.markers import dismissed_in


@retry_on_damaged_index
def fresh_lessons(workspace: Workspace, project: str, use: Use = Use.INJECT) -> list[Lesson]:
    """Refresh the catalog, then return the project's lessons."""
    workspace.catalog.refresh()
    return lessons(workspace, project, use)


def lessons(workspace: Workspace, project: str, use: Use = Use.INJECT) -> list[Lesson]:
    """Return a project's lessons and the global instructions, the weightiest of each kind first.

    That includes those that were dismissed, and those that hold only on another machine. The empty project has only
    the global instructions.
    """
    history = history_of(workspace, project, use)
    own = list(map(_loaded, history.counted("lessons", _of_project))) if history else []
    shared = list(map(_loaded, History(workspace, (), use).counted("instructions", _of_all_projects)))
    if use is Use.INJECT and (default := default_behind(workspace)):
        inherited = (each for each in lessons(default, "") if not each.is_dismissed)
        shared += [
            new for new in inherited if not any(set(new.keys) & set(each.keys) or new.opposes(each) for each in shared)
        ]
    shared = [lesson for lesson in shared if not history or set(history.projects).isdisjoint(lesson.not_in)]
    # The project's own word wins. Where it says the same, the global one is shown, so that it has one id everywhere.
    same = [lesson for lesson in shared if any(set(lesson.keys) & set(each.keys) for each in own)]
    shared = [lesson for lesson in shared if lesson in same or not any(lesson.opposes(each) for each in own)]
    own = [lesson for lesson in own if not any(set(lesson.keys) & set(each.keys) for each in same)]
    names = _names(workspace, history.projects if history else [])
    dismissed = dismissed_in(workspace.root)
    found = [_identified(lesson, names, dismissed) for lesson in own + shared]
    now = history.now if history else max((each.evidence[0].at for each in found), default=0)
    return sorted(found, key=lambda each: (-each.weight(now) / (2 if _is_minor(each) else 1), each.text))


def history_of(workspace: Workspace, project: str, use: Use = Use.INJECT) -> History | None:
    """Return the history of the project that a name stands for, or None if the vault has nothing of it."""
    names = matching_projects(present_name(workspace, project), known_projects(workspace)) if project else set()
    return History(workspace, names, use) if names else None


def _of_project(history: History) -> list[dict[str, Any]]:
    # Imported only now, since the count is usually stored.
    from memvault.core.lessons.commands import commands
    from memvault.core.lessons.instructions import instructions
    from memvault.core.lessons.pitfalls import pitfalls

    return [asdict(lesson) for count in (commands, pitfalls, instructions) for lesson in count(history)]


def _of_all_projects(history: History) -> list[dict[str, Any]]:
    if len({note.project for note in history.notes.values()}) < 2:
        return []
    from memvault.core.lessons.instructions import instructions

    return list(map(asdict, instructions(history)))


def _loaded(stored: dict[str, Any]) -> Lesson:
    return replace(Lesson(**stored), evidence=[Sighting(*each) for each in stored["evidence"]])


def _names(workspace: Workspace, projects: list[str]) -> list[str]:
    """Return the projects' names, then those that they had before a merge or rename."""
    return [*projects, *(old for old, new in workspace.catalog.project_aliases().items() if new in projects)]


def _identified(lesson: Lesson, names: list[str], dismissed: frozenset[str]) -> Lesson:
    """Return a lesson with its id. A dismissal outlasts a change of the project's name, or of the usual wording."""
    scopes = ["", *names] if lesson.is_global else [*names, ""]
    ids = [known_fix.lesson_id(lesson.kind, scope, key) for scope in scopes for key in lesson.keys]
    return replace(
        lesson, id=ids[0], ids=ids[: len(lesson.keys)], dismissals=[each for each in ids if each in dismissed]
    )


def _is_minor(lesson: Lesson) -> bool:
    """Return True for a command whose name doesn't say that it builds, tests, lints or serves."""
    return lesson.kind == "command" and not names_a_job(lesson.keys[0].split())
