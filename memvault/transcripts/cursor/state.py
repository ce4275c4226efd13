"""Reads the conversations that have changed in Cursor's `state.vscdb`.

Cursor calls a conversation a composer, and a message a bubble. The database's other keys hold credentials, and aren't
read.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import inf
from pathlib import Path

from memvault.dates import now, parse_time
from memvault.events import Aside, Event, Reading, Session, Speech, ToolCall
from memvault.model import REJECTION
from memvault.text import digest
from memvault.transcripts.common import calls, unknown
from memvault.transcripts.common.chat import API_ERROR
from memvault.transcripts.common.database import Database, Progress
from memvault.transcripts.common.jsonl import Record, items, mapping, parsed, string
from memvault.transcripts.common.reader import modified, unknown_format
from memvault.transcripts.cursor.index import Index
from memvault.transcripts.cursor.transcript import Keys

_VALUE = "SELECT value FROM cursorDiskKV WHERE key = ?"
# A range of the index on `key`, which touches no value.
_UNDER = "FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';'"
_BUBBLES = f"SELECT count(*) || ' ' || ifnull(max(rowid), 0) {_UNDER}"
# A reply that is still marked as arriving after this long was cut off, and is captured as it is.
_STREAMING = timedelta(minutes=10)
_USER, _ASSISTANT = 1, 2
_TOOL_STATE = {"toolFormerData", "thinking", "context", "richText"}
_END_OF_LIST: Record = {}


def read(path: Path, reading: Reading) -> Iterator[Session]:
    with Database(path) as database:
        if "cursorDiskKV" not in database.tables():
            raise unknown_format("the database has none of Cursor's conversation tables")
        progress, index = Progress(reading), Index(path, database)
        keys = [str(key) for (key,) in database.rows(f"SELECT key {_UNDER} ORDER BY rowid", "composerData")]
        headers = {key.partition(":")[2]: digest(data) for key, data in database.values(_VALUE, keys, reading.problems)}
        for prefix, bubbles in database.values(_BUBBLES, [f"bubbleId:{name}" for name in headers], []):
            name = prefix.partition(":")[2]
            state = digest(headers[name], bubbles)
            if progress.is_read(name, state):
                continue
            problems: list[str] = []
            found = composer(database, name, problems)
            if str(bubbles).startswith("0 ") and not items(found, "conversation"):  # a tab that was never used
                with progress.reading(name, state) as kept:
                    kept += problems
                continue
            session = session_of(name, found, index, modified(path))
            session.events = events(database, session, found, progress, state, problems)
            yield session


def composer(database: Database, name: str, problems: list[str]) -> Record:
    """Return the record of the conversation with this id, or an empty one."""
    return next((record for _, record in database.records(_VALUE, [f"composerData:{name}"], problems)), {})


def session_of(name: str, composer: Record, index: Index, otherwise: datetime) -> Session:
    """Return a conversation's session, without events. It starts at `otherwise` if no time is recorded."""
    entry = index.entry(name, composer)
    about = entry | {key: value for key, value in composer.items() if value}
    session = Session("cursor", name, string(entry, "folder"), parse_time(about.get("createdAt")) or otherwise)
    if title := string(about, "name").strip():
        session.titles = [title]
    session.branch = string(about, "createdOnBranch")
    session.model = string(mapping(about, "modelConfig"), "modelName")
    session.parent_session_id = string(mapping(about, "subagentInfo"), "parentComposerId")
    session.agent = string(mapping(about, "subagentInfo"), "subagentTypeName")
    if session.parent_session_id:
        session.parent_cwd = string(index.entry(session.parent_session_id, {}), "folder")
    return session


def count_prompts(database: Database, name: str, composer: Record) -> int:
    return sum(bubble.get("type") == _USER for bubble in _bubbles(database, name, composer, []))


