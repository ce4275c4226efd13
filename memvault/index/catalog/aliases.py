"""Files the notes of merged and renamed projects under one name in the catalog. Their files don't change."""

import sqlite3

SCHEMA = (
    "CREATE TABLE project_aliases (alias TEXT PRIMARY KEY, project TEXT) WITHOUT ROWID",
    "CREATE INDEX project_pages ON notes (stated_project) WHERE is_page",
    """CREATE TRIGGER apply_alias AFTER INSERT ON notes BEGIN
        UPDATE notes SET project = (SELECT project FROM project_aliases WHERE alias = new.stated_project)
        WHERE file = new.file AND new.stated_project IN (SELECT alias FROM project_aliases); END""",
)


def pages(database: sqlite3.Connection) -> list[tuple[str, str]]:
    """Return the project and the graph claims of each project page. The claims hold the project's aliases."""
    return database.execute(
        "SELECT stated_project, claims FROM notes WHERE is_page ORDER BY stated_project DESC"
    ).fetchall()


def refresh(database: sqlite3.Connection, pages_before: list[tuple[str, str]]) -> None:
    """Work out the aliases again and refile the notes, if the project pages differ from `pages_before`."""
    if (stated := pages(database)) == pages_before:
        return
    from memvault.vault.notes.graph_fields import Claims

    direct = {alias: name for name, claims in stated for alias in Claims.decode(claims).aliases if alias != name}
    aliases = {alias: name for alias in direct if (name := _last(alias, direct)) != alias}
    if aliases != dict(database.execute("SELECT alias, project FROM project_aliases")):
        database.execute("DELETE FROM project_aliases")
        database.executemany("INSERT INTO project_aliases VALUES (?, ?)", aliases.items())
        database.execute(
            """UPDATE notes SET project =
            coalesce((SELECT project FROM project_aliases WHERE alias = stated_project), stated_project)"""
        )


def _last(name: str, direct: dict[str, str]) -> str:
    """Follow a chain of aliases, and return the name at its end.

    Two machines may each have merged one project into the other. In such a circle, the first name in the alphabet wins.
    """
    seen: list[str] = []
    while name in direct and name not in seen:
        seen.append(name)
        name = direct[name]
    return min(seen[seen.index(name) :]) if name in seen else name
