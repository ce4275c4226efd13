"""Finds a project's deleted notes in git's history. A marker names no project, but its deleted note did."""

import re
from functools import lru_cache
from pathlib import Path

from memvault.core.workspace import Workspace
from memvault.files import decode
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Use
from memvault.vault import layout, markers
from memvault.vault.git.repository import Repository
from memvault.vault.notes import frontmatter
from memvault.vault.notes.frontmatter import Document

_DELETION = re.compile(r":100\d+ \d+ (\w+) \w+ D\0([^\0]+)")


def has_any(workspace: Workspace, names: set[str]) -> bool:
    """Return True if the vault's history has a deleted note of the project with these names."""
    return any(document.text("project") in names for _, document in _deleted(workspace))


def markers_of(source: Workspace, target: Workspace, names: set[str]) -> list[str]:
    """Return the paths of the markers that may belong to the project: all but those known to belong to another."""
    known = source.catalog.markers()
    others = {name for moved in known.moved for name in (moved, markers.final_id(moved))}
    for path, document in _deleted(source):
        if layout.is_note(path) and document.text("project") not in names:
            others |= _marker_names(document.text("id") or layout.id_by_path(path), document.text("session_id"))
    for note in source.catalog.find(NoteQuery(is_own=True), use=Use.OPEN):
        if note.stated_project not in names:
            others |= _marker_names(note.id, note.session_id if note.kind == "session" else "")
    kept = {markers.name_of(note.id) for note in target.catalog.find(NoteQuery(is_own=True), use=Use.OPEN)}
    return sorted(
        path
        for path in known.paths()
        if (name := markers.id_in(path)) not in others and not (name in kept and path.startswith(layout.FORGOTTEN))
    )


def paths_in_history(source: Workspace, target: Workspace, names: set[str]) -> list[str]:
    """Return the paths of the project's notes and ledgers that are in the history and no longer on disk."""
    moved, found, ids = source.catalog.markers().moved, set[str](), set[str]()
    for path, document in _deleted(source):
        note_id = document.text("id")
        went_along = (
            markers.name_of(note_id) in moved and target.catalog.parts(note_id) and not document.text("project")
        )
        if document.text("project") in names or went_along:
            found.add(path)
            ids.add(note_id)
    found |= {path for path, _ in _deleted(source) if path.startswith(layout.LEDGERS) and markers.id_in(path) in ids}
    return sorted(path for path in found if not (source.root / path).exists())


def _marker_names(note_id: str, session_id: str) -> set[str]:
    return {markers.name_of(note_id), markers.final_id(note_id), *map(markers.private_id, (note_id, session_id))}


def _deleted(workspace: Workspace) -> list[tuple[str, Document]]:
    return _deleted_before(workspace.root, workspace.repository.head())


@lru_cache(maxsize=1)
def _deleted_before(root: Path, head: str) -> list[tuple[str, Document]]:
    """Return the path and last properties of each file that a commit deleted or renamed."""
    repository = Repository(root)
    options = "--raw", "--no-abbrev", "-z", "--no-renames", "-m", "--diff-filter=D", "--format="
    try:
        found = dict.fromkeys(_DELETION.findall(repository.run("log", *options, head))) if head else {}
        texts = ((path, decode(repository.read(blob)) if layout.is_note(path) else "") for blob, path in found)
        return [(path, Document(frontmatter.parse(text).meta, "")) for path, text in texts]
    finally:
        repository.close()
