"""A session as a reader yields it, before it is a note."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memvault.model import Role


@dataclass(kw_only=True, slots=True)
class Event:
    """Something that happened in a session. `key` is the same whenever and wherever it is read."""

    key: str
    role: Role | None  # None stays with whichever side is speaking
    at: datetime | None = None
    cwd: str = ""
    twin: str = ""  # another key under which the same words may already be captured


@dataclass(kw_only=True, slots=True)
class Speech(Event):
    text: str
    label: str = ""
    replaces: str = ""  # the key of the prompt that a rewind abandoned


@dataclass(kw_only=True, slots=True)
class ToolCall(Event):
    name: str
    subject: str = ""
    detail: str = ""
    language: str = ""
    path: str = ""  # the file or folder that it works on
    other_paths: tuple[str, ...] = ()  # further files that its output may come from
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


@dataclass(frozen=True)
class Resumed:
    """Where a resumed session goes on from: the earlier session, and its last turn at the time."""

    note_id: str
    turn: int  # the origin's last turn at the time
    private_id: str  # of the marker that the origin leaves if it is private when it is forgotten


@dataclass
class Session:
    """One conversation, read lazily. The fields after `events` are final once those are consumed."""

    host: str
    session_id: str
    cwd: str
    started: datetime
    parent_session_id: str = ""
    parent_cwd: str = ""
    started_above: str = ""  # where it really started, if `cwd` has been set to a repository below that
    forked_from: str = ""  # the session that this one branched off, where its host says so
    repeats_origin: bool = True  # False for a fork that refers to the earlier turns, and doesn't copy them
    resumed: Resumed | None = None  # admission sets it, for a session that `memvault resume` began
    agent: str = ""
    events: Iterable[Event] = ()
    titles: list[str] = field(default_factory=list)  # given by the host; the best is last
    branch: str = ""
    model: str = ""


@dataclass
class Reading:
    """What a reader reports besides sessions: problems, and a bookmark from which the next reading starts."""

    bookmark: dict[str, Any] = field(default_factory=dict)
    resumed: bool = False
    problems: list[str] = field(default_factory=list)
