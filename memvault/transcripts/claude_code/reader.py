"""Finds Claude Code's transcripts, works out which session each one holds, and feeds its records to a conversation."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO

from memvault.dates import parse_time
from memvault.errors import Unparsable
from memvault.events import Event, Reading, Session
from memvault.system.host_folders import in_homes, named_by
from memvault.text import digest
from memvault.transcripts.claude_code.conversation import BOOKKEEPING, Conversation, is_message
from memvault.transcripts.common import event_log, jsonl
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import Line, Record, string
from memvault.transcripts.common.markup import text_of
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.reader import UNKNOWN_BYTES, UUID, Head, Reader, unknown_format

HOST = "claude-code"

_SIDE_FOLDERS = ("tool-results", "model-calls")
_SLUG = re.compile(r"-|[A-Za-z]--")

_FAILED_SUMMARY = ("API Error", "Invalid API key", "Credit balance", "Prompt is too long")


def _folders() -> list[Path]:
    return named_by("CLAUDE_CONFIG_DIR", "projects") + in_homes(".claude", "projects")


def _recognises(path: Path, head: Head) -> bool:
    return any(is_message(record) or _is_bookkeeping(record) for record in head.records)


def _is_bookkeeping(record: Record) -> bool:
    """Return True for a record that only Claude Code writes. Other hosts have the types `system` and `result` too."""
    kind = string(record, "type")
    return bool(BOOKKEEPING.fullmatch(kind)) and ("-" in kind or bool(record.keys() & {"leafUuid", "userType"}))


def _subagents(path: Path) -> Iterator[Path]:
    return files_under(path.with_name(stem_of(path)) / "subagents", ".jsonl")


def _find(folder: Path) -> Iterator[Path]:
    """Yield the transcripts under a folder, parents before their subagents."""
    return files_under(folder, ".jsonl", prune=_prune)


def _prune(folders: list[str], names: list[str]) -> None:
    folders[:] = [name for name in folders if name not in (*_SIDE_FOLDERS, ".git")]


def read(path: Path, reading: Reading) -> Iterator[Session]:
    """Yield the file's own session, then any subagents that an old client wrote into the same file."""
    with jsonl.opened(path) as file:
        session = _identify(path, file)
        if session is None:
            return
        side_files = (
            path.parent.parent if path.parent.name == "subagents" else path.with_name(stem_of(path))
        ) / "tool-results"
        sidechains: dict[str, list[int]] = {}
        session.events = _events(file, session, side_files, reading, sidechains)
        yield session
        for root, offsets in sidechains.items():
            first = next(jsonl.lines(file, [], offsets[0])).record
            started = parse_time(first.get("timestamp")) or session.started
            own_id = f"{session.session_id}/agent-{digest(root, length=8)}"
            child = Session(HOST, own_id, session.cwd, started, parent_session_id=session.session_id)
            child.events = _sidechain_events(file, Conversation(child, side_files, {}), offsets)
            yield child


def _identify(path: Path, file: IO[bytes]) -> Session | None:
    """Return the file's session without its events, or None if it holds no conversation worth keeping."""
    first = _first_message(file)
    if first is None:
        return None

    def header() -> Iterator[Record]:
        """Yield the first records lazily, since the first one usually has every field."""
        yield first.record
        yield from (line.record for line in islice(jsonl.lines(file, [], first.end), jsonl.HEADER_LINES))

    def earliest(key: str) -> str:
        return next((value for record in header() if (value := string(record, key))), "")

    started = next((moment for record in header() if (moment := parse_time(record.get("timestamp")))), None)
    started = started or datetime.fromtimestamp(path.stat().st_mtime, UTC)
    session = Session(HOST, earliest("sessionId") or stem_of(path), earliest("cwd"), started)
    agent_id = string(first.record, "agentId") if first.record.get("isSidechain") else ""
    is_in_sidechain = first.record.get("isSidechain") or path.parent.name == "subagents"
    if agent_id or (stem_of(path).startswith("agent-") and is_in_sidechain):
        if _is_warm_up(list(islice(filter(is_message, header()), 3))):
            return None
        session.parent_session_id = session.session_id
        session.parent_cwd = _parent_cwd(path, session.session_id)
        session.session_id += f"/agent-{agent_id or stem_of(path).removeprefix('agent-')}"
        about = _sidecar(path.with_name(f"{stem_of(path)}.meta.json"))
        session.agent = string(about, "agentType")
        if title := string(about, "description"):
            session.titles = [title]
        return session
    session.forked_from = string(jsonl.mapping(first.record, "forkedFrom"), "sessionId")
    may_be_resumed = session.session_id != stem_of(path) and UUID.fullmatch(stem_of(path))
    if may_be_resumed and any(string(line.record, "sessionId") == stem_of(path) for line in jsonl.lines(file, [])):
        # Old clients resumed into a new file that starts with records of the earlier session.
        session.forked_from, session.session_id = session.session_id, stem_of(path)
    return session


