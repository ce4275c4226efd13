"""The records that each foreign format is read into, and the report of an import."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from memvault.core.graph.drafts import EntityDraft, RelationDraft
from memvault.core.notes.commit import Committed
from memvault.dates import parse_time
from memvault.events import Event
from memvault.text import one_line
from memvault.transcripts import Reader
from memvault.vault.notes.authorship import Author

FORGOTTEN = "it was forgotten"
EXCLUDED = "it is excluded"
ELSEWHERE = "it belongs to another vault"


@dataclass(frozen=True)
class Skipped:
    record: str
    reason: str


@dataclass(frozen=True)
class ProjectHint:
    """What a record's source says about its project. An empty hint means the current project."""

    name: str = ""
    folder: str = ""
    root_hash: str = ""  # the start of the SHA-256 of its repository's path
    is_global: bool = False


@dataclass(frozen=True)
class Piece:
    text: str
    at: datetime


@dataclass
class ForeignNote:
    """A memory, an insight or a summary. Only an insight has several pieces."""

    where: str
    kind: str
    pieces: list[Piece]
    hint: ProjectHint = ProjectHint()
    origin: tuple[str, ...] = ()  # its identity in the source; if empty, its text identifies it
    title: str = ""
    tags: list[str] = field(default_factory=list)
    importance: int | None = None
    pinned: bool = False
    updated: datetime | None = None
    expires: datetime | None = None
    session_id: str = ""
    author: Author = Author.AGENT


@dataclass
class OldSession:
    where: str
    session_id: str
    hint: ProjectHint
    branch: str
    started: datetime
    events: Callable[[], list[Event]]  # read when needed: all sessions together may not fit in memory


@dataclass(frozen=True)
class Attribution:
    """The project and session in which an entity or a relation was asserted."""

    hint: ProjectHint
    session_id: str
    at: datetime = field(compare=False)


@dataclass
class Claim:
    """An entity or a relation from another tool's graph."""

    where: str
    draft: EntityDraft | RelationDraft
    at: datetime
    attributions: list[Attribution] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [self.draft.name] if isinstance(self.draft, EntityDraft) else [self.draft.source, self.draft.target]


@dataclass
class Found:
    """Everything that was read from one source. A record's `where` locates it there, for the report."""

    format: str
    notes: list[ForeignNote] = field(default_factory=list)
    sessions: list[OldSession] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    transcripts: dict[Path, Reader] = field(default_factory=dict)
    chats: Path | None = None  # an export of ChatGPT or claude.ai, which is read as it is imported
    needs_project: bool = False  # the source names no project, and may mix several
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def skip(self, record: str, reason: str) -> None:
        self.skipped.append(Skipped(record, reason))

    def time(self, where: str, value: object) -> datetime | None:
        """Parse a time. If it is unreadable or ambiguous, like `01/02/2026`, add a notice and return None."""
        moment = parse_time(int(value) if isinstance(value, str) and re.fullmatch("[0-9]{10,13}", value) else value)
        moment = moment if moment and moment.year < 9000 else None  # leave room for adding days
        if moment is None and value not in (None, ""):
            self.notices.append(f"{where}: the date {one_line(str(value), 40)!r} is ignored; write it as 2026-01-31.")
        return moment


@dataclass
class Imported:
    """The report of an import."""

    format: str
    dry_run: bool
    added: Counter[str] = field(default_factory=Counter)  # by kind
    updated: Counter[str] = field(default_factory=Counter)
    projects: Counter[str] = field(default_factory=Counter)  # of what was added
    present: list[str] = field(default_factory=list)  # records that the vault has already
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    redacted: int = 0  # records that held a secret
    committed: Committed = field(default_factory=Committed)

    def add(self, kind: str, project: str) -> None:
        self.added[kind] += 1
        self.projects[project or "global"] += 1

    def skip(self, record: str, reason: str) -> None:
        self.skipped.append(Skipped(record, reason))

    def as_json(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "dry_run": self.dry_run,
            "imported": self.added.total(),
            "added": dict(self.added),
            "updated": dict(self.updated),
            "projects": dict(self.projects),
            "present": self.present,
            "skipped": self.skipped,
            "redacted": self.redacted,
            "notices": self.notices,
        }
