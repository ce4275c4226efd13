"""Finds chats, works out their folder, and reads the last version of each message."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from memvault.dates import parse_time
from memvault.errors import Unparsable
from memvault.events import Event, Reading, Session
from memvault.files import decode
from memvault.system.host_folders import in_homes, named_by
from memvault.transcripts.common import documents, jsonl
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.paths import folder_among
from memvault.transcripts.common.reader import UNKNOWN_BYTES, Head, Reader, modified, unknown_format
from memvault.transcripts.gemini.messages import Chat
from memvault.transcripts.gemini.versions import latest

_FIRST_MESSAGES = 50


def _folders() -> list[Path]:
    return named_by("GEMINI_CLI_HOME", ".gemini", "tmp") + in_homes(".gemini", "tmp")


def _find(folder: Path) -> Iterator[Path]:
    for chats in sorted(folder.glob("*/chats")):
        yield from files_under(chats, ".json", ".jsonl")


def _subagents(path: Path) -> Iterator[Path]:
    short_id = stem_of(path).rpartition("-")[2]
    if len(short_id) == 8 and short_id.isalnum():
        yield from sorted(path.parent.glob(f"{short_id}*/*.json*"))


def _recognises(path: Path, head: Head) -> bool:
    return any(
        record.get("type") == "gemini"
        or "$set" in record
        or ("sessionId" in record and ("projectHash" in record or {"messages", "startTime"} <= record.keys()))
        or (record.get("type") == "user" and {"id", "timestamp", "content"} <= record.keys())
        for record in head.records
    )


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    with jsonl.opened(path) as file:
        is_document = documents.is_document(file)
        if is_document:
            meta, extents = documents.outline(file, reading.problems)
            header = [meta, *documents.messages(file, extents[:_FIRST_MESSAGES], [])]
        else:
            first = jsonl.header(file)
            if first is None:
                return
            header, meta = first, next((record for record in first if "sessionId" in record), {})
        if not _recognises(path, Head(header, set())):
            raise unknown_format("it holds no Gemini CLI chat")
        session = _identify(path, meta, header)
        chat = Chat(session, reading.problems)
        chat.notice(meta)
        messages = documents.messages(file, extents, reading.problems) if is_document else latest(file, chat, reading)
        session.events = _events(chat, messages)
        yield session


def _identify(path: Path, meta: Record, header: list[Record]) -> Session:
    times = (parse_time(record.get("startTime") or record.get("timestamp")) for record in header)
    started = next(filter(None, times), modified(path))
    session = Session("gemini", string(meta, "sessionId") or stem_of(path), _cwd(path, meta, header), started)
    if path.parent.parent.name == "chats" and path.parent.name != "chats":
        session.parent_session_id, session.parent_cwd = path.parent.name, session.cwd
    return session


def _hash(folder: str) -> str:
    return hashlib.sha256(folder.encode("utf-8", "replace")).hexdigest()


def _cwd(path: Path, meta: Record, header: list[Record]) -> str:
    """Return the chat's folder or, if that can't be found, a name made from its hash.

    A chat records only the hash. Newer clients keep the path in files nearby; with older ones, a tool call may name it.
    """
    hashed = string(meta, "projectHash")
    project = next((folder.parent for folder in islice(path.parents, 3) if folder.name == "chats"), None)
    known: Record = {}
    if project:
        try:
            with jsonl.opened(project / ".project_root") as file:
                if root := decode(file.read(4096)).strip():
                    return root
        except (OSError, Unparsable):
            pass
        known = mapping(documents.small(project.parent.parent / "projects.json"), "projects")
        for folder, name in known.items():
            if name == project.name:
                return folder
        known |= documents.small(project.parent.parent / "trustedFolders.json") or {}
    mentioned = [*known, str(Path.home()), *_paths_in(header)]
    found = folder_among(mentioned, lambda folder: _hash(folder) == hashed)
    return found or (f"gemini-{hashed[:12]}" if hashed else "")


def _paths_in(records: list[Record]) -> Iterator[str]:
    """Yield the strings in the records that may be paths in the chat's folder."""
    for record in records:
        for part in items(record, "content")[:1]:
            yield from re.findall(r"^  - (.+)", string(part, "text")[:4000], re.MULTILINE)
        for call in items(record, "toolCalls"):
            values = [*mapping(call, "args").values(), mapping(call, "resultDisplay").get("filePath")]
            yield from (value for value in values if isinstance(value, str))


def _events(chat: Chat, messages: Iterable[Record]) -> Iterator[Event]:
    has_events = False
    for message in messages:
        for event in chat.events(message):
            has_events = True
            yield event
    if not has_events and chat.unknown > UNKNOWN_BYTES:
        raise unknown_format("it holds no message that memvault knows from gemini")


READER = Reader(
    "gemini",
    _folders,
    _find,
    _recognises,
    _read,
    alias=lambda folder: f"gemini-{_hash(folder)[:12]}",
    subagents=_subagents,
)
