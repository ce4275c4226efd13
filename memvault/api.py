"""The public Python API. It has its own result types, so that the internal ones can change."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, Self, TypeVar

from memvault.core.capture.own_vault import vault_of_caller
from memvault.core.context.build import fresh
from memvault.core.memory.save import Draft, save
from memvault.core.notes.filters import Filters
from memvault.core.notes.read import read
from memvault.core.projects.resolve import chosen_project, current_project
from memvault.core.search import reindex
from memvault.core.search.run import search
from memvault.core.setup.init import create_vault
from memvault.core.shared_workspace import SharedWorkspace
from memvault.core.sync.run import sync
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.vault.notes.authorship import Author

T = TypeVar("T", "Note", "Turn", "Context", "Synced")


@dataclass(frozen=True, kw_only=True)
class Note:
    id: str
    kind: str
    title: str
    project: str  # empty for a global note
    path: str  # relative to the vault
    created: datetime
    updated: datetime
    session_id: str
    tags: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Hit:
    note: Note
    turn: int | None  # None unless the note is a session
    snippet: str
    score: float


@dataclass(frozen=True, kw_only=True)
class Results:
    mode: str  # the one really used
    hits: list[Hit]
    notices: list[str]  # why the answer may be incomplete


@dataclass(frozen=True, kw_only=True)
class Turn:
    number: int
    role: Literal["user", "assistant"]
    at: datetime | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Content:
    note: Note
    text: str
    turns: list[Turn]  # empty unless the note is a session


@dataclass(frozen=True, kw_only=True)
class Context:
    text: str
    tokens: int  # an estimate
    left_out: int  # notes that didn't fit


@dataclass(frozen=True, kw_only=True)
class Synced:
    remote: str  # empty if the vault has none
    committed: int
    pulled: int
    pushed: bool
    conflicts: list[str]  # the paths of new conflict copies
    held_back: dict[str, str]  # each path that wasn't committed, and why
    team_errors: str = ""  # a team source that fails doesn't fail the vault's own sync


class Vault:
    """An open vault, made by `open_vault`. Threads may share one, and it sees what other programs change."""

    def __init__(self, shared: SharedWorkspace) -> None:
        self._shared = shared

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the vault's open files."""
        self._shared.close()

    def search(
        self,
        query: str,
        *,
        mode: Literal["hybrid", "keyword", "semantic", "deep"] = "hybrid",
        limit: int = 10,
        project: str = "",
        kind: str = "",
        tags: Sequence[str] = (),
        host: str = "",
        since: str = "",
        until: str = "",
        file: str = "",
        include_history: bool = False,
    ) -> Results:
        """Search every project, favouring the current one, unless `project` is given. Never uses the network."""
        if limit < 1:
            raise UsageError(f"limit can't be {limit}", "Use 1 or more.")
        filters = Filters(project, kind, _several(tags), host, since, until, file, include_history=include_history)
        with self._shared.opened() as workspace:
            found = search(workspace, query, filters, mode, limit, current_project())
        hits = [
            Hit(note=_public(Note, hit.note), turn=hit.turn, snippet=hit.snippet, score=hit.score) for hit in found.hits
        ]
        return Results(mode=found.mode, hits=hits, notices=found.notices)

    def read(self, id: str, *, turn: int | None = None) -> Content:
        """Return a whole note, or one turn of a session with those on either side."""
        with self._shared.opened() as workspace:
            content = read(workspace, id, turn)
        turns = [_public(Turn, each) for each in content.turns]
        return Content(note=_public(Note, content.note), text=content.text, turns=turns)

    def remember(
        self,
        text: str,
        *,
        kind: str = "fact",
        project: str | None = None,
        title: str = "",
        tags: Sequence[str] = (),
        importance: int | None = None,
        pinned: bool = False,
        supersedes: Sequence[str] = (),
    ) -> Note:
        """Redact, save and commit a memory. `project` is the current one if None, and `""` or "global" for none."""
        scope = _scope(project)
        draft = Draft(
            text,
            kind,
            scope,
            title,
            _several(tags),
            importance,
            pinned,
            supersedes=_several(supersedes),
            author=Author.CALLER,
        )
        with self._shared.opened() as workspace:
            return _public(Note, save(workspace, draft).note)

    def context(self, project: str | None = None, *, max_tokens: int | None = None) -> Context:
        """Return what a new session in a project, by default the current one, is told."""
        with self._shared.opened() as workspace:
            return _public(Context, fresh(workspace, _scope(project), max_tokens))

    def sync(self) -> Synced:
        """Commit, pull, merge and push. As with `memvault sync`, calling it is agreement to push to the remote."""
        with self._shared.apart() as workspace:
            if workspace.remote.url:
                workspace.remote.agree()
            synced = sync(workspace)
            reindex.index_keywords(workspace)
        return _public(Synced, synced)


def open_vault(path: str | os.PathLike[str] | None = None, *, create: bool = False) -> Vault:
    """Open the vault with this path or name, or the one that the `memvault` command uses in the working folder.

    `create` makes it if it is missing.
    """
    with Workspace(None if path is None else os.fspath(path)) as named:
        workspace = named.other(vault_of_caller(named)) if path is None else named
        if create and not workspace.exists:
            create_vault(workspace)
        workspace.require_vault()
        return Vault(SharedWorkspace(workspace))


def _scope(project: str | None) -> str:
    """Return the project that an argument names: the current one for None, and "" for a global note."""
    return "" if project == "" else chosen_project(project or "")


def _public(shape: type[T], inner: object) -> T:
    """Build a public result from the attributes of the same names on an internal one."""
    return shape(**{field.name: getattr(inner, field.name) for field in fields(shape)})


def _several(given: Sequence[str]) -> tuple[str, ...]:
    """Return the strings as a tuple, taking a lone string as one item and not as its letters."""
    return (given,) if isinstance(given, str) else tuple(given)
