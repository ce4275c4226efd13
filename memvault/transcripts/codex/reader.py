"""Finds Codex's rollout files, and works out which session each one holds."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO

from memvault.dates import parse_time
from memvault.errors import Unparsable
from memvault.events import Reading, Session
from memvault.system.host_folders import in_homes, named_by
from memvault.text import digest
from memvault.transcripts.codex.rollout import Rollout
from memvault.transcripts.common import event_log, jsonl
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import Line, Record, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.reader import (
    UUID,
    Head,
    Reader,
    known_header,
    modified,
    stamp_if_present,
    stamp_of,
)

_FOLDERS = ("sessions", "archived_sessions")
# The client's own agents, which are fed copies of other sessions.
_HOUSEKEEPERS = ("guardian", "memory_consolidation", "compact")


def _folders() -> list[Path]:
    return [home / name for home in named_by("CODEX_HOME") + in_homes(".codex") for name in _FOLDERS]


def _find(folder: Path) -> Iterator[Path]:
    """Yield the rollouts. Those of the first client are `.json`, and are listed so that reading reports them."""
    return (
        file for file in files_under(folder, ".jsonl", ".json") if file.suffix != ".json" or file.match("rollout-*")
    )


def _recognises(path: Path, head: Head) -> bool:
    kinds = ("session_meta", "response_item", "event_msg", "turn_context")
    return any(
        (record.get("type") in kinds and "payload" in record) or "record_type" in record or _is_old_header(record)
        for record in head.records
    )


def _is_old_header(record: Record) -> bool:
    return {"id", "timestamp", "instructions"} <= record.keys()


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    with jsonl.opened(path) as file:
        if not (header := known_header(path, file, _recognises, "Codex record")):
            return
        meta = _meta(header)
        session = _identify(path, meta, header)
        if session.agent in _HOUSEKEEPERS and "subagent" in mapping(meta, "source"):
            return
        start = None
        if session.parent_session_id and (parent := _rollout_of(session.parent_session_id, path)):
            session.parent_cwd = _cwd_of(parent)
            if meta.get("forked_from_id") == session.parent_session_id:
                start = _first_own_turn(file, session.session_id)
        session.events = event_log.follow(file, Rollout(session, reading.problems, _name(path)), reading, start)
        yield session


def _meta(header: list[Record]) -> Record:
    """Return the session's metadata. A fork also holds a copy of its origin's, which comes second."""
    metas = (mapping(record, "payload") for record in header if record.get("type") == "session_meta")
    return next(metas, header[0] if header and _is_old_header(header[0]) else {})


def _identify(path: Path, meta: Record, header: list[Record]) -> Session:
    times = (parse_time(record.get("timestamp")) for record in (meta, *header))
    cwd = string(meta, "cwd") or next(filter(None, map(_cwd_in, header)), "")
    # A subagent's `session_id` is its parent's.
    session = Session("codex", string(meta, "id") or _id_in(path), cwd, next(filter(None, times), modified(path)))
    session.branch = string(mapping(meta, "git"), "branch")
    source = mapping(meta, "source")
    spawn = mapping(mapping(source, "subagent"), "thread_spawn")
    parent = string(meta, "parent_thread_id") or string(spawn, "parent_thread_id")
    session.parent_session_id = parent if parent != session.session_id else ""
    origin = string(meta, "forked_from_id") or string(mapping(meta, "history_base"), "thread_id")
    # Before forks named their origin, they only held a copy of its metadata.
    copied = (string(mapping(record, "payload"), "id") for record in header if record.get("type") == "session_meta")
    origin = origin or next((each for each in copied if each != session.session_id), "")
    if not session.parent_session_id and origin != session.session_id:
        session.forked_from, session.repeats_origin = origin, "history_base" not in meta
    session.agent = (
        string(spawn, "agent_role") or string(source, "subagent") or string(mapping(source, "subagent"), "other")
    )
    return session


def _cwd_in(record: Record) -> str:
    """Return the folder that a record names. The first clients named it only in a message to the model."""
    told = "".join(string(part, "text") for part in jsonl.items(record, "content"))
    found = re.match(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)", told)
    return found[1] if found else string(mapping(record, "payload"), "cwd")


def _id_in(path: Path) -> str:
    return stem_of(path)[-36:] if UUID.fullmatch(stem_of(path)[-36:]) else stem_of(path)


def _home_of(path: Path) -> Path | None:
    """Return Codex's own folder (usually `~/.codex`) above a rollout, or None if the file is elsewhere."""
    return next((folder.parent for folder in islice(path.parents, 4) if folder.name in _FOLDERS), None)


def _rollout_of(session_id: str, beside: Path) -> Path | None:
    """Return the file of another session, looking first in the folder of `beside`."""
    if not UUID.fullmatch(session_id):
        return None
    name, home = f"*{session_id}.jsonl*", _home_of(beside)
    found = next(beside.parent.glob(name), None)
    if home and not found:
        found = next(home.glob(f"sessions/*/*/*/{name}"), None) or next(home.glob(f"archived_sessions/{name}"), None)
    return found


def _cwd_of(path: Path) -> str:
    try:
        with jsonl.opened(path) as file:
            return string(_meta([line.record for line in islice(jsonl.lines(file, []), 1)]), "cwd")
    except (OSError, Unparsable):
        return ""


def _first_own_turn(file: IO[bytes], session_id: str) -> Line | None:
    """Return the line where a forked subagent's own turns start, after the copy of its parent's history.

    Version 7 UUIDs sort by time, so this is the first turn whose id is no older than the session's.
    """
    for line in jsonl.lines(file, []):
        payload = mapping(line.record, "payload")
        if payload.get("type") == "task_started":
            turn = string(payload, "turn_id")
            if not (UUID.fullmatch(turn) and turn[14] == session_id[14:15] == "7"):
                return None
            if turn[:13] >= session_id[:13]:
                return line
    return None


def _name(path: Path) -> str:
    """Return the name that the user gave the session, which Codex keeps in a separate index."""
    home = _home_of(path)
    if not home:
        return ""
    index = home / "session_index.jsonl"
    return _names(index, stamp_if_present(index)).get(_id_in(path), "")


@lru_cache(maxsize=4)
def _names(index: Path, stamp: str) -> dict[str, str]:
    """Return the sessions' names by id. `stamp` is only there to expire the cache when the index changes."""
    try:
        with jsonl.opened(index) as file:
            return {string(line.record, "id"): string(line.record, "thread_name") for line in jsonl.lines(file, [])}
    except (OSError, Unparsable):
        return {}


def _stamp(path: Path) -> str:
    """Return a stamp that also changes when the session is renamed."""
    name = _name(path)
    return f"{stamp_of(path)} {digest(name)}" if name else stamp_of(path)


READER = Reader(
    "codex",
    _folders,
    _find,
    _recognises,
    _read,
    stamp=_stamp,
    home_signs=dict.fromkeys(("history.jsonl", "session_index.jsonl"), ("sessions", "archived_sessions")),
    has_file_per_session=True,
)
