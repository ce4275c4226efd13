"""What a user decides about a lesson: to dismiss it, or to keep it as a memory. Only this is stored in the vault."""

from dataclasses import replace

from memvault.core.lessons.learn import lessons
from memvault.core.lessons.lesson import Lesson
from memvault.core.memory import provenance
from memvault.core.memory.save import Draft, Saved, save
from memvault.core.notes.commit import commit_if_possible
from memvault.core.projects.resolve import known_projects
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound, UsageError
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.text import one_line
from memvault.vault import layout, markers

_SHORTEST_PREFIX = 4
_MEMORY_KINDS = {"instruction": "preference", "pitfall": "warning", "command": "fact"}


@retry_on_damaged_index
def dismiss(workspace: Workspace, ref: str, project: str = "", undo: bool = False) -> Lesson:
    """Stop telling a lesson, on every machine, or with `undo` tell it again."""
    with workspace.store.writing():
        lesson, _ = _resolve(workspace, ref, project)
        dismissals = [] if undo else list(dict.fromkeys(lesson.dismissals + lesson.ids))
        for name in {*lesson.dismissals, *dismissals}:
            path = markers.path_of(name, layout.DISMISSED)
            workspace.store.replace(path, workspace.store.read(path), f"{name}\n".encode() if dismissals else None)
        commit_if_possible(workspace, "Restore a lesson" if undo else "Dismiss a lesson")
    return replace(lesson, dismissals=dismissals)


@retry_on_damaged_index
def keep(workspace: Workspace, ref: str, project: str = "") -> Saved:
    """Save a lesson as a memory, which stays when its sessions go. It is private if one of them is."""
    lesson, project = _resolve(workspace, ref, project)
    queries = (NoteQuery(id=each.shown_in, is_session=True) for each in lesson.evidence)
    notes = [note for query in queries for note in workspace.catalog.find(query, use=Use.INJECT)]
    sessions = list(dict.fromkeys(note.session_id for note in notes if note.session_id))
    text = f"{lesson.text} works here." if lesson.kind == "command" else lesson.text
    text = f"On {' and '.join(lesson.machines)}, {text}" if lesson.machines else text
    tags = provenance.tags_from(workspace, *sessions)
    scope = "" if lesson.is_global else project
    return save(workspace, Draft(text, _MEMORY_KINDS[lesson.kind], scope, tags=tags, extra={"also_from": sessions}))


def _resolve(workspace: Workspace, ref: str, project: str) -> tuple[Lesson, str]:
    """Return the lesson with this id or prefix of one, and its project. `project` is searched first."""
    workspace.catalog.refresh()
    wanted = ref.strip().lower()
    if len(wanted) < _SHORTEST_PREFIX:
        raise UsageError(f"a lesson's id has at least {_SHORTEST_PREFIX} characters", "`memvault lessons` lists them.")
    for name in dict.fromkeys([project, *sorted(known_projects(workspace))]):
        fitting = [lesson for lesson in lessons(workspace, name) if lesson.id.startswith(wanted)]
        if len(fitting) > 1:
            raise UsageError(f"several lessons start with {wanted}", "Give more of the id.")
        if fitting:
            return fitting[0], name
    raise NotFound(f"no lesson has the id {one_line(ref, 40)}", "`memvault lessons` lists them.")
