"""The tables of what each session teaches, and of what was counted from that.

Like `facts`, this doesn't apply the policy: ask only about files that `Catalog.find_by_file` has given.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False  # importing `typing` would slow the failure hook
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Collection, Iterable
    from typing import Any, Protocol, TypedDict

    from memvault.index.evidence.extract import Evidence
    from memvault.index.evidence.remedy import Recovery

    class Readable(Protocol):
        def rows(self, query: str, *parameters: object) -> list[Any]: ...

    class Writable(Protocol):
        def write_if_free(self, query: str, *parameters: object) -> None: ...

    class Met(TypedDict):
        """A recovery, and the session's file that has it."""

        recovery: Recovery
        file: int
        id: str
        project: str
        path: bytes
        stamp: int


CLEARANCE = "\n\nclearance"  # the key, among the stored answers, of what the failure hook may tell

_FIELDS = ("machine", "branch", "chores", "worked", "directions", "topics")
_AMONG = "IN (SELECT value FROM json_each(?))"
_IS_ABOUT = "projects = '' OR instr(projects, json_quote({row}.project))"

SCHEMA = (
    f"CREATE TABLE evidence (file INTEGER PRIMARY KEY, {', '.join(f'{field} TEXT' for field in _FIELDS)})",
    "CREATE TABLE recoveries (key TEXT, file INTEGER, at INTEGER, recovery TEXT)",
    "CREATE INDEX recoveries_by_key ON recoveries (key, at)",
    "CREATE INDEX recoveries_by_file ON recoveries (file)",
    """CREATE TRIGGER drop_evidence AFTER DELETE ON notes BEGIN
        DELETE FROM evidence WHERE file = old.file; DELETE FROM recoveries WHERE file = old.file; END""",
    # What was counted quotes the sessions of `projects`, or of all if that is empty. So it goes when one changes.
    "CREATE TABLE counted (name TEXT PRIMARY KEY, projects TEXT, version TEXT, value TEXT)",
    *(
        f"""CREATE TRIGGER drop_counted_on_{event} AFTER {event} ON notes WHEN {row}.kind = 'session'
            BEGIN DELETE FROM counted WHERE {_IS_ABOUT.format(row=row)}; END"""
        for event, row in (("insert", "new"), ("update", "old"), ("delete", "old"))
    ),
)


def store(
    database: sqlite3.Connection, file: int | None, evidence: Evidence | None, recoveries: list[Recovery]
) -> None:
    database.execute("DELETE FROM evidence WHERE file = ?", (file,))
    database.execute("DELETE FROM recoveries WHERE file = ?", (file,))
    if evidence:
        values = [json.dumps(dict(evidence)[field]) for field in _FIELDS]
        database.execute(f"INSERT INTO evidence VALUES (?{', ?' * len(_FIELDS)})", (file, *values))
    rows = [(each["key"], file, each["at"], json.dumps(each)) for each in recoveries]
    database.executemany("INSERT INTO recoveries VALUES (?, ?, ?, ?)", rows)


def field_of(catalog: Readable, files: Iterable[int], field: str) -> dict[int, Any]:
    """Return one field of each file's `Evidence`."""
    assert field in _FIELDS
    found = catalog.rows(f"SELECT file, {field} FROM evidence WHERE file {_AMONG}", json.dumps(list(files)))
    return {file: json.loads(value) for file, value in found}


def recoveries_in(catalog: Readable, files: Iterable[int]) -> list[tuple[int, Recovery]]:
    """Return the recoveries in these files, oldest first."""
    query = f"SELECT file, recovery FROM recoveries WHERE file {_AMONG} ORDER BY at, rowid"
    return [(file, json.loads(recovery)) for file, recovery in catalog.rows(query, json.dumps(list(files)))]


def recoveries_from(catalog: Readable, key: str, skip_session: str) -> list[Met]:
    """Return the latest recoveries from an error, newest first. The caller must leave out the hidden files."""
    query = """SELECT recovery, file, id, project, path, stamp FROM recoveries JOIN notes USING (file)
        JOIN files USING (path) WHERE key = ? AND (session_id != ? OR session_id = '') ORDER BY at DESC LIMIT 60"""
    return [
        {
            "recovery": json.loads(recovery),
            "file": file,
            "id": note_id,
            "project": project,
            "path": path,
            "stamp": stamp,
        }
        for recovery, file, note_id, project, path, stamp in catalog.rows(query, key, skip_session)
    ]


def counted(catalog: Readable, name: str, version: str) -> Any:
    """Return what `keep_counted` stored under this name and version, or None."""
    found = catalog.rows("SELECT value FROM counted WHERE name = ? AND version = ?", name, version)
    return json.loads(found[0][0]) if found else None


def keep_counted(
    catalog: Writable, name: str, projects: Collection[str], version: str, value: Any, changes: int
) -> None:
    """Keep a result, unless the catalog has had more than `changes` changes by now."""
    about = json.dumps(list(projects), ensure_ascii=False) if projects else ""
    query = "REPLACE INTO counted SELECT ?, ?, ?, ? FROM about WHERE changes = ?"
    catalog.write_if_free(query, name, about, version, json.dumps(value), changes)