def events(
    database: Database, session: Session, composer: Record, progress: Progress, state: str, known: Sequence[str] = ()
) -> Iterator[Event]:
    """Yield a conversation's events. A last reply that is still arriving is left for the next reading."""
    keys = Keys()
    is_generating = composer.get("status") == "generating" or bool(composer.get("generatingBubbleIds"))
    with progress.reading(session.session_id, state) as problems:
        problems += known
        last: list[Event] = []
        for bubble in _bubbles(database, session.session_id, composer, problems):
            if bubble is _END_OF_LIST:
                keys = Keys()  # otherwise the keys of unlisted messages would change with every new prompt
            yield from last
            last = list(_events_of(bubble, session, keys))
            if not last and (bubble.get("type") not in (_USER, _ASSISTANT) or "text" not in bubble):
                unknown.report(problems, bubble.get("type"), {key: bubble[key] for key in bubble.keys() - _TOOL_STATE})
        at = (last[0].at if last else None) or parse_time(composer.get("lastUpdatedAt"))
        is_recent = at and now() - at < _STREAMING
        if is_recent and (is_generating or any(isinstance(each, ToolCall) and not each.result_key for each in last)):
            progress.leave_unfinished()
            last = [event for event in last if event.role == "user"]
        yield from last


def _bubbles(database: Database, name: str, composer: Record, problems: list[str]) -> Iterator[Record]:
    """Yield a conversation's messages in the order of its list.

    A message that the list lacks is placed by its time. Those with no time come last, after `_END_OF_LIST`.
    """
    yield from items(composer, "conversation")  # the first versions kept them all here
    prefix = f"bubbleId:{name}"
    stored = [key for (key,) in database.rows(f"SELECT key {_UNDER} ORDER BY rowid", prefix)]
    listed = {f"{prefix}:{string(each, 'bubbleId')}": None for each in items(composer, "fullConversationHeadersOnly")}
    unlisted = database.records(_VALUE, [key for key in stored if key not in listed], problems)
    strays = sorted(((_time_of(bubble), key) for key, bubble in unlisted), key=lambda stray: stray[0])
    for _, bubble in database.records(_VALUE, list(listed), problems):
        earlier = [key for at, key in strays if at < _time_of(bubble) < inf]
        strays = strays[len(earlier) :]
        yield from (stray for _, stray in database.records(_VALUE, earlier, problems))
        yield bubble
    yield from (stray for _, stray in database.records(_VALUE, [key for at, key in strays if at < inf], problems))
    if timeless := [key for at, key in strays if at == inf]:
        yield _END_OF_LIST
        yield from (stray for _, stray in database.records(_VALUE, timeless, problems))


def _time_of(bubble: Record) -> float:
    at = parse_time(bubble.get("createdAt"))
    return at.timestamp() if at else inf


def _events_of(bubble: Record, session: Session, keys: Keys) -> Iterator[Event]:
    at = parse_time(bubble.get("createdAt") or bubble.get("timestamp"))
    fields: Record = {"key": "", "at": at, "cwd": session.cwd}
    session.model = string(mapping(bubble, "modelInfo"), "modelName") or session.model
    found: list[Event] = []
    if thought := string(mapping(bubble, "thinking"), "text"):
        found.append(Aside(**fields, role="assistant", title="Thinking", text=thought, is_thinking=True))
    if (text := string(bubble, "text")).strip():
        found.append(Speech(**fields, role="user" if bubble.get("type") == _USER else "assistant", text=text))
    if error := string(mapping(bubble, "errorDetails"), "message"):
        found.append(Aside(**fields, role="assistant", title=API_ERROR, text=error))
    made = mapping(bubble, "toolFormerData")
    if name := string(made, "name"):
        given = parsed(calls.plain(made.get("rawArgs"))) or made.get("params") or made.get("rawArgs")
        for call in calls.described(ToolCall(**fields, role="assistant", name=name), given):
            if call.name == "Bash":  # the model's raw arguments may lack the folder that the editor ran it in
                folder = string(parsed(calls.plain(made.get("params"))), "cwd")
                call.cwd = calls.located(folder, session.cwd) or call.cwd
            found.append(call)
    for event in found:
        keys.give(event)
        if isinstance(event, ToolCall) and (made.get("result") or made.get("status") not in (None, "loading")):
            calls.complete(event, *_result(made))
        yield event


def _result(made: Record) -> tuple[str, bool]:
    """Return a call's output, and whether it failed."""
    text = calls.plain(made.get("result") or made.get("error"))
    result = parsed(text)
    if result.get("rejected") or made.get("userDecision") == "rejected":
        return REJECTION, True
    failed = made.get("status") in ("error", "cancelled") or bool(result.get("exitCodeV2") or result.get("exitCode"))
    for key in ("output", "contents", "modelVisibleErrorMessage", "result"):
        if key in result:
            return calls.plain(result[key]), failed
    return ("" if text == "{}" else text), failed
