"""Gathers one note and its related notes for the viewer."""

import shlex
from dataclasses import dataclass

from memvault.core.memory.pairs import Guess, cached_guesses
from memvault.core.notes.read import escaped_body, escaped_turns
from memvault.core.notes.resumed_chain import continuations, resumed_from
from memvault.core.notes.short import ShortNote, cached_short_notes, own_words
from memvault.core.review import edit_conflicts
from memvault.core.views.note_cache import overview
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.files import decode, read_if_present
from memvault.model import Note, Turn
from memvault.text import printable
from memvault.vault.notes import frontmatter

_SESSION_FACTS = ("branch", "model", "machine")


@dataclass(frozen=True)
class NoteDetails:
    note: Note
    version: str
    body: str  # escaped, and empty for a session
    turns: list[Turn]  # escaped
    short: ShortNote | None
    facts: dict[str, str]
    commits: list[str]
    parent: Note | None  # the session that it came from
    subagents: list[Note]
    summary: ShortNote | None
    offspring: list[ShortNote]  # what was saved during a session
    replaced: list[ShortNote]
    successors: list[ShortNote]  # what replaced it, what replaced that, and so on
    guess: Guess | None
    resumes: Note | None  # the session that it continues
    copies: list[Note]  # those that continue it

    @property
    def resume_command(self) -> str:
        return shlex.join(["memvault", "resume", self.note.id])

    @property
    def words(self) -> str:
        """Return the part of the body that an edit replaces."""
        return own_words(self.body)


@retry_on_damaged_index
def note_details(workspace: Workspace, ref: str) -> NoteDetails:
    note, version = edit_conflicts.versioned(workspace, ref)
    everything, short_notes = overview(workspace, refresh=False), cached_short_notes(workspace)
    is_session = note.kind == "session"
    note = everything.by_id.get(note.id, note) if is_session else note  # a path names only one of its files
    short = next((short for short in short_notes.own if short.note.path == note.path), None)
    sessions = [each for each in everything.notes if each.kind == "session"]
    in_session = (each for each in sessions if note.session_id and each.session_id == note.session_id)
    own = [
        each
        for each in short_notes.current
        if is_session and note.session_id and each.note.session_id == note.session_id
    ]
    facts, commits = _facts(workspace, note) if is_session else ({}, [])
    resumed = resumed_from(workspace, note) if is_session else None
    return NoteDetails(
        note=note,
        version=version,
        body="" if is_session else escaped_body(workspace, note.path),
        turns=escaped_turns(workspace, note) if is_session else [],
        short=short,
        facts=facts,
        commits=commits,
        parent=everything.by_id.get(note.parent_id) or (None if is_session else next(in_session, None)),
        subagents=[each for each in reversed(sessions) if each.parent_id == note.id],
        summary=next((each for each in reversed(own) if each.note.kind == "summary"), None),
        offspring=[each for each in own if each.note.kind != "summary"],
        replaced=[each for each in reversed(short_notes.own) if note.id in short_notes.chain(each.id)],
        successors=[short_notes.by_id[heir] for heir in short_notes.chain(note.id) if heir in short_notes.by_id],
        guess=cached_guesses(workspace, short_notes).get(note.id) if short else None,
        resumes=everything.by_id.get(resumed.note_id) if resumed else None,
        copies=[copy for copy, _ in continuations(workspace, note) if copy.id in everything.by_id]
        if is_session
        else [],
    )


def _facts(workspace: Workspace, session: Note) -> tuple[dict[str, str], list[str]]:
    """Return a session's branch, model and machine, and its commits, all redacted."""
    document = frontmatter.parse(printable(decode(read_if_present(workspace.catalog.file_at(session.path)) or b"")))
    redact = workspace.redactor.redact
    facts = {key: redact(text) for key in _SESSION_FACTS if (text := document.text(key))}
    return facts, list(map(redact, document.items("commits")))
