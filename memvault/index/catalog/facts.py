"""Typed queries for what the catalog knows besides the notes themselves, which `Catalog.find` gives.

None of them applies the policy. Use them on notes that `find` has given, or for bookkeeping.
"""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from memvault.index.catalog.corpus_rows import TITLE
from memvault.index.catalog.database import Catalog
from memvault.index.catalog.note_query import NoteQuery
from memvault.policy import Origin

_SHARES_ID = "id IN (SELECT id FROM notes GROUP BY id HAVING count(*) > 1)"  # reads only an index, and leaves few notes


class TurnStart(NamedTuple):
    number: int
    at: int
    content: int  # the same for turns with the same text


def is_sound(catalog: Catalog) -> bool:
    """Return True if SQLite finds no damage in the catalog's file."""
    return catalog.rows("PRAGMA quick_check(1)") == [("ok",)]


def folder_stamps(catalog: Catalog) -> dict[bytes, int]:
    """Return, by path, a number that changes when a folder's entries do, or 0 if they changed too recently to tell."""
    return dict(catalog.rows("SELECT path, stamp FROM folders"))


def ids_at(catalog: Catalog, path: str) -> list[str]:
    """Return the id of the note at a path, or nothing if there is none."""
    return [note_id for (note_id,) in catalog.rows("SELECT id FROM notes WHERE path = ?", os.fsencode(path))]


def content_hashes(catalog: Catalog, query: NoteQuery) -> dict[str, str]:
    """Return, by path, a value that changes whenever a file does."""
    condition, parameters = query.condition()
    rows = catalog.rows(f"SELECT path, content FROM files JOIN notes USING (path) WHERE {condition}", *parameters)
    return {os.fsdecode(path): content for path, content in rows}


def graph_fields(catalog: Catalog, query: NoteQuery) -> dict[str, str]:
    """Return each note's encoded entities and relations, by path."""
    condition, parameters = query.condition()
    rows = catalog.rows(f"SELECT path, claims FROM notes WHERE {condition}", *parameters)
    return {os.fsdecode(path): claims for path, claims in rows}


def origin_names(catalog: Catalog, query: NoteQuery) -> set[str]:
    """Return the names that the markers of these notes' origins would have."""
    condition, parameters = query.condition()
    sql = f"SELECT DISTINCT substr(key, 2) FROM origins WHERE file IN (SELECT file FROM notes WHERE {condition})"
    return {name for (name,) in catalog.rows(sql, *parameters)}


def is_linked_to(catalog: Catalog, path: str) -> bool:
    """Return True if a note names the one at this path as an entity."""
    return bool(catalog.rows("SELECT 1 FROM notes WHERE instr(claims, ?) LIMIT 1", path.removesuffix(".md")))


def unused_projects(catalog: Catalog) -> set[str]:
    """Return the projects that have a page and no other note."""
    query = """SELECT project FROM notes WHERE is_page
        AND project NOT IN (SELECT project FROM notes WHERE NOT is_page AND source = '')"""
    return {project for (project,) in catalog.rows(query)}


def forebears(catalog: Catalog, file: int) -> set[str]:
    """Return keys for the session in a file, the one it was forked from, and so on. Forks of one session share some."""
    query = """WITH RECURSIVE line (key) AS (SELECT key FROM note_keys WHERE file = ? UNION
        SELECT origins.key FROM line JOIN note_keys USING (key) JOIN origins USING (file) WHERE origin = ?)
        SELECT key FROM line"""
    return {key for (key,) in catalog.rows(query, file, int(Origin.FORK))}


def recent_projects(catalog: Catalog, sessions: int) -> set[str]:
    """Return the projects of the latest sessions."""
    query = "SELECT project FROM notes WHERE kind = 'session' ORDER BY created DESC LIMIT ?"
    return {project for (project,) in catalog.rows(query, sessions)}


def branches(catalog: Catalog, projects: set[str]) -> list[str]:
    """Return the branches that these projects' sessions worked on, the latest first."""
    query = """SELECT branch.value FROM notes, json_each(branches) branch
        WHERE project IN (SELECT value FROM json_each(?)) AND parent_id = '' GROUP BY 1 ORDER BY max(updated) DESC"""
    return [branch for (branch,) in catalog.rows(query, json.dumps(list(projects)))]


def has_text(catalog: Catalog) -> bool:
    """Return True if any note has text to search."""
    return bool(catalog.rows("SELECT 1 FROM notes WHERE NOT is_bare LIMIT 1"))


