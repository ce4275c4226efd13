"""Keeps a change that was decided on an old view of a note from undoing a newer one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from memvault.core.notes.read import resolve
from memvault.core.removal import forget
from memvault.core.review.queue import Item, Merging, Settled, paths_of, queue, settle
from memvault.core.sync.conflicts import Verdict
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError
from memvault.files import read_if_present
from memvault.model import Note, source_of
from memvault.text import digest


class Stale(MemvaultError):
    """The note or item has changed since the caller read it."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has changed since it was read", "Read it again; nothing was changed.")


@retry_on_damaged_index
def versioned(workspace: Workspace, ref: str) -> tuple[Note, str]:
    """Return a note and a hash of its files.

    Call this before reading the text. A change between the two then makes a later edit fail, and isn't overwritten.
    """
    note = resolve(workspace, ref)
    paths = workspace.catalog.parts(note.id).values() if note.kind == "session" else [note.path]
    return note, _version(workspace, paths)


@contextmanager
def unchanged(workspace: Workspace, ref: str, version: str | None) -> Iterator[None]:
    """Hold the write lock, raising Stale unless the note is at `version`. None accepts any version."""
    with workspace.store.writing():
        if version is not None:
            note, current = versioned(workspace, ref)
            if current != version:
                raise Stale(note.id)
        yield


def forget_as_seen(workspace: Workspace, ref: str, version: str) -> forget.Forgetting:
    """Forget a note, or raise Stale if it is no longer at `version`."""
    with unchanged(workspace, ref, version):
        plan = forget.plan(workspace, [resolve(workspace, ref).path])
        forget.forget(workspace, plan.notes, plan.claims)
    return plan


def item_version(workspace: Workspace, item: Item) -> str:
    """Return a hash of all the files that a review item is about."""
    return digest(item.kind, _version(workspace, paths_of(workspace, item)))


def settle_as_seen(
    workspace: Workspace, item_id: str, version: str, verdict: Verdict, merging: Merging | None = None
) -> Settled:
    """Apply a verdict, or raise Stale if the item is no longer the version that the person saw."""
    with workspace.store.writing():
        items = [item for item in queue(workspace) if item.id == item_id]
        if not (seen := [item for item in items if item_version(workspace, item) == version]):
            raise Stale("that item")
        return settle(workspace, seen, verdict, merging)


def _version(workspace: Workspace, paths: Iterable[str]) -> str:
    in_order = sorted(set(paths))
    files = [workspace.catalog.file_at(path) if source_of(path) else workspace.root / path for path in in_order]
    return digest(*(read_if_present(file) if file.is_file() else None for file in files), length=16)
