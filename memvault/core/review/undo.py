"""Takes back a verdict, by a commit that gives each file the bytes that it had before.

Other machines follow as they do any commit. A marker goes together with the return of its note, which tells them
that it was removed on purpose.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from memvault.core.notes.commit import commit
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError, NotFound
from memvault.files import decode, write_atomic
from memvault.index.catalog.origins import lineage_of
from memvault.policy import Mark
from memvault.system.state import load_state
from memvault.vault import layout, markers
from memvault.vault.git.repository import Tree
from memvault.vault.notes import frontmatter

_KEPT = 100
_NOTHING_CHANGED = "Nothing was changed."


@dataclass
class Receipt:
    token: str = ""  # names the verdict to `undo`; empty if it can't be undone


@contextmanager
def recording(workspace: Workspace, paths: Iterable[str]) -> Iterator[Receipt]:
    """Note the commits of a verdict about these files. Use it under the write lock, with everything committed."""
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
        # Any other marker keeps something private, and only a person lifts that.
        files = {
            path: each for path, each in files.items() if not markers.is_marker(path) or markers.id_in(path) in names
        }
        for path, (was, became) in files.items():
            if store.read(path) not in (was, became) or _is_overtaken(workspace, path, was, became, names):
                raise MemvaultError(f"{path} has changed since that decision", _NOTHING_CHANGED)
        for path, (was, _) in files.items():
            store.replace(path, store.read(path), was)
        commit(workspace, "Undo a review", allow_deletions=not has_vanished)
        _store(workspace, {each: before for each, before in verdicts.items() if each != after})
    return [path for path in files if not markers.is_marker(path)]


def _is_overtaken(workspace: Workspace, path: str, was: bytes | None, became: bytes | None, names: set[str]) -> bool:
    """Return True if a change to another file stands in the way. `names` are those of the notes that come back."""
    marks = workspace.catalog.marks()
    if not layout.is_note(path):
        return False
    if was is None:
        return _id_of(path, became or b"") in marks.successor
    origins = lineage_of(path, frontmatter.parse(decode(was))).origins
    others = [(origin, key) for origin, key in origins if key[1:] not in names]
    # A note that was once pruned has markers from before the verdict, which would remove it again.
    name = markers.name_of(_id_of(path, was))
    is_pruned = became is None and any(each.startswith(f"{name}-") for each in marks.markers.forgotten)
    return is_pruned or Mark.FORGOTTEN in marks.inherited(Mark.NONE, others)


def _id_of(path: str, data: bytes) -> str:
    return frontmatter.parse(decode(data)).text("id") or layout.id_by_path(path)


def _data(workspace: Workspace, tree: Tree, path: str) -> bytes | None:
    return workspace.repository.read(tree[path].blob) if path in tree else None


def _verdicts(workspace: Workspace) -> dict[str, str]:
    """Return each verdict's last commit with the commit before its first, oldest first."""
    return load_state(_file(workspace), dict, {})


def _store(workspace: Workspace, verdicts: dict[str, str]) -> None:
    write_atomic(_file(workspace), json.dumps(dict(list(verdicts.items())[-_KEPT:])).encode(), is_durable=False)


def _file(workspace: Workspace) -> Path:
    return workspace.repository.scratch / "verdicts.json"
