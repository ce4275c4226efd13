"""The catalog's tables."""

from memvault.index.catalog import aliases, evidence_rows, folder, marks

# Raise it when passages, the analyzer or these tables change: every index is then rebuilt.
VERSION = 14

SCHEMA = (
    "CREATE TABLE about (instance TEXT, settings TEXT, changes INTEGER)",
    *folder.SCHEMA,
    """CREATE TABLE notes (
        file INTEGER PRIMARY KEY, id TEXT, kind TEXT, title TEXT, project TEXT, path BLOB UNIQUE, created INTEGER,
        updated INTEGER, session_id TEXT, host TEXT, parent_id TEXT, tags TEXT, files TEXT, part TEXT,
        supersedes TEXT, author TEXT, is_bare INTEGER, source TEXT, stated_project TEXT, claims TEXT, is_page INTEGER,
        commits TEXT, marks INTEGER, expires INTEGER, inline_tags TEXT, created_floats INTEGER, updated_floats INTEGER,
        outcome TEXT, branches TEXT, is_substantial INTEGER)""",
    "CREATE INDEX notes_that_supersede ON notes (created, id) WHERE supersedes != '[]'",
    "CREATE INDEX notes_by_id ON notes (id)",
    "CREATE INDEX notes_by_parent ON notes (parent_id)",
    "CREATE INDEX notes_by_session ON notes (session_id)",
    "CREATE INDEX notes_by_time ON notes (created)",
    "CREATE INDEX notes_by_project ON notes (project, updated)",
    "CREATE INDEX notes_but_sessions ON notes (source) WHERE kind != 'session'",
    "CREATE INDEX notes_with_no_zone ON notes (file) WHERE created_floats",
    # When each note last changed, so that a copy of the passages can catch up without reading them all.
    "CREATE TABLE touched (number INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER UNIQUE)",
    *(
        f"CREATE TRIGGER on_{event} AFTER {event} ON notes BEGIN REPLACE INTO touched VALUES (NULL, {row}.file); END"
        for event, row in (("insert", "new"), ("update", "new"), ("delete", "old"))
    ),
    # Ids are never reused: the keyword index refers to them.
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, turn INTEGER, is_user INTEGER, is_prose INTEGER,
        at INTEGER, marks INTEGER, hash INTEGER, size INTEGER)""",
    "CREATE INDEX passages_by_file ON passages (file)",
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT)",
    "CREATE TRIGGER drop_text AFTER DELETE ON passages BEGIN DELETE FROM texts WHERE id = old.id; END",
    # Where a session stopped. A digest quotes its note, so it is deleted with it.
    "CREATE TABLE digests (id TEXT PRIMARY KEY, version TEXT, machine TEXT, text TEXT)",
    "CREATE TRIGGER drop_digest AFTER DELETE ON notes BEGIN DELETE FROM digests WHERE id = old.id; END",
    # What a session of each project is told at its start. Any change empties it.
    "CREATE TABLE openings (project TEXT PRIMARY KEY, opening TEXT)",
    "CREATE TRIGGER drop_openings AFTER UPDATE ON about BEGIN DELETE FROM openings; END",
    *aliases.SCHEMA,
    *evidence_rows.SCHEMA,
    *marks.SCHEMA,
)
