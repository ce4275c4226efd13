"""Takes back a verdict, by a commit that gives each file the bytes that it had before.

Other machines follow as they do any commit. A marker goes together with the return of its note, which tells them
that it was removed on purpose.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from memvault.core.capture.misplaced import Misplaced
from memvault.core.notes.commit import commit
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError, NotFound
from memvault.files import write_atomic
from memvault.index.catalog.origins import lineage_of
from memvault.policy import Mark
from memvault.system.state import load_state
from memvault.vault import layout, markers, routes
from memvault.vault.git.repository import Tree
from memvault.vault.notes import frontmatter

_KEPT = 100
_NOTHING_CHANGED = "Nothing was changed."


@dataclass
class Receipt:
    token: str = ""  # names the verdict to `undo`; empty if it can't be undone


@contextmanager
def recording(workspace: Workspace, paths: Iterable[str]) -> Iterator[Receipt]:
    """Record the block's commits as one verdict on these files. Hold the write lock, and commit everything first."""
    repository, receipt = workspace.repository, Receipt()
    before = repository.head()
    is_in_history = all(repository.read_committed(path) == workspace.store.read(path) for path in paths)
    yield receipt
    if (after := repository.head()) != before:
        receipt.token = after if is_in_history else ""
        _store(workspace, _verdicts(workspace) | {after: before if is_in_history else ""})


@retry_on_damaged_index
def undo(workspace: Workspace, token: str = "") -> list[str]:
    """Take back a verdict that was given on this machine, by default the latest. Return the paths of its notes.

    It is refused if one of them has changed since, so it never takes a later change with it.
    """
    store, repository = workspace.store, workspace.repository
    with store.writing():
        verdicts = _verdicts(workspace)
        after = token or next(reversed(verdicts), "")
        if after not in verdicts:
            raise NotFound("there is no such decision to undo", "Only those made on this machine can be, once.")
        if not verdicts[after] or repository.ask("merge-base", "HEAD", after) != after:
            raise MemvaultError("git's history lacks the notes as they were before that decision", _NOTHING_CHANGED)
        has_vanished = bool(commit(workspace).vanished)
        old, new = repository.differences(verdicts[after], after)
        files = {path: (_data(workspace, old, path), _data(workspace, new, path)) for path in sorted(old | new)}
        returning = {path: was for path, (was, became) in files.items() if was is not None and became is None}
        names = {markers.name_of(_id_of(path, data)) for path, data in returning.items()}
        names &= {markers.id_in(path) for path in files if markers.is_marker(path)}
        # Any other marker keeps something private, and only a person lifts that.
        files = {
            path: each for path, each in files.items() if not markers.is_marker(path) or markers.id_in(path) in names
        }
        changed = _changed_meanwhile(workspace, after, files) | _moved_since(workspace, after, returning)
        for path, (was, became) in files.items():
            is_changed = path in changed or store.read(path) not in (was, became)
            if is_changed or _is_overtaken(workspace, path, was, became, names):
                raise MemvaultError(f"{path} has changed since that decision", _NOTHING_CHANGED)
        for path, (was, _) in files.items():
            store.replace(path, store.read(path), was)
        commit(workspace, "Undo a review", allow_deletions=not has_vanished)
        _store(workspace, {each: before for each, before in verdicts.items() if each != after})
    return [path for path in files if not markers.is_marker(path)]


def _changed_meanwhile(workspace: Workspace, after: str, paths: Iterable[str]) -> set[str]:
    """Return those of the paths that another machine changed before it knew of a verdict.

    The files don't show that, if the verdict outweighed the change or did the same.
    """
    repository, changed = workspace.repository, set[str]()
    aware = set(repository.run("rev-list", "--ancestry-path", f"{after}..HEAD").split())
    for line in repository.run("rev-list", "--no-merges", "--parents", f"{after}..HEAD").splitlines():
        commit_id, *parents = line.split()
        if parents and commit_id not in aware:
            changed.update(*repository.differences(parents[0], commit_id))
    return changed.intersection(paths)


def _moved_since(workspace: Workspace, after: str, notes: dict[str, bytes]) -> set[str]:
    """Return the paths of those notes whose project has gone to another vault since a verdict."""
    added = workspace.repository.differences(after, "HEAD")[1]
    if not any(path.startswith(routes.FOLDER) or path == markers.moved_path(markers.id_in(path)) for path in added):
        return set()
    misplaced = Misplaced(workspace, by_transcripts=False)
    documents = {path: frontmatter.parse_bytes(data) for path, data in notes.items() if layout.is_note(path)}
    return {
        path
        for path, each in documents.items()
        if misplaced.vaults_of(each.text("project"), each.text("session_id"), False)
    }


def _is_overtaken(workspace: Workspace, path: str, was: bytes | None, became: bytes | None, names: set[str]) -> bool:
    """Return True if a change to another file stands in the way. `names` are those of the markers that go."""
    marks = workspace.catalog.marks()
    if not layout.is_note(path):
        return False
    if was is None:
        note_id = _id_of(path, became or b"")
        return note_id in marks.successor or is_marked_forgotten(workspace, note_id)
    original = layout.original_of(path)
    if (
        original != path
        and workspace.store.read(original) is None
        and is_marked_forgotten(workspace, layout.id_by_path(original))
    ):
        return True  # a note that states no id passes nothing on to its conflict copy
    origins = lineage_of(path, frontmatter.parse_bytes(was)).origins
    others = [(origin, key) for origin, key in origins if key[1:] not in names]
    # A note that was once pruned has markers from before the verdict, which would remove it again.
    name = markers.name_of(_id_of(path, was))
    is_pruned = became is None and any(each.startswith(f"{name}-") for each in marks.markers.forgotten)
    return is_pruned or Mark.FORGOTTEN in marks.inherited(Mark.NONE, others)


def _id_of(path: str, data: bytes) -> str:
    return frontmatter.parse_bytes(data).text("id") or layout.id_by_path(path)


def _data(workspace: Workspace, tree: Tree, path: str) -> bytes | None:
    return workspace.repository.read(tree[path].blob) if path in tree else None


def _verdicts(workspace: Workspace) -> dict[str, str]:
    """Return each verdict's last commit with the commit before its first, oldest first."""
    return load_state(_file(workspace), dict, {})


def _store(workspace: Workspace, verdicts: dict[str, str]) -> None:
    write_atomic(_file(workspace), json.dumps(dict(list(verdicts.items())[-_KEPT:])).encode(), is_durable=False)


def _file(workspace: Workspace) -> Path:
    return workspace.repository.scratch / "verdicts.json"
