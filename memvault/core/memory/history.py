"""A note's earlier versions, which git keeps."""

import difflib
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath

from memvault.core.memory import restoring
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
from memvault.text import one_line, printable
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
    versions: list[Version]  # all of the note's, without titles


@retry_on_damaged_index
def versions(workspace: Workspace, ref: str, limit: int | None = None) -> list[Version]:
    """Return a note's versions, newest first, following renames."""
    note = resolve(workspace, ref)
    return [_named(workspace, version, note) for version in _versions(workspace, note)[:limit]]


@retry_on_damaged_index
def version_of(workspace: Workspace, ref: str, revision: str) -> tuple[Version, str]:
    """Return one version of a note and its body, which is still escaped."""
    note = resolve(workspace, ref)
    version = _named(workspace, _choose(workspace, note, revision), note)
    return version, frontmatter.parse(text_at(workspace, version)).body.strip("\n")


@retry_on_damaged_index
def activity(workspace: Workspace, project: str, limit: int) -> list[Version]:
    """Return the latest changes to a project's notes and to the global ones, leaving out forgotten notes."""
    workspace.catalog.refresh()
    notes = workspace.catalog.find(NoteQuery(is_bare=False), use=Use.OPEN)
    admitted = Filters(project=present_name(workspace, project)).admit(notes)
    known = {note.path: note for note, ok in zip(notes, admitted, strict=True) if ok or not note.project}
    found = [version for version in _log(workspace, _RECENT_COMMITS, "--no-renames") if version.path in known]
    return [_named(workspace, version, known[version.path]) for version in found[:limit]]


def changes(workspace: Workspace, note: Note, limit: int, offset: int = 0) -> Changes:
    """Return one page of a note's versions, each with what it changed."""
    every = _versions(workspace, note)
    # One more, to compare the page's oldest with.
    wanted = [_named(workspace, version, note) for version in every[offset : offset + limit + 1]]
    texts = [unescape(text_at(workspace, version)) for version in wanted]
    differences = [_short_difference(before, after) for after, before in pairwise(texts)]
    if texts:
        differences.append(_short_difference("", frontmatter.parse(texts[-1]).body.strip()))
    found = [Change(version, shown) for version, shown in zip(wanted[:limit], differences, strict=False)]
    return Changes(found, every)


def text_at(workspace: Workspace, version: Version) -> str:
    """Return a version's whole file as redacted text."""
    return _redacted(workspace, _bytes_at(workspace, version))


@retry_on_damaged_index
def difference(workspace: Workspace, ref: str, revision: str = "", other: str = "") -> str:
    """Return a unified diff from a version, by default the one before, to another or to the note as it is now."""
    note = resolve(workspace, ref)
    version, later = _choose(workspace, note, revision), _choose(workspace, note, other) if other else None
    after = text_at(workspace, later) if later else _redacted(workspace, workspace.store.read(note.path) or b"")
    lines = unescape(text_at(workspace, version)).splitlines(), unescape(after).splitlines()
    return "\n".join(difflib.unified_diff(*lines, version.commit, later.commit if later else "now", lineterm=""))


@retry_on_damaged_index
def revert(workspace: Workspace, ref: str, revision: str = "") -> tuple[Note, bool]:
    """Put back a version's text, by default the last that differs. Return the note, and whether it changed.

    What was decided about the note since stays: see `restoring`. The replaced version stays in git's history.
    """
    with workspace.store.writing():
        note = resolve(workspace, ref)
        if note.kind == "session":
            raise UsageError(f"{note.id} is a session, whose later turns would be lost", "Edit its file by hand.")
        current = workspace.store.read(note.path) or b""
        require_in_history(workspace, note, current)
        wanted = _choose(workspace, note, revision) if revision else None
        files, restored = [current], None
        for version in _versions(workspace, note):
            files.append(_bytes_at(workspace, version))
            if wanted in (None, version) and ((restored := restoring.restored(files)) or wanted):
                break
        else:
            raise NotFound(f"{note.id} has no earlier text", "A pin is taken back with `memvault unpin`.")
        if restored:
            put_version(workspace, note.path, without_secrets(workspace, note.path, restored)[1])
            commit_if_possible(workspace, "Revert")
        return resolve(workspace, note.path), workspace.store.read(note.path) != current


def _redacted(workspace: Workspace, data: bytes) -> str:
    return workspace.redactor.redact(printable(decode(data)))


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
    found = found[:own]
    # After a merge the newest commit may be the one whose text lost, and the log leaves merges out.
    repository = workspace.repository
    if not found or repository.read_committed(note.path) in (None, _bytes_at(workspace, found[0])):
        return found
    commit_id, date = repository.ask("log", "-1", "--format=%H %cI", "--no-show-signature", "--", note.path).split()
    merged = Version(commit_id[:12], date, "merged", note.path)
    current = next((each for each in found if each.commit == merged.commit), merged)
    return [current, *(each for each in found if each != current)]


def _named(workspace: Workspace, version: Version, note: Note) -> Version:
    """Return a version with the note's id, and the title that the note had then."""
    document = frontmatter.parse(printable(decode(_bytes_at(workspace, version))))
    heading = re.search(r"(?m)^# +(.+)", document.body[:2000])
    title = document.text("title") or (unescape(heading[1]) if heading else PurePosixPath(version.path).stem)
    return replace(version, id=note.id, title=one_line(workspace.redactor.redact(title), 200))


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
