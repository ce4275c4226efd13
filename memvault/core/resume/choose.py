"""Finds the session to resume, and its transcript if this machine still has one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from memvault.core.capture.scan import scan, transcripts
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import list_notes, resolve
from memvault.core.notes.resumed_chain import continuations, documents
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import Busy, GitError, MemvaultError, NotFound, UsageError
from memvault.events import Reading, ToolCall
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note, known_to_host
from memvault.policy import Use
from memvault.transcripts import READERS, Reader
from memvault.transcripts.common.reader import UUID
from memvault.vault.sessions.captured_keys import Ledger

_RECENT = 10


@dataclass(frozen=True)
class Original:
    """A host's own transcript of a session."""

    path: Path
    cwd: str


@retry_on_damaged_index
def recent(workspace: Workspace, project: str) -> list[tuple[Note, str]]:
    """Return a project's latest sessions, each with its machine. A resumed one is listed as its latest copy."""
    found = []
    for note in list_notes(workspace, Filters(kind="session", project=project), use=Use.FIND):
        copy = _goes_on_in(workspace, note)
        if not note.is_subagent and not (copy and copy.project == note.project):
            found.append((note, documents(workspace, note)[-1].text("machine")))
        if len(found) == _RECENT:
            break
    return found


def session_named(workspace: Workspace, ref: str) -> Note:
    """Return the session that `ref` names, or in which the note that it names was saved."""
    try:
        note = resolve(workspace, ref)
    except NotFound:
        # A session that was killed, or that ran without hooks, may not be captured yet.
        if not UUID.fullmatch(ref) or not (files := dict(_files_named(ref, list(READERS)))):
            raise
        scan(workspace, files)
        note = resolve(workspace, ref)
    if note.kind == "session":
        return note
    query = NoteQuery(session_id=note.session_id, is_session=True)
    if not note.session_id or not (sessions := workspace.catalog.find(query, use=Use.OPEN)):
        raise UsageError(f"{note.id} is a {note.kind}, not a session", "`memvault list --kind session` lists those.")
    return resolve(workspace, sessions[0].id)


def brought_up_to_date(workspace: Workspace, session: Note) -> Note:
    """Capture the turns of a session that only its transcript has so far, and return its note."""
    files = dict(_files_named(known_to_host(session.session_id), [session.host]))
    if files:
        with suppress(Busy, GitError):  # what the note has already may be enough
            scan(workspace, files)
    return resolve(workspace, session.id) if files else session


def latest_copy(workspace: Workspace, session: Note) -> Note:
    """Return the copy in which a session was last continued from its end, or the session itself."""
    seen = {session.id}
    while (copy := _goes_on_in(workspace, session)) and copy.id not in seen:
        seen.add(copy.id)
        session = brought_up_to_date(workspace, resolve(workspace, copy.id))
    return session


def whole_transcripts(workspace: Workspace, session: Note) -> Iterator[Original]:
    """Yield each local transcript of a session that has all of its captured events."""
    session_id = known_to_host(session.session_id)
    # The keys of an imported copy, and the one that only keeps a ledger from being empty, are in no transcript.
    captured = {key for key in Ledger.load(workspace.root, session.id).turn_of if ":" not in key} - {session.id}
    for path, reader in () if session.is_subagent else _files_named(session_id, [session.host]):
        with suppress(MemvaultError, OSError):
            for each in reader.read(path, Reading()):
                if each.session_id != session_id:
                    continue
                keys, ended = set(), each.started
                for event in each.events:
                    keys |= {event.key, event.twin, event.result_key if isinstance(event, ToolCall) else ""}
                    ended = max(ended, event.at or ended)
                if keys and (captured <= keys if captured else ended >= session.updated):
                    yield Original(path, each.cwd)


def last_turn(workspace: Workspace, session: Note) -> int:
    return facts.last_turns(workspace.catalog, NoteQuery(id=session.id)).get(session.id, 0)


def _goes_on_in(workspace: Workspace, session: Note) -> Note | None:
    copies = continuations(workspace, session)
    return next((copy for copy, turn in reversed(copies) if turn >= last_turn(workspace, session)), None)


def _files_named(session_id: str, hosts: list[str]) -> Iterator[tuple[Path, Reader]]:
    """Yield the transcripts whose paths have a session's id or its start, and databases, which may hold any."""
    if len(session_id) < 4 or not (hosts := [host for host in hosts if host in READERS]):
        return
    for path, reader in transcripts().items():  # only those that a sweep would read
        is_named = session_id in (path.parent.name, path.stem) or session_id in path.name
        is_named = is_named or path.stem.endswith(f"-{session_id[:8]}")
        if reader.host in hosts and (is_named or (path.suffix == ".db" and len(hosts) == 1)):
            yield path, reader
