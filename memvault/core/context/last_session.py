"""Chooses where work stopped: the branch's last substantial session, or a handoff that no such session has followed."""

import json
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from memvault import __version__, dates, local_time
from memvault.core.capture.bookmarks import Bookmarks
from memvault.core.context.last_work import LastWork, Line, rank_of
from memvault.core.notes import future_dates
from memvault.core.notes.enforce import was_deleted
from memvault.core.notes.short import ShortNote, ShortNotes
from memvault.core.projects.resolve import known_projects, matching_projects, present_name, worktree_of
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import MemvaultError
from memvault.events import Reading, Session
from memvault.index.catalog import facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import UNCOMMITTED, Note
from memvault.policy import Use
from memvault.text import digest as text_digest
from memvault.text import one_line
from memvault.transcripts.common.reader import modified, stamp_if_present, stamp_of
from memvault.vault.git.worktree import UNKNOWN, Worktree

_LARGEST_TRANSCRIPT = 20_000_000
_SPARE = 20  # sessions to fetch, in case the newest ones' files are gone
_EARLIER_WORTH = (5, 4)  # of the line on each earlier session


@retry_on_damaged_index
def where_work_stopped(workspace: Workspace, project: str) -> LastWork | None:
    """Return a project's latest work from a refreshed catalog, with a handoff's text in full."""
    from memvault.core.notes.read import read

    workspace.catalog.refresh()
    last = latest(workspace, project, ShortNotes(workspace).for_project(project), worktree=worktree_of(project))
    if not last or last.kind != "handoff":
        return last
    path = workspace.catalog.find(NoteQuery(id=last.note_id), use=Use.INJECT)[-1].path
    return replace(last, text=read(workspace, path).text)


def latest(
    workspace: Workspace,
    project: str,
    shorts: list[ShortNote],
    skip_session: str = "",
    transcript: Path | None = None,
    with_text: bool = True,
    worktree: Worktree = UNKNOWN,
) -> LastWork | None:
    """Return the handoff or session that a session in this worktree carries on from, ignoring `skip_session`.

    The folder of `transcript` is searched for a session that isn't captured yet. Reading a session is slow, so a
    captured one has text only if `with_text` is true.
    """
    project, branch = present_name(workspace, project), worktree.branch
    sessions = _sessions(workspace, project, skip_session, branch, with_text)
    uncaptured = _uncaptured(workspace, project, transcript, skip_session, branch) if transcript else None
    known = [*filter(None, [uncaptured]), *sessions]
    session = max(known, key=lambda each: (each.rank, each.at), default=None)
    handoffs = _handoffs(workspace, shorts, branch, session)
    last = session
    if handoffs:
        handoff = max(reversed(handoffs), key=lambda each: each.rank)
        short = next(short for short in shorts if short.id == handoff.note_id)
        if not session or (handoff.rank, _outlasts(workspace, short, session)) > (session.rank, False):
            last = handoff
    if not last or not with_text:
        return last
    if last.kind == "session" and last is not uncaptured:
        last = _with_digest(workspace, last)
    last = _with_surroundings(workspace, last, [*known, *handoffs], branch)
    if last.kind == "handoff" and session and session is not uncaptured and not session.is_from(workspace.machine_id):
        left = [(9, line) for _, line in _with_digest(workspace, session).lines if line.startswith(UNCOMMITTED)]
        last = replace(last, around=(*left, *last.around))
    return last


def elsewhere(workspace: Workspace, project: str, shorts: list[ShortNote]) -> str:
    """Return a value that changes when a handoff or another machine's session arrives."""
    from memvault.vault.sessions.writer import writer_id, writer_of

    names = matching_projects(present_name(workspace, project), known_projects(workspace))
    queries = (NoteQuery(project=name, is_session=True, has_parent=False, latest=_SPARE) for name in names)
    sessions = (note for query in queries for note in workspace.catalog.find(query, use=Use.INJECT))
    foreign = [note for note in sessions if writer_of(note.part) != writer_id(note.id, workspace.machine_id)]
    handoffs = [short.note for short in shorts if short.note.kind == "handoff"]
    return text_digest(sorted((note.path, note.updated.timestamp()) for note in foreign + handoffs))


def branches(workspace: Workspace, project: str) -> list[str]:
    """Return the branches that a project's sessions worked on, the latest first."""
    names = matching_projects(present_name(workspace, project), known_projects(workspace))
    return facts.branches(workspace.catalog, names)


def keep_digest(workspace: Workspace, project: str, worktree: Worktree = UNKNOWN) -> list[str]:
    """Store in the catalog the digest of the session that `latest` chooses.

    Return the paths of that session, and of the others that it may name.
    """
    sessions = _sessions(workspace, present_name(workspace, project), "", worktree.branch, with_others=True)
    if not (last := max(sessions, key=lambda each: (each.rank, each.at), default=None)):
        return []
    _with_digest(workspace, last, keep=True)
    return [path for session in sessions for path in workspace.catalog.parts(session.note_id).values()]