def counts_by_source(catalog: Catalog) -> dict[str, int]:
    return dict(catalog.rows("SELECT source, count(*) FROM notes WHERE source != '' GROUP BY source"))


def sessions_in_several_files(catalog: Catalog) -> list[str]:
    query = f"SELECT id FROM notes WHERE {_SHARES_ID} AND kind = 'session' GROUP BY id HAVING count(*) > 1"
    return [note_id for (note_id,) in catalog.rows(query)]


def ids_in_several_files(catalog: Catalog) -> list[tuple[str, str]]:
    """Return each id and part that more than one file states."""
    query = f"SELECT id, part FROM notes WHERE {_SHARES_ID} AND source = '' GROUP BY id, part HAVING count(*) > 1"
    return catalog.rows(query)


def commits_by_session(catalog: Catalog) -> dict[str, list[str]]:
    """Return the commits that each session made, by its note's id."""
    made: dict[str, list[str]] = {}
    for note_id, listed in catalog.rows("SELECT id, commits FROM notes WHERE commits != '[]' ORDER BY part"):
        made[note_id] = list(dict.fromkeys([*made.get(note_id, []), *json.loads(listed)]))
    return made


def last_turns(catalog: Catalog, query: NoteQuery) -> dict[str, int]:
    """Return the number of each session's last turn, by its note's id."""
    condition, parameters = query.condition()
    sessions = f"SELECT file, id AS note FROM notes WHERE {condition}"
    sql = f"SELECT note, max(turn) FROM ({sessions}) JOIN passages USING (file) GROUP BY note"
    return dict(catalog.rows(sql, *parameters))


def turn_starts(catalog: Catalog, ids: Sequence[str]) -> dict[str, list[TurnStart]]:
    """Return these sessions' turns in order, by their notes' ids."""
    query = """SELECT n.id, turn, min(at), sum(hash >> 24) FROM notes n JOIN passages p USING (file)
        WHERE n.id IN (SELECT value FROM json_each(?)) AND kind = 'session' AND turn AND NOT p.marks & ?
        GROUP BY n.id, turn ORDER BY n.id, turn"""
    found: dict[str, list[TurnStart]] = {}
    for note_id, number, at, content in catalog.rows(query, json.dumps(ids), TITLE):
        found.setdefault(note_id, []).append(TurnStart(number, at, content))
    return found


def files_of(catalog: Catalog, ids: Sequence[str]) -> dict[str, list[int]]:
    """Return the numbers of these notes' files, by their ids."""
    query = "SELECT id, file FROM notes WHERE id IN (SELECT value FROM json_each(?))"
    found: dict[str, list[int]] = {}
    for note_id, file in catalog.rows(query, json.dumps(ids)):
        found.setdefault(note_id, []).append(file)
    return found


def sessions_with_turns_in(catalog: Catalog, since: float, until: float) -> set[str]:
    """Return the ids of the sessions in which a turn began between two times."""
    query = "SELECT id FROM notes WHERE file IN (SELECT file FROM passages WHERE turn AND at BETWEEN ? AND ?)"
    return {note_id for (note_id,) in catalog.rows(query, since, until)}


def last_words(catalog: Catalog, note_id: str, last_turn: int) -> str:
    """Return the last passage of prose in a session's replies, up to a turn."""
    query = """SELECT text FROM notes n JOIN passages p USING (file) JOIN texts t ON t.id = p.id
        WHERE n.id = ? AND turn <= ? AND is_prose AND NOT is_user ORDER BY turn DESC, p.id DESC LIMIT 1"""
    return "".join(text for (text,) in catalog.rows(query, note_id, last_turn))


def stored_digest(catalog: Catalog, note_id: str, version: str) -> tuple[str, str] | None:
    """Return the machine and text that `store_digest` kept for this version of a session."""
    rows = catalog.rows("SELECT machine, text FROM digests WHERE id = ? AND version = ?", note_id, version)
    return (rows[0][0], rows[0][1]) if rows else None


def store_digest(catalog: Catalog, note_id: str, version: str, machine: str, text: str) -> None:
    """Store the digest of where a session stopped, unless its note has gone meanwhile."""
    catalog.rows("REPLACE INTO digests SELECT id, ?, ?, ? FROM notes WHERE id = ?", version, machine, text, note_id)


def store_opening(catalog: Catalog, key: str, opening: str, changes: int) -> None:
    """Keep an answer for a hook, unless the catalog has had more than `changes` changes by now."""
    name = key.encode(errors="replace").decode()
    catalog.write_if_free("REPLACE INTO openings SELECT ?, ? FROM about WHERE changes = ?", name, opening, changes)
