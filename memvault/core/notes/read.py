"""Lists notes, finds one by any of its names, and reads it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from memvault.core.notes import session_days
from memvault.core.notes.filters import Filters
from memvault.core.notes.future_dates import newest_first
from memvault.core.projects.resolve import present_name
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import NotFound, UsageError
from memvault.files import decode, read_if_present
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note, Turn
from memvault.policy import Use
from memvault.text import digest, printable
from memvault.vault.notes import frontmatter
from memvault.vault.notes.escape import unescape
from memvault.vault.sessions import description, turns
from memvault.vault.sessions.captured_keys import Ledger
from memvault.vault.sessions.writer import writer_of

_TURNS_AROUND = 1


@dataclass(frozen=True)
class Content:
    note: Note
    turns: list[Turn]  # empty unless the note is a session
    text: str
    last_turn: int
    subagents: list[Note]
    escaped_turns: list[Turn] = field(default_factory=list)  # all of the session's, for the parser of tool calls

    @property
    def local_text(self) -> str:
        """Return `text` with the turns' times in the user's zone."""
        return "\n\n".join(each.heading + each.text for each in self.turns) or self.text

    def with_turns(self, shown: list[Turn]) -> "Content":
        """Return the content with these turns as its text."""
        return replace(self, turns=shown, text="\n\n".join(each.utc_heading + each.text for each in shown))


@retry_on_damaged_index
def list_notes(workspace: Workspace, filters: Filters, *, use: Use) -> list[Note]:
    """Return the notes that pass the filters, most recently active first. `filters.state` is left to the caller."""
    workspace.catalog.refresh()
    filters = replace(filters, project=present_name(workspace, filters.project))
    query = NoteQuery() if filters.kind.lower() == "entity" else NoteQuery(is_bare=False)
    notes = _whole(workspace.catalog.find(query, use=use))
    admitted = [note for note, ok in zip(notes, filters.admit(notes), strict=True) if ok]
    if filters.since or filters.until:
        active = {note.path for note in session_days.active_in(workspace, notes, *filters.span())}
        admitted = [note for note in admitted if note.path in active]
    in_parts = set(facts.sessions_in_several_files(workspace.catalog))
    admitted = [with_own_outcome(workspace, note) if note.id in in_parts else note for note in admitted]
    return newest_first(workspace, admitted)


def resolve(workspace: Workspace, ref: str) -> Note:
    """Return the note that `ref` names: an id, a host's session id, a unique prefix of either, or a path."""
    catalog, name = workspace.catalog, printable(ref).strip()
    catalog.refresh()
    queries = [NoteQuery(id=name), NoteQuery(session_id=name, is_session=True)] if name else []
    for query in queries:
        if notes := _whole(catalog.find(query, use=Use.OPEN)):
            return _only(notes)
    if name.lower().endswith(".md") or name.startswith("..") or "/" in name:
        path = os.path.relpath(name, workspace.root) if Path(name).is_absolute() else name.removeprefix("./")
        catalog.file_at(path)  # refuses what leads outside
        for each in (path, f"{path}.md"):
            if notes := catalog.find(NoteQuery(path=each), use=Use.OPEN):
                return notes[0]
    notes = _whole(catalog.find(NoteQuery(id_prefix=name.lower()), use=Use.OPEN)) if name else []
    if len({note.id for note in notes}) > 1:
        raise NotFound(
            f"{name} fits {len(notes)} notes", f"Use more of the id: {', '.join(note.id for note in notes[:5])}."
        )
    if not notes:
        raise NotFound(f"no note has the id or path {name!r}", "Search, or list the notes, to find its id.")
    return _only(notes)


def require_one_copy(workspace: Workspace, note: Note) -> None:
    """Raise if another file has this note's id, since an action on the id would affect that file too."""
    files = workspace.catalog.find(NoteQuery(id=note.id), use=Use.OPEN)
    if len(files) > (len({file.part for file in files}) if note.kind == "session" else 1):
        raise _two_files(files, "Settle that with `memvault review`, or take the `id` line out of the copy.")