def _sessions(workspace: Workspace, project: str, skip_session: str, branch: str, with_others: bool) -> list[LastWork]:
    """Return the latest captured sessions of the highest rank, newest first and without their text.

    `with_others` adds the substantial sessions of other branches.
    """
    names = matching_projects(project, known_projects(workspace))
    every = NoteQuery(is_session=True, has_parent=False, latest=_SPARE)
    substantial = replace(every, is_substantial=True)

    def find(query: NoteQuery, most: int) -> list[LastWork]:
        return _newest(workspace, [replace(query, project=name) for name in names], skip_session, branch, most)

    most = 1 + len(_EARLIER_WORTH) if with_others else 1
    own = find(replace(substantial, branch=branch), most) if branch else []
    others = find(substantial, most) if with_others or not own else []
    return own + others or find(every, 1)


def _newest(
    workspace: Workspace, queries: list[NoteQuery], skip_session: str, branch: str, most: int
) -> list[LastWork]:
    catalog = workspace.catalog
    notes = [note for query in queries for note in catalog.find(query, use=Use.INJECT)]
    horizon = dates.horizon()
    if any(note.updated > horizon for note in notes):  # they may have crowded out all others
        notes += [
            note for query in queries for note in catalog.find(replace(query, updated_by=horizon), use=Use.INJECT)
        ]
    times = future_dates.believed(workspace, notes)
    found: dict[str, LastWork] = {}
    for note in sorted(notes, key=lambda note: (times.get(note.path, note.updated), note.updated))[::-1]:
        if len(found) == most:
            break
        is_wanted = note.id not in found and (not skip_session or note.session_id != skip_session)
        if is_wanted and catalog.file_at(note.path).exists():
            parts = _parts(workspace, note.id) or [note]
            end = note if note.path in times or parts[-1].updated > horizon else parts[-1]
            at, dated = (times[end.path], end.updated) if end.path in times else (end.updated, None)
            worked_on, rank = _standing(parts, branch)
            found[note.id] = LastWork(note.id, "session", at, "", "", note.session_id, end.part, dated, worked_on, rank)
    return list(found.values())


def _parts(workspace: Workspace, note_id: str) -> list[Note]:
    """Return the notes of a session's files, the latest last."""
    return sorted(workspace.catalog.find(NoteQuery(id=note_id), use=Use.INJECT), key=lambda part: part.updated)


def _standing(parts: list[Note], branch: str) -> tuple[tuple[str, ...], int]:
    """Return a session's branches and its rank."""
    worked_on = tuple(dict.fromkeys(name for part in parts for name in part.branches))
    return worked_on, rank_of(any(part.is_substantial for part in parts), branch in worked_on)


def _handoffs(workspace: Workspace, shorts: list[ShortNote], branch: str, session: LastWork | None) -> list[LastWork]:
    """Return the latest handoffs, oldest first. Each belongs to its session's branches, or else to every branch."""
    found = []
    for short in [short for short in shorts if short.note.kind == "handoff" and short.note.project][-_SPARE:]:
        query = NoteQuery(session_id=short.note.session_id, is_session=True, has_parent=False)
        parts = workspace.catalog.find(query, use=Use.INJECT) if short.note.session_id else []
        worked_on, rank = _standing(parts, branch)
        # Someone chose to leave this one. The summarizer writes one for any session.
        if not parts or not short.note.parent_id:
            rank = rank_of(True, branch in worked_on)
        if rank and not worked_on and session:
            rank = max(rank, session.rank)
        dated = short.believed and short.note.updated
        work = LastWork(short.id, "handoff", short.updated, short.value("machine"), short.text, short.note.session_id)
        found.append(replace(work, dated=dated, branches=worked_on, rank=rank))
    return found


def _outlasts(workspace: Workspace, handoff: ShortNote, session: LastWork) -> bool:
    parts = workspace.catalog.find(NoteQuery(id=session.note_id), use=Use.INJECT)
    if (handoff.believed or session.dated) and parts:
        times = future_dates.believed(workspace, [handoff.note, parts[-1]])
        return times.get(handoff.note.path, handoff.updated) >= times.get(parts[-1].path, session.at)
    return handoff.outlasts(session.session_id, min((part.created for part in parts), default=None), session.at)


def _with_surroundings(workspace: Workspace, last: LastWork, known: list[LastWork], branch: str) -> LastWork:
    """Return the work with added lines about the sessions around it, and about its branch if that differs."""
    lines: list[Line] = []
    if last.branches and last.branches != (branch,):
        line = (3 if branch in last.branches else 9, f"Branch: {_named(last.branches)}")
        if last.kind == "handoff":
            lines.append(line)
        else:  # beside the files, which are on that branch
            at = next((at for at, (_, text) in enumerate(last.lines) if text.startswith("Files:")), len(last.lines))
            last = _described(last, last.machine, [*last.lines[:at], line, *last.lines[at:]])
    others = {each.note_id: each for each in known[::-1] if each.rank and each.note_id != last.note_id}.values()
    newest_first = sorted(others, key=lambda each: each.at, reverse=True)
    earlier = [each for each in newest_first if each.kind == "session" and each.rank >= last.rank]
    for worth, each in zip(_EARLIER_WORTH, earlier, strict=False):
        if parts := _parts(workspace, each.note_id):
            lines.append((worth, _in_a_line(each, parts)))
    for each in newest_first:
        if each.rank < last.rank and each.at > last.at and each.branches and each.session_id != last.session_id:
            lines.append((5, f"Newer, on branch {_named(each.branches[-1:])}: {each.kind} {each.note_id}"))
            break
    return replace(last, around=tuple(lines))


