"""Reads Goose's database, and the logs that it kept before version 1.10."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from memvault.events import Event, Reading, Session
from memvault.system.host_folders import in_application_data, in_homes, named_by
from memvault.text import digest
from memvault.transcripts.common import calls, chat, database, jsonl, markup
from memvault.transcripts.common.database import Database, Progress
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.reader import Head, Reader, unknown_format

_COLUMNS = ("id", "name", "description", "working_dir", "created_at", "parent_session_id")
_STATES = "SELECT session_id, count(*), max(id) FROM messages GROUP BY session_id"
_CONTENT = """SELECT '{"content": ' || content_json || '}' FROM messages WHERE id = ?"""
_BOOKKEEPING = re.compile(r"toolConfirmationRequest|actionRequired|systemNotification|redactedThinking|image")
_UNNAMED = ("", "CLI Session", "New Chat", "New session")


def _folders() -> list[Path]:
    homes = named_by("GOOSE_PATH_ROOT", "data") + named_by("XDG_DATA_HOME", "goose")
    homes += in_homes(".local", "share", "goose") + in_application_data("Block", "goose", "data")
    return [home / "sessions" for home in homes]


def _find(folder: Path) -> Iterator[Path]:
    yield from folder.glob("sessions.db")
    yield from sorted(folder.glob("*.jsonl*"))


def _recognises(path: Path, head: Head) -> bool:
    if head.tables:
        return head.tables >= {"sessions", "messages", "schema_version"}
    return any({"working_dir", "description"} <= record.keys() for record in head.records[:1])


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    if not database.is_database(path):
        yield from chat.read_log(path, reading, _recognises, _from_log, _Chat)
        return
    with Database(path) as opened:
        if not opened.tables():  # only just made
            return
        present = {row[0] for row in opened.rows("SELECT name FROM pragma_table_info('sessions')")}
        if "working_dir" not in present:
            raise unknown_format("the database has none of Goose's conversation tables")
        columns = [name for name in _COLUMNS if name in present]
        rows = opened.rows(f"SELECT {', '.join(columns)} FROM sessions ORDER BY created_at, id")
        listed = {row[0]: dict(zip(columns, row, strict=True)) for row in rows}
        states, progress = {row[0]: row[1:] for row in opened.rows(_STATES)}, Progress(reading)
        for name, about in listed.items():
            session, state = _session(path, about), digest(about, states.get(name))
            if name not in states or progress.is_read(session.session_id, state):
                continue
            if parent := listed.get(about.get("parent_session_id")):
                above = _session(path, parent)
                session.parent_session_id, session.parent_cwd = above.session_id, above.cwd
            session.events = _events(opened, name, session, progress, state)
            yield session


def _session(path: Path, about: Record) -> Session:
    name, started = calls.plain(about.get("id")), chat.first_time(path, about.get("created_at"))
    # Goose numbers each day's sessions from 1, so two machines have the same ids. The time tells them apart.
    if re.fullmatch(r"\d{8}_\d{1,5}", name):
        name += f"-{started:%H%M%S}"
    session = Session("goose", name, string(about, "working_dir"), started)
    if (title := string(about, "name") or string(about, "description")) not in _UNNAMED:
        session.titles = [title]
    return session


def _from_log(path: Path, header: list[Record]) -> Session:
    created = next((record["created"] for record in header if "created" in record), None)
    return _session(path, header[0] | {"id": stem_of(path), "created_at": created})


def _events(opened: Database, name: object, session: Session, progress: Progress, state: str) -> Iterator[Event]:
    has_metadata = opened.rows("SELECT 1 FROM pragma_table_info('messages') WHERE name = 'metadata_json'")
    columns = f"id, role, created_timestamp, {'metadata_json' if has_metadata else 'NULL'}"
    rows = opened.rows(f"SELECT {columns} FROM messages WHERE session_id = ? ORDER BY id", name)
    about = {
        row: {"role": role, "created": created, "metadata": jsonl.parsed(str(metadata))}
        for row, role, created, metadata in rows
    }
    with progress.reading(session.session_id, state) as problems:
        records = (about[row] | content for row, content in opened.records(_CONTENT, list(about), problems))
        yield from _Chat(session, problems).events(records)


class _Chat(chat.Chat):
    def message(self, record: Record) -> bool:
        role, blocks = record.get("role"), _joined(items(record, "content"))
        if role not in ("user", "assistant"):
            return "working_dir" in record
        # Not a row's id: Goose writes all of a session's rows again when it compacts it.
        self.enter(record.get("created"), record.get("created"))
        if mapping(record, "metadata").get("userVisible") is False:  # the client's words to the model
            return True
        if role == "user":
            typed = [block for block in blocks if block.get("type") in ("text", "image")]
            self.prompt(*(markup.without(markup.text_of(block), "info-msg", "turn-context") for block in typed))
        for block in blocks:
            kind = string(block, "type")
            if kind in ("toolRequest", "frontendToolRequest"):
                self._call(string(block, "id"), mapping(mapping(block, "toolCall"), "value"))
            elif kind == "toolResponse":
                self._result(string(block, "id"), mapping(block, "toolResult"))
            elif kind == "reasoning":
                self.think(string(block, "text"))
            elif not _BOOKKEEPING.fullmatch(kind) and (role, kind) != ("user", "text"):
                self.block(block)
        return True

    def _call(self, call_id: str, call: Record) -> None:
        name, given = re.sub(r"^(?:developer|todo)__", "", string(call, "name")), dict(mapping(call, "arguments"))
        if name == "text_editor":  # several tools in one
            action = given.pop("command", "")
            name = "Read" if action == "view" else "Write" if action == "write" else "Edit"
        elif name == "edit":
            given = {{"before": "old_string", "after": "new_string"}.get(key, key): given[key] for key in given}
        elif name == "delegate":
            name, given = "Agent", given | {"prompt": given.get("instructions")}
        self.call(call_id, "LS" if name == "tree" else name, given)

    def _result(self, call_id: str, result: Record) -> None:
        value = mapping(result, "value")
        blocks = items(value, "content") or items(result, "value")
        # An output may be there twice, once for the model and once for the display.
        kept = [block for block in blocks if mapping(block, "annotations").get("audience") != ["user"]]
        output = markup.text_of([mapping(block, "resource") or block for block in kept or blocks])
        failed = result.get("status") == "error" or value.get("isError") is True
        failed = failed or bool(mapping(value, "structuredContent").get("exit_code"))
        self.result(call_id, output or calls.plain(result.get("error")), failed)


def _joined(blocks: list[Record]) -> list[Record]:
    """Return the blocks with each run of thinking joined. Some providers send a block for every token."""
    joined: list[Record] = []
    for kind, run in groupby(blocks, lambda block: block.get("type")):
        if kind == "thinking":
            joined.append({"type": kind, "thinking": "".join(string(block, "thinking") for block in run)})
        else:
            joined += run
    return joined


READER = Reader("goose", _folders, _find, _recognises, _read, stamp=database.stamp)
