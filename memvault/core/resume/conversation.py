"""Gathers a session's whole conversation: its own turns, and those of the sessions that it resumes."""

import math
import os
from dataclasses import dataclass, field
from datetime import datetime

from memvault.core.notes.read import escaped_turns, resolve
from memvault.core.notes.resumed_chain import documents, resumed_from
from memvault.core.notes.uncommitted import left_uncommitted
from memvault.core.resume.steps import Step, guess_checkout, steps_of
from memvault.core.workspace import Workspace
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note, Turn
from memvault.policy import Use
from memvault.text import one_line
from memvault.vault.sessions.writer import writer_id, writer_of


@dataclass
class Segment:
    """The part of a conversation that one session holds."""

    note: Note
    turns: list[Turn]  # escaped
    steps: list[Step]
    machine: str = ""
    is_local: bool = False  # this machine captured its end
    branch: str = ""
    checkouts: list[str] = field(default_factory=list)  # the top folder on each machine, the latest last
    subfolder: str = ""
    commits: list[str] = field(default_factory=list)

    @property
    def uncommitted(self) -> dict[str, datetime | None]:
        return left_uncommitted(self.turns, self.note.files)

    def folder_in(self, top: str) -> str:
        """Return where the session would have started in another checkout."""
        folder = os.path.normpath(os.path.join(top, self.subfolder))
        return folder if folder.startswith(f"{top}/") and os.path.isdir(folder) else top


@dataclass
class Conversation:
    segments: list[Segment]  # the earliest first
    lacks_start: bool  # a session that it resumes isn't in the vault


def conversation_of(workspace: Workspace, session: Note) -> Conversation:
    """Return a session together with its origins, each up to the turn at which it was resumed."""
    segments = [_segment(workspace, session)]
    while (resumed := resumed_from(workspace, segments[0].note)) and all(
        resumed.note_id != each.note.id for each in segments
    ):
        if not workspace.catalog.find(NoteQuery(id=resumed.note_id, is_session=True), use=Use.OPEN):
            return Conversation(segments, lacks_start=True)
        segments.insert(0, _segment(workspace, resolve(workspace, resumed.note_id), resumed.turn))
    return Conversation(segments, lacks_start=False)


def _segment(workspace: Workspace, note: Note, last_turn: float = math.inf) -> Segment:
    turns = [turn for turn in escaped_turns(workspace, note) if turn.number <= last_turn]
    segment = Segment(note, turns, steps_of(note.id, turns))

    def clean(text: str) -> str:
        return one_line(workspace.redactor.redact(text), 400)

    for document in documents(workspace, note):
        segment.machine, segment.subfolder = clean(document.text("machine")), document.text("subfolder")
        segment.branch = clean(document.text("branch")) or segment.branch
        segment.is_local = writer_of(document.text("part")) == writer_id(note.id, workspace.machine_id)
        segment.checkouts += filter(None, [document.text("checkout")])
        segment.commits += map(clean, document.items("commits"))
    if not segment.checkouts and segment.machine:
        segment.checkouts += filter(None, [guess_checkout(segment.steps, note.stated_project, note.files)])
    return segment
