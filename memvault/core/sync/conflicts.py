"""Lists conflict copies, shows how each differs from its note, and settles them."""

import difflib
import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from memvault.core.notes.old_buffers import version_behind
from memvault.core.notes.write import put_version
from memvault.core.workspace import Workspace
from memvault.errors import Unparsable
from memvault.files import Editable, decode
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.system.inotify import is_local
from memvault.vault import layout, markers
from memvault.vault.git import commit_checks
from memvault.vault.merge import merge_note
from memvault.vault.notes import frontmatter

Verdict = Literal["approve", "reject", "dismiss"]


@dataclass(frozen=True)
class Copy:
    id: str
    path: str
    original: str  # the path of the file that it competes with, which may be gone


# For each folder, its stamp when it was listed, its conflict copies and its subfolders.
_listed: WeakKeyDictionary[Workspace, dict[str, tuple[int, list[str], list[str]]]] = WeakKeyDictionary()


def copies(workspace: Workspace) -> list[Copy]:
    workspace.catalog.refresh()
    paths = sorted(path for path in _named_as_copies(workspace) if not path.startswith(".trash/"))
    return [Copy(layout.id_by_path(path), path, _original_of(workspace, path)) for path in paths] + _same_id(workspace)


def _named_as_copies(workspace: Workspace) -> Iterator[str]:
    """Yield the files that have a conflict copy's name. A server lists only the folders that have changed since."""
    stamps = facts.folder_stamps(workspace.catalog) if is_local(str(workspace.root)) else {}
    listed, waiting = _listed.setdefault(workspace, {}), [""]
    while waiting:
        stamp = stamps.get(os.fsencode((folder := waiting.pop())[:-1]), 0)
        if not stamp or folder not in listed or listed[folder][0] != stamp:
            files, folders = layout.entries_of(workspace.root, folder)
            listed[folder] = stamp, [path for path in files if layout.original_of(path) != path], folders
        yield from listed[folder][1]
        waiting += listed[folder][2]


def _same_id(workspace: Workspace) -> list[Copy]:
    """Return the files that have another file's id, as copying a note in Obsidian or Dropbox leaves them.

    An id that memvault didn't make is left alone: a template gives one to many notes.
    """
    found = []
    for note_id, part in facts.ids_in_several_files(workspace.catalog):
        files = workspace.catalog.find(NoteQuery(id=note_id, is_own=True), use=Use.OPEN)
        original = workspace.catalog.parts(note_id)[part]  # the file that capture adds to
        if markers.name_of(note_id) == note_id:
            paths = (file.path for file in files if file.part == part and file.path != original)
            found += [Copy(layout.id_by_path(path), path, original) for path in paths]
    return found


def _with_own_id(data: bytes) -> bytes:
    """Return a copied note as a note of its own. A copy of a session becomes a plain note."""
    file = Editable(data)
    changes: dict[str, str | None] = {"id": secrets.token_hex(6)}
    if frontmatter.parse(file.text).text("kind") == "session":
        changes |= {"kind": "note", "part": None}
    return file.encode(frontmatter.edit(file.text, changes))


def difference(workspace: Workspace, item: Copy) -> str:
    """Return a unified diff of what approving the copy would change."""
    current, approved = workspace.store.read(item.original) or b"", _approved(workspace, item)
    if not all(commit_checks.is_text(item.original, data) for data in (current, approved)):
        return f"Not text: {len(current):,} bytes as it is, and {len(approved):,} in the copy."
    before, after = (workspace.redactor.redact(decode(data)).splitlines() for data in (current, approved))
    return (
        "\n".join(difflib.unified_diff(before, after, item.original, item.path, lineterm="", n=2)) or "No difference."
    )


def settle(workspace: Workspace, items: Sequence[Copy], verdict: Verdict) -> None:
    """Apply a verdict to conflict copies. Call it under the write lock.

    `approve` takes the copy's version, `reject` keeps the note's, and `dismiss` keeps both.
    """
    store = workspace.store
    for item in items:
        copy = store.read(item.path)
        if copy is None:
            continue
        if verdict == "dismiss" and layout.original_of(item.path) == item.path:
            store.replace(item.path, copy, _with_own_id(copy))
        elif verdict == "dismiss" or (verdict == "approve" and (workspace.root / item.original).is_dir()):
            store.move(item.path, copy, layout.kept_copy_path(item.path), _with_keys(copy, {"conflict_of": None}))
        else:
            if verdict == "approve":
                put_version(workspace, item.original, _approved(workspace, item))
            store.delete(item.path)
        store.apply()
    workspace.catalog.refresh()


def _original_of(workspace: Workspace, path: str) -> str:
    """Return the path of the file that a copy competes with, following it by id if it has moved."""
    if layout.is_note(path):
        document = frontmatter.parse_bytes(workspace.store.read(path))
        if found := workspace.catalog.parts(document.text("conflict_of")).get(document.text("part")):
            return found
    return layout.original_of(path)


def _approved(workspace: Workspace, item: Copy) -> bytes:
    """Return the copy's version, merged with whatever the note has gained since the conflict."""
    store, repository = workspace.store, workspace.repository
    copy, current = store.read(item.path) or b"", store.read(item.original)
    if not layout.is_note(item.path):
        return copy
    if layout.original_of(item.path) == item.path:
        return _merged_with_original(workspace, item, copy, current or b"")
    if original_id := frontmatter.parse_bytes(copy).text("conflict_of"):
        copy = _with_keys(copy, {"id": original_id, "conflict_of": None})
    added = repository.ask("rev-list", "--full-history", "--topo-order", "HEAD", "--", item.path).split()
    original = layout.original_of(item.path)
    then = repository.tree(added[-1], original).get(original) if added else None
    if then is None or current is None:
        return copy
    return merge_note.merge(repository.read(then.blob), copy, current, one_wins=True).data


def _merged_with_original(workspace: Workspace, item: Copy, copy: bytes, current: bytes) -> bytes:
    """Return a same-id copy as approving would leave it. A session keeps the turns that came after the copying."""
    if frontmatter.parse_bytes(copy).text("kind") != "session":
        return copy
    return merge_note.merge(version_behind(workspace, item.original, copy), copy, current, one_wins=True).data


def _with_keys(data: bytes, changes: dict[str, str | None]) -> bytes:
    file = Editable(data)
    try:
        return file.encode(frontmatter.edit(file.text, changes)) if "conflict_of" in file.text else data
    except Unparsable:
        return data
