"""Restores the turns that a session's note lost because an editor saved an older version over it.

Deleting a turn by hand leaves `turns` and `ended` as they are. An old buffer sets them back to earlier values, which
tells the two cases apart, and also tells which version the user was editing.
"""

import os
from collections.abc import Iterable
from datetime import datetime

from memvault.core.workspace import Workspace
from memvault.dates import parse_time
from memvault.vault import layout
from memvault.vault.conflict_copies import conflict_copy
from memvault.vault.merge import merge_note
from memvault.vault.notes import frontmatter
from memvault.vault.sessions import captured_keys
from memvault.vault.sessions.writer import writer_of

_MOST_VERSIONS = "--max-count=2000"


def restore_turns(workspace: Workspace, paths: Iterable[str], commit: str = "") -> list[str]:
    """Merge the newer turns into each session file that has gone back since a commit, by default the last.

    Return the paths that changed. Use under the write lock.
    """
    store, restored = workspace.store, []
    for path in filter(layout.is_note, paths):
        if os.path.islink(workspace.root / path) or not os.path.isfile(workspace.root / path):
            continue
        latest = _committed(workspace, commit, path)
        if not latest or latest == (saved := (workspace.root / path).read_bytes()):
            continue
        if not (progress := _progress(saved)):
            continue
        if progress >= (_progress(latest) or progress) or _ledger_went_back(workspace, commit, saved):
            continue
        if opened := version_behind(workspace, path, saved, commit):
            merged = merge_note.merge(opened, latest, saved, one_wins=True)
            store.replace(path, saved, merged.data)
            if merged.loser is not None:  # the user changed the very lines that capture did
                copy, data = conflict_copy(path, merged.loser)
                store.replace(copy, store.read(copy), data)
            restored.append(path)
    store.apply()
    workspace.catalog.update(restored)
    return restored


def _progress(data: bytes) -> tuple[int, datetime] | None:
    """Return the `turns` and `ended` of a session's file, or None for any other file."""
    document = frontmatter.parse_bytes(data)
    turns, ended = document.text("turns"), parse_time(document.text("ended"))
    return (int(turns), ended) if document.text("kind") == "session" and turns.isdecimal() and ended else None


def _ledger_went_back(workspace: Workspace, commit: str, saved: bytes) -> bool:
    """Return True if the ledger lacks the newer turns too, as after `git revert`. Capture then adds them again."""
    note_id, part = frontmatter.parse_bytes(saved).identity
    path = captured_keys.path_of(note_id, writer_of(part))
    ledger = (workspace.root / path).read_bytes() if (workspace.root / path).is_file() else b""
    return not ledger or not ledger.startswith(_committed(workspace, commit, path))


def version_behind(workspace: Workspace, path: str, saved: bytes, commit: str = "") -> bytes | None:
    """Return the committed version of a session's file that `saved` was edited from, or None.

    That is the earliest version with the same `turns` and `ended`.
    """
    found, progress = None, _progress(saved)
    if not progress:
        return None
    for earlier in workspace.repository.ask("rev-list", _MOST_VERSIONS, commit or "HEAD", "--", path).split():
        reached = _progress(data := _committed(workspace, earlier, path))
        if reached == progress:
            found = data
        elif reached and reached < progress:
            break
    return found


def _committed(workspace: Workspace, commit: str, path: str) -> bytes:
    repository = workspace.repository
    if not commit:
        return repository.read_committed(path) or b""
    entry = repository.tree(commit, path).get(path)
    return repository.read(entry.blob) if entry and entry.is_file else b""
