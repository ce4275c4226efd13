"""The JSON of the HTTP API. Requests are checked against these; answers are described by them."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from memvault.core.graph.drafts import MOST
from memvault.core.memory.save import SAVED_KINDS
from memvault.model import ENTITY_TYPES, RELATION_TYPES

Id = Annotated[
    str, Field(min_length=1, max_length=1000, description="An id, the start of one, or a path in the vault.")
]
# JSON doesn't tell 4.0 from 4.
_Whole = BeforeValidator(lambda value: int(value) if isinstance(value, float) and value.is_integer() else value)
Importance = Annotated[int, Field(ge=1, le=5), _Whole]
Tags = Annotated[list[str], Field(max_length=100)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewEntity(_Request):
    name: str
    type: str = Field("", description=f"One of: {', '.join(ENTITY_TYPES)}.")
    description: str = ""
    aliases: list[str] = []


class NewRelation(_Request):
    source: str
    type: str = Field(description=f"One of: {', '.join(RELATION_TYPES)}.")
    target: str
    description: str = ""


class Save(_Request):
    text: str = Field(min_length=1, examples=["Use pnpm, not npm"])
    kind: str = Field("fact", json_schema_extra={"enum": list(SAVED_KINDS)})
    project: str = Field("", description="Leave it out for a note that holds in every project.")
    title: str = ""
    tags: Tags = []
    importance: Importance | None = None
    pinned: bool = False
    expires: str = Field("", description="A date, or a time from now such as 30d.")
    session: str = Field("", description="The session that it came from. A summary needs one.")
    supersedes: list[Id] = Field([], max_length=100)
    entities: list[NewEntity] = Field([], max_length=MOST)
    relations: list[NewRelation] = Field([], max_length=MOST)


class Revise(_Request):
    """What is left out stays as it is."""

    id: Id
    version: str | None = Field(None, description="From `read`. If the note has changed since, the answer is 409.")
    text: str | None = None
    kind: str | None = None
    title: str | None = None
    tags: Tags | None = None
    importance: Importance | None = None
    pinned: bool | None = None
    expires: str | None = Field(None, description="A date, a time from now such as 30d, or never.")


class Forget(_Request):
    ids: list[Id] = Field(min_length=1, max_length=100, description="Of notes, entities or relations.")


class Error(BaseModel):
    error: str
    remedy: str


class Note(BaseModel):
    id: str
    kind: str
    title: str
    project: str | None
    path: str = Field(description="Relative to the vault.")
    date: str
    session_id: str | None
    source: str | None = Field(None, description="Only on a note from outside the vault, which can't be changed.")
    author: str | None = None


class Hit(Note):
    turn: int | None
    snippet: str
    score: float
    superseded_by: str | None = None
    remark: str | None = None


class Results(BaseModel):
    mode: str = Field(description="The one really used.")
    hits: list[Hit]


class Entry(Note):
    updated: str
    excerpt: str
    days: list[str]


class Timeline(BaseModel):
    notes: list[Entry]
    total: int
    next_offset: int | None


class Turn(BaseModel):
    turn: int
    role: Literal["user", "assistant"]
    time: str | None
    text: str


class Versioned(Note):
    version: str = Field(description="Changes whenever the note does.")


class Content(Versioned):
    tags: list[str]
    text: str
    turns: list[Turn] = Field(description="Empty unless the note is a session.")


class Saved(Note):
    outcome: Literal["saved", "unchanged", "extended", "updated"]
    notices: list[str] = Field(description="On notes that it resembles or may replace.")


class Forgotten(BaseModel):
    forgotten: list[str]
    notices: list[str] = Field([], description="What stays or comes back. Left out if there is nothing.")


class Context(BaseModel):
    text: str
    tokens: int = Field(description="An estimate.")
    left_out: int = Field(description="Notes that didn't fit.")


class _Vouched(BaseModel):
    id: str
    type: str
    description: str
    projects: list[str]
    sessions: list[str]
    notes: list[str]


class Entity(_Vouched):
    name: str
    aliases: list[str]
    properties: dict[str, str]
    path: str | None
    degree: int


class Relation(_Vouched):
    source: str
    target: str
    source_id: str
    target_id: str
    inferred: bool


class Graph(BaseModel):
    mode: Literal["hubs", "matches", "neighbours", "path", "relations"]
    entities: list[Entity]
    relations: list[Relation]
    more: int = Field(description="Left out by the limit.")
    counts: dict[str, dict[str, int]]
