"""Says which notes are wanted, and turns that into SQL."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from memvault.local_time import FLOATING
from memvault.model import Note

COLUMNS = """id, kind, title, project, path, created, updated, session_id, host, parent_id, tags, files, author,
    is_bare, stated_project, part, is_page, inline_tags, created_floats, updated_floats, outcome, branches,
    is_substantial"""

_AMONG = "IN (SELECT value FROM json_each(?))"
_CONDITIONS = {
    "id": "id = ?",
    "id_prefix": "(instr(id, ?) = 1 OR (kind = 'session' AND parent_id = '' AND instr(session_id, ?) = 1))",
    "path": "path = ?",
    "files": f"file {_AMONG}",
    "after_file": "file > ?",
    "kind": "kind = ?",
    "project": "project = ?",
    "session_id": "session_id = ?",
    "parent_id": "parent_id = ?",
    "branch": "instr(branches, ?)",
    "created": "created = ?",
    "updated_by": "updated <= ?",
    "sources": f"source {_AMONG}",
    "supersedes": "supersedes != '[]' AND instr(supersedes, ?)",
    "origin_keys": f"file IN (SELECT file FROM origins WHERE key {_AMONG})",
    "keys": f"file IN (SELECT file FROM note_keys WHERE key {_AMONG})",
}
# For False and for True. They are written out, because SQLite picks a partial index by the text of a condition.
_SWITCHES = {
    "is_session": ("kind != 'session'", "kind = 'session'"),
    "has_parent": ("parent_id = ''", "parent_id != ''"),
    "is_own": ("source != ''", "source = ''"),
    "is_bare": ("NOT is_bare", "is_bare"),
    "is_substantial": ("NOT is_substantial", "is_substantial"),
    "is_page": ("NOT is_page", "is_page"),
    "is_floating": ("NOT created_floats", "created_floats"),
    "is_in_graph": ("claims = '' AND kind != 'entity'", "(claims != '' OR kind = 'entity')"),
}


@dataclass(frozen=True, kw_only=True)
class NoteQuery:
    """The conditions for `Catalog.find`. A note has to fit every field that isn't None."""

    id: str | None = None
    id_prefix: str | None = None  # of its id, or of a main session's id at its host
    path: str | None = None
    files: Collection[int] | None = None  # the catalog's numbers for files
    after_file: int | None = None  # its file came into the catalog after this one
    kind: str | None = None
    project: str | None = None
    session_id: str | None = None
    parent_id: str | None = None
    branch: str | None = None  # a session worked on it
    created: datetime | None = None
    updated_by: datetime | None = None  # it last changed no later than this
    sources: Collection[str] | None = None  # the empty name stands for the vault
    supersedes: str | None = None  # an id
    origin_keys: Collection[str] | None = None  # it was made from one of these; see `origins`
    keys: Collection[str] | None = None  # it goes by one of these
    is_session: bool | None = None
    has_parent: bool | None = None
    is_own: bool | None = None  # it is in the vault, and not from a source
    is_bare: bool | None = None
    is_substantial: bool | None = None
    is_page: bool | None = None  # of a project
    is_in_graph: bool | None = None  # it is an entity, or names one
    is_floating: bool | None = None  # its `created` names no time zone
    latest: int | None = None  # keep only this many, the most recently changed

    def condition(self) -> tuple[str, list[object]]:
        """Return a WHERE clause and its parameters."""
        clauses, parameters = ["1"], []
        for name, value in vars(self).items():
            if value is not None and name in _SWITCHES:
                clauses.append(_SWITCHES[name][value])
            elif value is not None and name in _CONDITIONS:
                clauses.append(_CONDITIONS[name])
                parameters += [_parameter(name, value)] * _CONDITIONS[name].count("?")
        return " AND ".join(clauses), parameters


def note_from(row: Sequence[Any]) -> Note:
    """Return the note in a row that starts with `COLUMNS`."""
    note_id, kind, title, project, path, created, updated, session_id, host, parent_id, tags, files, *rest = row
    author, is_bare, stated_project, part, is_page, inline_tags, created_floats, updated_floats, outcome, *rest = rest
    branches, is_substantial, *_ = rest
    return Note(
        note_id,
        kind,
        title,
        project,
        os.fsdecode(path),
        datetime.fromtimestamp(created, FLOATING if created_floats else UTC),
        datetime.fromtimestamp(updated, FLOATING if updated_floats else UTC),
        session_id,
        host,
        parent_id,
        _items(tags),
        _items(files),
        author,
        bool(is_bare),
        stated_project,
        part,
        bool(is_page),
        _items(inline_tags),
        outcome,
        _items(branches),
        bool(is_substantial),
    )


@lru_cache(maxsize=1000)  # many notes have the same tags or branches
def _items(listed: str) -> tuple[str, ...]:
    return tuple(json.loads(listed))


def _parameter(name: str, value: Any) -> object:
    if isinstance(value, datetime):
        return int(value.timestamp())
    if name == "branch":
        return json.dumps(value)
    if isinstance(value, int):
        return value
    if isinstance(value, str):
        return os.fsencode(value) if name == "path" else value
    return json.dumps(list(value), default=int)  # file numbers may be numpy's
