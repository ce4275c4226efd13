"""A note's earlier versions, which git keeps."""

import difflib
from dataclasses import dataclass, replace
from itertools import pairwise

from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import resolve
from memvault.core.notes.secrets import without_secrets
from memvault.core.notes.write import put_version, require_in_history
from memvault.core.projects.resolve import present_name
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound, UsageError
from memvault.files import decode
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.vault import layout
from memvault.vault.notes import frontmatter
from memvault.vault.notes.escape import unescape

_FORMAT = "--format=%x01%H %cI %s"
_RECENT_COMMITS = "--max-count=1000"
_MOST_LINES = 400  # of one change


@dataclass(frozen=True)
class Version:
    commit: str
    date: str
    action: str
    path: str
    id: str = ""
    title: str = ""


@dataclass(frozen=True)
class Change:
    version: Version
    difference: str


@dataclass(frozen=True)
class Changes:
    changes: list[Change]  # newest first
    total: int


@retry_on_damaged_index
def versions(workspace: Workspace, ref: str) -> list[Version]:
    """Return a note's versions, newest first, following renames."""
    return _versions(workspace, resolve(workspace, ref))


@retry_on_damaged_index
def activity(workspace: Workspace, project: str, limit: int) -> list[Version]:
    """Return the latest changes to a project's notes and to the global ones, leaving out forgotten notes."""
    workspace.catalog.refresh()
    notes = workspace.catalog.find(NoteQuery(is_bare=False), use=Use.OPEN)
    admitted = Filters(project=present_name(workspace, project)).admit(notes)
    known = {note.path: note for note, ok in zip(notes, admitted, strict=True) if ok or not note.project}
    found = _log(workspace, _RECENT_COMMITS, "--no-renames")
    return [_named(version, known[version.path]) for version in found if version.path in known][:limit]


def changes(workspace: Workspace, note: Note, limit: int, offset: int = 0) -> Changes:
    """Return one page of a note's versions, each with what it changed."""
    every = versions(workspace, note.path)
    wanted = every[offset : offset + limit + 1]  # one more, to compare the page's oldest with
    texts = [unescape(text_at(workspace, version)) for version in wanted]
    differences = [_short_difference(before, after) for after, before in pairwise(texts)]
    if texts:
        differences.append(_short_difference("", frontmatter.parse(texts[-1]).body.strip()))
    found = [Change(version, shown) for version, shown in zip(wanted[:limit], differences, strict=False)]
    return Changes(found, len(every))


def text_at(workspace: Workspace, version: Version) -> str:
    return workspace.redactor.redact(decode(_bytes_at(workspace, version)))


@retry_on_damaged_index
def difference(workspace: Workspace, ref: str, revision: str = "") -> str:
    """Return a unified diff from a version, by default the one before, to the note as it is now."""
    note = resolve(workspace, ref)
    version = _choose(workspace, note, revision)
    now = workspace.redactor.redact(decode(workspace.store.read(note.path) or b""))
    before = text_at(workspace, version).splitlines()
    return "\n".join(difflib.unified_diff(before, now.splitlines(), version.commit, "now", lineterm=""))


@retry_on_damaged_index
def revert(workspace: Workspace, ref: str, revision: str = "") -> Note:
    """Put a note back to a version, by default the one before. The replaced version stays in git's history."""
    with workspace.store.writing():
        note = resolve(workspace, ref)
        if note.kind == "session":
            raise UsageError(f"{note.id} is a session, whose later turns would be lost", "Edit its file by hand.")
        require_in_history(workspace, note, workspace.store.read(note.path))
        _, earlier = without_secrets(workspace, note.path, _bytes_at(workspace, _choose(workspace, note, revision)))
        put_version(workspace, note.path, earlier)
        commit_if_possible(workspace, "Revert")
    return resolve(workspace, note.path)


def _short_difference(before: str, after: str) -> str:
    unified = difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=1)
    lines = ["…" if line.startswith("@@") else line for line in unified][3:]  # without the header
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"… {len(lines) - _MOST_LINES:,} more lines"]
    return "\n".join(lines)


def _choose(workspace: Workspace, note: Note, revision: str) -> Version:
    """Return the version that `revision` names or, if it is empty, the newest that differs from the file."""
    current = workspace.store.read(note.path)
    for version in _versions(workspace, note):
        is_wanted = version.commit.startswith(revision[:12]) if revision else _bytes_at(workspace, version) != current
        if is_wanted:
            return version
    cause = f"{note.id} has no version {revision}" if revision else f"{note.id} has no earlier version"
    raise NotFound(cause, f"`memvault history {note.id}` lists them.")


def _versions(workspace: Workspace, note: Note) -> list[Version]:
    found = _log(workspace, "--follow", "--full-history", "--", note.path)
    # Git takes a new note that resembles another for a copy of it, so stop where this one was created.
    own = next((index + 1 for index, version in enumerate(found) if version.action == "created"), len(found))
    return [_named(version, note) for version in found[:own]]


def _named(version: Version, note: Note) -> Version:
    return replace(version, id=note.id, title=note.title)


def _bytes_at(workspace: Workspace, version: Version) -> bytes:
    entry = workspace.repository.tree(version.commit, version.path).get(version.path)
    return workspace.repository.read(entry.blob) if entry else b""


def _log(workspace: Workspace, *arguments: str) -> list[Version]:
    actions = {"A": "created", "C": "created", "M": "changed", "R": "renamed"}
    found = []
    output = workspace.repository.ask("log", _FORMAT, "--name-status", "-z", "--no-show-signature", *arguments)
    for entry in output.split("\x01")[1:]:
        header, _, listing = entry.partition("\0")
        commit_id, date, _ = f"{header} ".split(" ", 2)
        fields = iter(filter(None, listing.lstrip("\n").split("\0")))
        for status in fields:
            path = next(fields)
            if status[0] in "RC":  # a rename or copy lists the old path, then the new
                path = next(fields)
            if status[0] in actions and layout.is_note(path):
                found.append(Version(commit_id[:12], date, actions[status[0]], path))
    return found
