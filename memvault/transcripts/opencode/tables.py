"""Reads the sessions that have changed in opencode's database. Its other tables hold credentials, and aren't read."""

from collections.abc import Iterator
from pathlib import Path

from memvault.events import Event, Reading, Session
from memvault.text import digest
from memvault.transcripts.common.database import Database, Progress
from memvault.transcripts.common.reader import modified, unknown_format
from memvault.transcripts.common.unknown import REMEDY, UNKNOWN
from memvault.transcripts.opencode.messages import Message, events, session_of

NAMES = {"session", "message", "part"}

# The counts come from the indexes, so no message is read for them. Only the last part changes in place.
_SESSIONS = """
    SELECT s.id, s.parent_id, s.directory, s.title, s.time_created, s.time_updated, m.count, p.count, p.last
    FROM session s
    JOIN (SELECT session_id, count(*) AS count FROM message GROUP BY session_id) m ON m.session_id = s.id
    LEFT JOIN (SELECT session_id, count(*) AS count, max(rowid) AS last FROM part GROUP BY session_id) p
        ON p.session_id = s.id
    ORDER BY s.parent_id IS NOT NULL, s.time_created, s.id"""


def read(path: Path, reading: Reading) -> Iterator[Session]:
    with Database(path) as database:
        tables = database.tables()
        if not tables:  # only just made
            return
        if not tables >= NAMES:
            raise unknown_format("the database has none of opencode's conversation tables")
        rows = database.rows(_SESSIONS)
        if not rows and "session_message" in tables and database.rows("SELECT 1 FROM session_message LIMIT 1"):
            raise unknown_format("the database keeps its messages in a table that memvault doesn't read")
        if rows and "session_message" in tables and _goes_on_elsewhere(database):
            reading.problems.append(f"the latest messages are in another table, {UNKNOWN}, and were left out. {REMEDY}")
        progress = Progress(reading)
        folders = {row[0]: row[2] for row in rows}
        last_parts = database.values("SELECT data FROM part WHERE rowid = ?", [row[8] for row in rows], [])
        tails = {rowid: digest(data) for rowid, data in last_parts}
        for row in rows:
            session_id, parent_id, directory, title, created = row[:5]
            state = digest(row, tails.get(row[8]))
            if progress.is_read(str(session_id), state):
                continue
            info = {"id": str(session_id), "parentID": parent_id, "directory": directory, "title": title}
            session = session_of(info | {"time": {"created": created}}, modified(path))
            session.parent_cwd = str(folders.get(parent_id) or "")
            session.events = _events(database, session, progress, state)
            yield session


def _goes_on_elsewhere(database: Database) -> bool:
    """Return True if opencode's newer table has a prompt that is later than every message in the one that is read."""
    columns = {row[0] for row in database.rows("SELECT name FROM pragma_table_info('session_message')")}
    if not columns >= {"type", "time_created"}:
        return False
    newest = "SELECT time_created FROM {} ORDER BY rowid DESC LIMIT 1"
    prompt, message = newest.format("session_message WHERE type = 'user'"), newest.format("message")
    return bool(database.rows(f"SELECT ({prompt}) > ({message}) + 60000")[0][0])


def _events(database: Database, session: Session, progress: Progress, state: str) -> Iterator[Event]:
    with progress.reading(session.session_id, state) as problems:
        yield from events(
            session, _messages(database, session.session_id, problems), problems, progress.leave_unfinished
        )


def _messages(database: Database, session_id: str, problems: list[str]) -> Iterator[Message]:
    """Yield each message with its parts. The parts are streamed, so take them before asking for the next message."""
    listed = database.rows(
        "SELECT m.id, m.time_created, p.id FROM message m LEFT JOIN part p ON p.message_id = m.id"
        " WHERE m.session_id = ? ORDER BY m.time_created, m.id, p.id",
        session_id,
    )
    created = {message_id: time for message_id, time, _ in listed}
    infos = {}
    for message_id, info in database.records("SELECT data FROM message WHERE id = ?", list(created), problems):
        # Drop the large fields to save memory: a prompt's `summary` holds whole diffs.
        infos[message_id] = info | {"summary": info.get("summary") is True, "system": None}
    owners = {part_id: message_id for message_id, _, part_id in listed}
    parts = database.records("SELECT data FROM part WHERE id = ?", [key for key in owners if key is not None], problems)
    waiting = next(parts, None)

    def parts_of(message_id: object) -> Iterator[dict[str, object]]:
        nonlocal waiting
        while waiting and owners[waiting[0]] == message_id:
            part_id, part = waiting
            waiting = next(parts, None)
            yield part | {"id": str(part_id)}

    for message_id, time in created.items():
        yield {"time": {"created": time}} | infos.get(message_id, {}) | {"id": str(message_id)}, parts_of(message_id)
