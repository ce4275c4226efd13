"""Finds and reads opencode's sessions in a database, an export or JSON files, which all hold the same messages."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from memvault.dates import parse_time
from memvault.events import Reading, Session
from memvault.system.host_folders import in_homes, named_by, remembered
from memvault.transcripts.common import database, documents, jsonl
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.reader import (
    UNFINISHED,
    Head,
    Reader,
    modified,
    stamp_if_present,
    stamp_of,
    unknown_format,
)
from memvault.transcripts.opencode import tables
from memvault.transcripts.opencode.messages import Message, events, session_of


def _folders() -> list[Path]:
    # It follows the XDG layout on macOS and Windows too.
    folders = named_by("XDG_DATA_HOME", "opencode") + in_homes(".local", "share", "opencode")
    moved = os.environ.get("OPENCODE_DB")  # a relative path starts in the data folder
    return [*folders, *(folder / moved for folder in folders if moved), *remembered("OPENCODE_DB")]


def _find(folder: Path) -> Iterator[Path]:
    if folder.is_file():
        yield folder
        return
    yield from sorted(folder.glob("opencode*.db"))  # each release channel has its own
    stored = sorted(folder.glob("storage/session/*/*.json"))
    yield from stored
    names = {path.stem for path in stored}
    for messages in sorted(folder.glob("storage/message/*")):
        if messages.name not in names:
            first = min(messages.glob("*.json"), default=None)
            if first and _is_orphan(first):
                yield first


def _recognises(path: Path, head: Head) -> bool:
    if head.tables:
        return head.tables >= tables.NAMES or path.match("opencode*.db")
    return any(_is_export(record) or _is_stored(path, record) or _is_orphan(path) for record in head.records[:1])


def _is_export(record: Record) -> bool:
    return "messages" in record and "id" in mapping(record, "info")


def _is_stored(path: Path, record: Record) -> bool:
    """Return True for a session's own file in the storage folder of older versions."""
    return path.parent.parent.name == "session" and {"id", "time"} <= record.keys()


def _is_orphan(path: Path) -> bool:
    """Return True for the first message of a session whose own file is gone. It stands in for that file."""
    if path.parent.parent.name != "message" or not (path.parents[2] / "part").is_dir():
        return False
    if path.name != min((name for name in os.listdir(path.parent) if name.endswith(".json")), default=""):
        return False
    has_session = any(path.parents[2].glob(f"session/*/*{glob.escape(path.parent.name)}.json"))
    return not has_session


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    if database.is_database(path):
        yield from tables.read(path, reading)
        return
    reading.bookmark = {}
    with jsonl.opened(path) as file:
        if not file.read(1):
            return
        record, extents = documents.outline(file, reading.problems)
        messages: Iterator[Message]
        if _is_export(record):
            session = session_of(record["info"], modified(path))
            listed = documents.messages(file, extents, reading.problems)
            messages = ((mapping(each, "info"), items(each, "parts")) for each in listed)
        elif _is_stored(path, record) or _is_orphan(path):
            session = session_of(record if _is_stored(path, record) else _from_messages(path.parent), modified(path))
            messages = _stored_messages(path.parents[2], session.session_id, reading.problems)
        else:
            raise unknown_format("it holds no opencode session")
        session.events = events(
            session, messages, reading.problems, lambda: reading.bookmark.update({UNFINISHED: True})
        )
        yield session


def _from_messages(folder: Path) -> Record:
    """Rebuild what a lost session file said from the session's first messages."""
    first = [documents.small(file) for file in sorted(folder.glob("*.json"))[:2]]
    directory = next(filter(None, (string(mapping(message, "path"), "cwd") for message in first)), "")
    return {"id": folder.name, "directory": directory, "time": mapping(first[0], "time")}


def _stored_messages(storage: Path, session_id: str, problems: list[str]) -> Iterator[Message]:
    def created(message: Record) -> float:
        moment = parse_time(mapping(message, "time").get("created"))
        return moment.timestamp() if moment else 0

    def records(kind: str, name: str) -> Iterator[Record]:
        if not name.isprintable():
            return
        for file in sorted((storage / kind / Path(name).name).glob("*.json")):
            if record := documents.small(file):
                yield record
            else:
                problems.append(f"{file.relative_to(storage)} is not a JSON object, or is over the limit")

    for message in sorted(records("message", session_id), key=created):
        yield message, records("part", string(message, "id") or "none")


def _stamp(path: Path) -> str:
    if path.parent.parent.name not in ("session", "message"):
        return database.stamp(path)
    # A message's file is written again when its reply is complete.
    messages = path.parent if path.parent.parent.name == "message" else path.parents[2] / "message" / path.stem
    last = max(messages.glob("*.json"), default=messages)
    return f"{stamp_of(path)} {stamp_if_present(messages)} {stamp_if_present(last)}"


READER = Reader(
    "opencode", _folders, _find, _recognises, _read, stamp=_stamp, home_signs={"migration": ("session", "message")}
)