def _parent_cwd(path: Path, parent_id: str) -> str:
    """Return the folder of a subagent's parent. Excluding it excludes the subagent, wherever that started.

    If the parent's transcript is gone, return the name that the client made from that folder.
    """
    folder = path.parent.parent.parent if path.parent.name == "subagents" else path.parent
    try:
        with jsonl.opened(folder / f"{Path(parent_id).name}.jsonl") as file:
            first = _first_message(file)
    except (OSError, ValueError, Unparsable):
        return folder.name if _SLUG.match(folder.name) else ""
    return string(first.record, "cwd") if first else ""


def _is_warm_up(messages: list[Record]) -> bool:
    """Return True for a subagent that was only primed with the prompt "Warmup".

    Some clients recorded just the greeting that answered it.
    """
    if messages[0]["type"] == "user":
        return text_of(messages[0]["message"]["content"]) == "Warmup"
    is_lone_reply = all(message["type"] == "assistant" for message in messages) and len(messages) <= 2
    return is_lone_reply and not messages[0].get("parentUuid")


def _first_message(file: IO[bytes]) -> Line | None:
    """Return the first message, or None if there is none yet. Raises if the file is in another format."""
    known = unknown = 0
    problems: list[str] = []
    for line in jsonl.lines(file, problems):
        if is_message(line.record):
            return line
        if BOOKKEEPING.fullmatch(string(line.record, "type")):
            known += 1
        else:
            unknown += line.end - line.start
    if unknown > UNKNOWN_BYTES or (not known and (unknown or problems or jsonl.is_other_text(file))):
        raise unknown_format("it holds no Claude Code message")
    return None


def _events(
    file: IO[bytes], session: Session, side_files: Path, reading: Reading, sidechains: dict[str, list[int]]
) -> Iterator[Event]:
    """Yield the events after the bookmark, and leave a new bookmark in `reading`.

    The records of subagents in the same file are skipped, and their offsets are collected in `sidechains`.
    """
    mark = event_log.resumed(file, reading)
    offset, number = mark.get("offset", 0), mark.get("line", 0)
    conversation = Conversation(session, side_files, mark.get("prompts", {}))
    titles = Titles(named=mark.get("named", False))
    has_main_thread = bool(mark) and not session.parent_session_id
    roots: dict[str, str] = {}
    for line in jsonl.lines(file, reading.problems, offset, number):
        record = line.record
        titles.notice(record)
        if record.get("isSidechain") and has_main_thread:
            uuid = string(record, "uuid")
            root = string(record, "agentId") or roots.get(string(record, "parentUuid"), uuid)
            roots[uuid] = root
            sidechains.setdefault(root, []).append(line.start)
            continue
        if not (has_main_thread or record.get("isSidechain") or session.parent_session_id):
            has_main_thread = is_message(record)
        yield from conversation.take(line, reading.problems)
        # A sidechain's later records can only be told apart by reading it from its start.
        if conversation.is_settled and line.terminated and not sidechains:
            offset, number = line.end, line.number
    yield from conversation.finish()
    session.titles += titles.ranked()
    reading.bookmark = event_log.bookmark(file, offset, number, prompts=conversation.prompts, named=titles.named)


def _sidechain_events(file: IO[bytes], conversation: Conversation, offsets: list[int]) -> Iterator[Event]:
    for offset in offsets:
        yield from conversation.take(next(jsonl.lines(file, [], offset)), [])
    yield from conversation.finish()


class Titles:
    """Collects the titles that the client or the user gave a session."""

    def __init__(self, named: bool) -> None:
        self.named = named  # once the user has named a session, generated titles no longer count
        self._custom: list[str] = []
        self._generated: list[str] = []
        self._summaries: dict[str, str] = {}
        self._uuids: set[int] = set()

    def notice(self, record: Record) -> None:
        self._uuids.add(hash(string(record, "uuid")))
        kind = record.get("type")
        if kind == "custom-title" and (title := string(record, "customTitle").strip()):
            self._custom.append(title)
            self.named = True
        elif kind == "ai-title" and (title := string(record, "aiTitle").strip()):
            self._generated.append(title)
        elif kind == "summary" and (leaf := string(record, "leafUuid")):
            self._summaries[leaf] = string(record, "summary").strip()

    def ranked(self) -> list[str]:
        """Return the titles, with the best one last."""
        if self.named and not self._custom:
            return []
        # A summary often describes another session: trust it only if its last message is in this file.
        own = [
            summary
            for leaf, summary in self._summaries.items()
            if summary and hash(leaf) in self._uuids and not summary.startswith(_FAILED_SUMMARY)
        ]
        return own + self._generated + self._custom


def _sidecar(path: Path) -> Record:
    """Return the JSON object in a subagent's `.meta.json`, or an empty one."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def slug_of(folder: str) -> str:
    """Return the name of the folder in which the client keeps the transcripts of a working folder."""
    return re.sub(r"[^A-Za-z0-9]", "-", folder)


READER = Reader(
    HOST,
    _folders,
    _find,
    _recognises,
    read,
    alias=slug_of,
    has_file_per_session=True,
    subagents=_subagents,
    skipped_folders=_SIDE_FOLDERS,
    home_signs={"history.jsonl": ("projects",)},
)
