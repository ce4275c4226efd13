"""The plain data that passes between layers."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from memvault import local_time

Role = Literal["user", "assistant"]

MEMORY_KINDS = ("correction", "preference", "decision", "warning", "learning", "fact", "task")
SHARED_KINDS = (*MEMORY_KINDS, "insight", "summary")  # what a team may get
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
# A note from outside the vault has the path `.source:<source's name>/<its own path>`, which no note of the vault can.
SOURCE_PREFIX = ".source:"
# Turns added to a session after it was pruned get the session id `<original id>/after-<time>`.
SEQUEL = "/after-"
# The labels of a prompt that was typed while the agent worked.
SENT, QUEUED, TAKEN_BACK = "Sent while the agent worked", "Typed while the agent worked", "Typed, then taken back"
# The labels of a prompt that takes the place of earlier ones.
IN_PLACE, REWOUND = "In place of the cancelled prompt above", "Rewound to before turn"
ANSWERED = "The user answered"  # the label of the user's answer to a question of the agent's
REJECTION = "Rejected by the user."  # the output of a tool call that the user refused
# The title of the event with which an edited or regenerated branch of a chat begins. "after turn N" may follow.
BRANCH = "Another branch"
UNCOMMITTED = "Left uncommitted"  # opens that line of a session's digest
CHAT_HOSTS = ("chatgpt", "claude-ai")  # their sessions come from a data export, and from no transcript
MODES = ("hybrid", "keyword", "semantic", "deep")


@dataclass(frozen=True)
class Turn:
    number: int
    role: Role
    at: datetime | None
    text: str

    @property
    def heading(self) -> str:
        """Return the heading that people and agents are shown, with the time in the user's zone."""
        return self._heading(f" · {local_time.minute(self.at)}" if self.at else "")

    @property
    def utc_heading(self) -> str:
        """Return the heading for JSON and the Python API."""
        return self._heading(f" · {self.at:%Y-%m-%d %H:%M} UTC" if self.at else "")

    def _heading(self, when: str) -> str:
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
    is_bare: bool = False  # it exists only for links, and has no text to search
    stated_project: str = ""  # the name in its file; `project` is what that is called since a merge or rename
    part: str = ""  # tells a session's files apart
    is_page: bool = False  # it is its project's page
    inline_tags: tuple[str, ...] = ()  # those in its text, which edits must not copy into `tags`
    outcome: str = ""  # how a session ended
    branches: tuple[str, ...] = ()  # that a session worked on
    is_substantial: bool = False  # it is a session that did real work

    @property
    def all_tags(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.tags + self.inline_tags)) if self.inline_tags else self.tags

    @property
    def source(self) -> str:
        """Return the name of the source that the note comes from, or "" for a note of the vault."""
        return source_of(self.path)

    @property
    def origin(self) -> str:
        """Return where a note from outside the vault comes from, in words, or "" for a note of the vault."""
        if not self.source:
            return ""
        return f"by {self.author}, from {self.source}" if self.author else f"from {self.source}"

    @property
    def is_subagent(self) -> bool:
        return self.kind == "session" and bool(self.parent_id)

    @property
    def relation(self) -> str:
        """Return the words that go before the parent's id when the note is shown."""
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
    """Return the name of the source that a note's path is in, or "" for a path in the vault."""
    return path[len(SOURCE_PREFIX) :].partition("/")[0] if path.startswith(SOURCE_PREFIX) else ""


def known_to_host(session_id: str) -> str:
    """Return a session's id as its host knows it, without any `SEQUEL` suffix."""
    original, found, time = session_id.rpartition(SEQUEL)
    return original if found and time.isdecimal() else session_id


def covered_ids(covers: list[str]) -> list[str]:
    """Return the ids of the memories that a synthesis stands in for, given its `covers`."""
    return [cover.partition("@")[0] for cover in covers]