def _named(branches: tuple[str, ...]) -> str:
    return ", ".join(one_line(name, 60) for name in branches[-2:])


def _in_a_line(session: LastWork, parts: list[Note]) -> str:
    from memvault.vault.sessions import plain

    title = one_line(parts[0].title, 56)
    sentences = plain.sentences(next((part.outcome for part in reversed(parts) if part.outcome), ""))
    # The shortest ones, such as "All tests pass.", could end any session.
    telling = [each for each in sentences if len(each) >= 30 and title.rstrip("…").lower() not in each.lower()]
    outcome = f" → {one_line((telling or sentences)[0], 56)}" if sentences else ""
    return f"Before: {session.note_id} {local_time.minute(session.dated or session.at)[:10]} {title}{outcome}"


def _with_digest(workspace: Workspace, session: LastWork, keep: bool = False) -> LastWork:
    """Return a session with its machine and digest, from the catalog if they are stored there.

    `keep` stores a new digest. Hooks don't, because writing might have to wait for the catalog's lock.
    """
    catalog, note_id = workspace.catalog, session.note_id
    contents = sorted(facts.content_hashes(catalog, NoteQuery(id=note_id)).items())
    # The catalog may not have seen an edit to an old session yet.
    stamps = [stamp_if_present(workspace.root / path) for path in catalog.parts(note_id).values()]
    version = text_digest(__version__, contents, stamps)
    if stored := facts.stored_digest(catalog, note_id, version):
        return _described(session, stored[0], [(worth, line) for worth, line in json.loads(stored[1])])
    from memvault.core.notes import session_digest

    if not (parts := _parts(workspace, note_id)):  # it was forgotten a moment ago
        return session
    found = session_digest.of_note(workspace, parts[0], not session.is_from(workspace.machine_id))
    lines = found.lines()
    if keep:
        facts.store_digest(catalog, note_id, version, found.machine, json.dumps(lines, ensure_ascii=False))
    return _described(session, found.machine, lines)


def _described(session: LastWork, machine: str, lines: list[Line]) -> LastWork:
    return replace(session, machine=machine, text="\n".join(line for _, line in lines), lines=tuple(lines))


def _uncaptured(
    workspace: Workspace, project: str, transcript: Path, skip_session: str, branch: str
) -> LastWork | None:
    """Return the newest other session in a transcript's folder, if capture hasn't read all of it yet.

    That happens when a session was killed, or was ended by /clear a moment ago.
    """
    try:
        with os.scandir(transcript.parent) as listing:
            files = [each for each in listing if each.name.endswith(".jsonl") and not each.name.startswith("agent-")]
        others = (
            each
            for each in files
            if each.name != transcript.name and not each.name.endswith(f"{skip_session or '/'}.jsonl")
        )
        horizon = dates.horizon().timestamp()
        newest = Path(max(others, key=lambda each: (each.stat().st_mtime <= horizon, each.stat().st_mtime)))
        with closing(Bookmarks.of(workspace)) as bookmarks:
            is_read = bookmarks.get(newest).stamp.split()[:3] == stamp_of(newest).split()
        if is_read or newest.stat().st_size > _LARGEST_TRANSCRIPT:
            return None
        return _in_transcript(workspace, project, newest, skip_session, branch)
    except (ValueError, OSError, MemvaultError):
        return None


def _in_transcript(workspace: Workspace, project: str, file: Path, skip_session: str, branch: str) -> LastWork | None:
    from memvault.core.capture.admission import Admission, Transcript
    from memvault.core.notes import session_digest
    from memvault.transcripts.detect import recognise
    from memvault.vault.sessions.writer import note_id_of

    reader, admission = recognise(file), Admission(workspace)
    if not reader:
        return None
    for whole in reader.read(file, Reading()):
        if whole.parent_session_id or whole.session_id == skip_session:
            return None
        session = admission.admit(whole, Transcript(file, reader))
        if not isinstance(session, Session):
            return None
        note_id, its_project = note_id_of(session.host, session.session_id), admission.project_of(session)
        if was_deleted(workspace, note_id) or not matching_projects(project, {present_name(workspace, its_project)}):
            return None
        found = session_digest.of_transcript(workspace, note_id, session)
        rank = rank_of(bool(found.files) or found.effort.is_substantial, branch in found.branches)
        last = LastWork(note_id, "session", found.ended, "", "", session.session_id, branches=found.branches, rank=rank)
        last = _described(last, found.machine, found.lines())
        if found.ended > dates.horizon():
            if (written := modified(file)) > dates.horizon():
                return None  # nothing tells when it ran, until it is captured
            last = replace(last, at=written.replace(microsecond=0), dated=found.ended)
        return last if found.goal else None
    return None
