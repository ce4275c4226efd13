"""Where work on a project stopped: the latest handoff or, if a session is newer, that session's digest."""

from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from memvault.core.bookmarks import Bookmarks, stamp_of
from memvault.core.briefing import digest
from memvault.core.markers import forgotten_paths
from memvault.core.memory.cards import Card, Deck
from memvault.core.notes import read
from memvault.core.placement import Placer
from memvault.core.projects import known_projects, matching_projects, present_name
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.model import Reading
from memvault.transcripts import READERS
from memvault.vault import ledger
from memvault.vault.session_writer import note_id_of, writer_id, writer_of

# A session goes on for a moment after it has written its own handoff.
_WINDING_UP = timedelta(minutes=10)
_LARGEST_TRANSCRIPT = 20_000_000


@dataclass(frozen=True)
class Stop:
    note_id: str
    kind: str  # handoff or session
    at: datetime
    machine: str
    text: str
    session_id: str
    is_from_here: bool = False

    @property
    def key(self) -> str:
        return f"stop {self.note_id} {self.at.timestamp():.0f}"

    def is_news(self, told: list[str]) -> bool:
        earlier = (key.rsplit(" ", 1) for key in told if key.startswith("stop "))
        return all(name != f"stop {self.note_id}" and int(at) <= self.at.timestamp() for name, at in earlier)

    @property
    def heading(self) -> str:
        where = f" on {self.machine}" if self.machine else ""
        return f"Where work stopped ({self.kind} {self.note_id}, {self.at:%Y-%m-%d %H:%M} UTC{where}):"


@self_healing
def where_work_stopped(workspace: Workspace, project: str) -> Stop | None:
    """With a handoff's whole text."""
    workspace.catalog.refresh()
    stop = latest(workspace, project, Deck(workspace).for_project(project))
    return replace(stop, text=read(workspace, stop.note_id).text) if stop and stop.kind == "handoff" else stop


def latest(
    workspace: Workspace,
    project: str,
    cards: list[Card],
    but: str = "",
    beside: Path | None = None,
    digested: bool = True,
) -> Stop | None:
    """`but` is a session to pass over. `beside` is a transcript whose neighbours may not be captured yet.

    Reading a session takes time: unless `digested`, a session's stop has no text.
    """
    project = present_name(workspace, project)
    sessions = [
        stop
        for stop in (
            _captured(workspace, project, but, digested),
            beside and _uncaptured(workspace, project, beside, but),
        )
        if stop
    ]
    session = max(reversed(sessions), key=lambda stop: stop.at, default=None)
    handoffs = [card for card in cards if card.note.kind == "handoff" and card.note.project]
    if not handoffs:
        return session
    card = handoffs[-1]
    handoff = Stop(card.id, "handoff", card.note.updated, card.value("machine"), card.text, card.note.session_id)
    if session is None or session.at <= handoff.at:
        return handoff
    is_its_own = handoff.session_id in (session.session_id, "") and session.at - handoff.at < _WINDING_UP
    began_before = any(note.created <= handoff.at for note in workspace.catalog.notes("id = ?", session.note_id))
    return handoff if is_its_own and (handoff.session_id or began_before) else session


def _captured(workspace: Workspace, project: str, but: str, digested: bool) -> Stop | None:
    catalog = workspace.catalog
    names = matching_projects(project, known_projects(workspace))
    forgotten = set(forgotten_paths(workspace).values())
    query = """SELECT id, part, project FROM notes WHERE kind = 'session' AND parent_id = '' AND session_id != ?
        ORDER BY updated DESC"""
    for note_id, part, name in catalog.rows(query, but or "\0"):
        if name in names and note_id not in forgotten:
            note = catalog.notes("id = ?", note_id)[-1]
            found = digest.of_note(workspace, note) if digested else digest.Digest(note_id, note.updated)
            is_from_here = writer_of(part) == writer_id(note_id, workspace.machine_id)
            return Stop(note_id, "session", found.ended, found.machine, found.text(), note.session_id, is_from_here)
    return None


def _uncaptured(workspace: Workspace, project: str, beside: Path, but: str) -> Stop | None:
    """A session that was killed, or ended by /clear a moment ago. The worker is only now on its way to it."""
    try:
        files = [
            file for file in beside.parent.glob("*.jsonl") if file.stem != but and not file.name.startswith("agent-")
        ]
        newest = max(files, key=lambda file: file.stat().st_mtime)
        with closing(Bookmarks(workspace.state / "bookmarks.sqlite")) as bookmarks:
            if bookmarks.get(newest).stamp == stamp_of(newest) or newest.stat().st_size > _LARGEST_TRANSCRIPT:
                return None
        placer = Placer(workspace, "")
        for session in READERS["claude-code"].read(newest, Reading()):
            note_id = note_id_of(session.host, session.session_id)
            was_deleted = ledger.paths_of(workspace.root, note_id) and not workspace.catalog.parts(note_id)
            if (
                was_deleted
                or not placer.is_wanted(session)
                or not matching_projects(project, {present_name(workspace, placer.project_of(session))})
            ):
                return None
            found = digest.of_transcript(workspace, note_id, session, filter(placer.admits, session.events))
            return (
                Stop(note_id, "session", found.ended, found.machine, found.text(), session.session_id, True)
                if found.goal
                else None
            )
    except (ValueError, OSError, MemvaultError):
        pass
    return None