def _only(notes: list[Note]) -> Note:
    if len(notes) > 1:
        raise _two_files(notes, "Give the path of the one that you mean. `memvault review` can give each its own id.")
    return notes[0]


def _two_files(files: list[Note], remedy: str) -> NotFound:
    return NotFound(f"several files have the id {files[0].id}: {', '.join(file.path for file in files[:5])}", remedy)


@retry_on_damaged_index
def read(workspace: Workspace, ref: str, turn: int | None = None) -> Content:
    """Return a whole note, or one turn of a session with those on either side."""
    note = resolve(workspace, ref)

    if note.kind != "session":
        return Content(note, [], unescape(escaped_body(workspace, note.path)).strip("\n"), 0, [])
    joined = escaped = escaped_turns(workspace, note)
    last = max((each.number for each in joined), default=0)
    if turn is not None:
        if not any(each.number == turn for each in joined):
            raise UsageError(f"session {note.id} has no turn {turn}", f"Its last turn is {last}.")
        joined = [each for each in joined if abs(each.number - turn) <= _TURNS_AROUND]
    shown = [replace(each, text=unescape(each.text)) for each in joined]
    subagents = _whole(workspace.catalog.find(NoteQuery(parent_id=note.id, is_session=True), use=Use.OPEN))
    return Content(note, [], "", last, subagents, escaped).with_turns(shown)


def escaped_body(workspace: Workspace, path: str) -> str:
    """Return a file's body, redacted but still escaped.

    The escapes tell a real tool call from a message that looks like one.
    """
    text = printable(decode(read_if_present(workspace.catalog.file_at(path)) or b""))
    return workspace.redactor.redact(frontmatter.parse(text).body)


def _whole(files: list[Note]) -> list[Note]:
    """Return one note for each session, however many files it has."""
    notes: dict[str, Note] = {}
    # The last file to say how the session ended is right, whichever machine wrote it.
    outcomes = {note.id: note.outcome for note in sorted(files, key=lambda note: note.updated) if note.outcome}
    for note in files:
        key = note.id if note.kind == "session" else note.path
        notes[key] = replace(_joined(notes[key], note), outcome=outcomes.get(key, "")) if key in notes else note
    return list(notes.values())


def _joined(first: Note, later: Note) -> Note:
    tags = tuple(dict.fromkeys(first.tags + later.tags))
    files = tuple(dict.fromkeys(first.files + later.files))
    inline_tags = tuple(dict.fromkeys(first.inline_tags + later.inline_tags))
    return replace(first, updated=max(first.updated, later.updated), tags=tags, inline_tags=inline_tags, files=files)


def written_outcome(workspace: Workspace, session: Note) -> str:
    """Return the outcome that the user wrote into one of a session's files, or "" if there is none."""
    ledger = Ledger.load(workspace.root, session.id)
    files = workspace.catalog.find(NoteQuery(id=session.id, is_session=True), use=Use.OPEN)
    for file in sorted(files, key=lambda note: note.updated, reverse=True):
        if file.outcome and digest(file.outcome) not in ledger.outcomes:
            document = frontmatter.parse_bytes(read_if_present(workspace.catalog.file_at(file.path)))
            if description.has_own_outcome(document, ledger):
                return file.outcome
    return ""


def with_own_outcome(workspace: Workspace, session: Note) -> Note:
    """Return a session with the user's outcome, which outranks what memvault wrote into a later file."""
    return replace(session, outcome=written_outcome(workspace, session) or session.outcome)


def escaped_turns(workspace: Workspace, session: Note) -> list[Turn]:
    """Return a session's turns while they are still escaped, as the parser of tool calls needs them."""
    return turns.join_escaped(_bodies(workspace, session))


def _bodies(workspace: Workspace, session: Note) -> Iterator[tuple[str, str]]:
    """Yield the writer and body of each of a session's files. A copy of a file counts as another writer's."""
    parts = workspace.catalog.parts(session.id)
    for file in workspace.catalog.find(NoteQuery(id=session.id, is_session=True), use=Use.OPEN):
        yield writer_of(file.part) if parts[file.part] == file.path else file.path, escaped_body(workspace, file.path)
