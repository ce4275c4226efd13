"""The plain data that passes between layers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Role = Literal["user", "assistant"]

MEMORY_KINDS = ("correction", "preference", "decision", "warning", "learning", "fact", "task")
KINDS = ("session", "summary", "handoff", "insight", "synthesis", "entity", "note", *MEMORY_KINDS)
STATES = ("unsummarized", "pending", "flagged", "pinned", "superseded", "expired")
ENTITY_TYPES = ("project", "file", "concept", "tool", "library", "pattern", "error", "person", "service", "other")
RELATION_TYPES = (
    "uses",
    "depends_on",
    "implements",
    "fixes",
    "related_to",
    "part_of",
    "alternative_to",
    "caused_by",
    "learned_from",
    "configured_with",
    "deployed_to",
    "other",
)
# A note from outside the vault has a path that no note of the vault can have: this, its source's name, and its own.
SOURCE_PREFIX = ".source:"
SEQUEL = "/after-"  # and a time; ends the session id of what a pruned session added later
MODES = ("hybrid", "keyword", "semantic", "deep")


@dataclass(kw_only=True, slots=True)
class Event:
    """Something that happened in a session. `key` is the same whenever and wherever it is read."""

    key: str
    role: Role | None  # None stays with whichever side is speaking
    at: datetime | None = None
    cwd: str = ""


@dataclass(kw_only=True, slots=True)
class Speech(Event):
    text: str
    label: str = ""
    replaces: str = ""  # the key of the prompt that a rewind abandoned
    twin: str = ""  # another key under which the same words may already be captured


@dataclass(kw_only=True, slots=True)
class ToolCall(Event):
    name: str
    subject: str = ""
    detail: str = ""
    language: str = ""
    path: str = ""  # the file or folder that it works on
    other_paths: tuple[str, ...] = ()  # that its output may come from
    changes_path: bool = False
    result_key: str = ""  # empty until the result has arrived
    output: str = ""
    output_is_prose: bool = False
    failed: bool = False


@dataclass(kw_only=True, slots=True)
class Aside(Event):
    title: str
    text: str = ""
    is_thinking: bool = False
    is_output: bool = False


@dataclass
class Session:
    """One conversation, read lazily. The fields after `events` are final once those are consumed."""

    host: str
    session_id: str
    cwd: str
    started: datetime
    parent_session_id: str = ""
    parent_cwd: str = ""
    forked_from: str = ""  # the session that this one branched off, where its host says so
    repeats_origin: bool = True  # False for a fork that refers to the earlier turns, and doesn't copy them
    agent: str = ""
    events: Iterable[Event] = ()
    titles: list[str] = field(default_factory=list)  # given by the host; the best is last
    branch: str = ""
    model: str = ""


@dataclass
class Reading:
    """What a reader reports besides sessions. The bookmark lets the next reading skip what it saw."""

    bookmark: dict[str, Any] = field(default_factory=dict)
    resumed: bool = False
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Turn:
    number: int
    role: Role
    at: datetime | None
    text: str

    @property
    def heading(self) -> str:
        when = f" · {self.at:%Y-%m-%d %H:%M} UTC" if self.at else ""
        return f"# {self.number} · {self.role.capitalize()}{when}\n\n" if self.number else ""


@dataclass(frozen=True)
class Note:
    id: str
    kind: str
    title: str
    project: str
    path: str
    created: datetime
    updated: datetime
    session_id: str = ""
    host: str = ""
    parent_id: str = ""
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    author: str = ""  # of a teammate's note
    is_bare: bool = False  # it is there to be linked to, or to hold links, and has no text to find
    stated_project: str = ""  # the name in its file; `project` is what that is called since a merge or rename
    part: str = ""  # tells a session's files apart
    is_page: bool = False  # it stands for its project

    @property
    def source(self) -> str:
        """The name of the source that it comes from. Empty for a note of the vault."""
        return source_of(self.path)

    @property
    def origin(self) -> str:
        """Where a note from outside the vault comes from, in words."""
        return self.source and (f"by {self.author}, from {self.source}" if self.author else f"from {self.source}")

    @property
    def is_subagent(self) -> bool:
        return self.kind == "session" and bool(self.parent_id)

    @property
    def relation(self) -> str:
        """To its parent."""
        return "Subagent of" if self.is_subagent else "From session"

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "title": self.title,
            "project": self.project or None,
            "path": self.path,
            "date": self.created.date().isoformat(),
            "session_id": self.session_id or None,
        } | ({"source": self.source, "author": self.author or None} if self.source else {})


def source_of(path: str) -> str:
    return path[len(SOURCE_PREFIX) :].partition("/")[0] if path.startswith(SOURCE_PREFIX) else ""


def known_to_host(session_id: str) -> str:
    original, found, time = session_id.rpartition(SEQUEL)
    return original if found and time.isdecimal() else session_id


def covered_ids(covers: list[str]) -> list[str]:
    """Return the ids of the memories that a synthesis stands in for, given its `covers`."""
    return [cover.partition("@")[0] for cover in covers]
