"""Turns opencode's messages and their parts into events."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

from memvault.dates import now, parse_time
from memvault.events import Aside, Event, Session, Speech, ToolCall
from memvault.model import ANSWERED, REJECTION
from memvault.text import digest
from memvault.transcripts.common import calls, markup, relayed, unknown
from memvault.transcripts.common.chat import API_ERROR, COMPACTED, INTERRUPTED
from memvault.transcripts.common.jsonl import Record, items, mapping, string

Message = tuple[Record, Iterable[Record]]

_KNOWN_PARTS = re.compile(r"text|reasoning|tool|file|subtask|agent|step-\w+|snapshot|patch|retry|compaction")
_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-.*|")
# `opencode run` quotes an argument that has spaces.
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"\n?')
_USERS_COMMAND = "The following tool was executed by the user"
_HINT = "memvault_hint"  # the tag in which our plugin adds a known fix to a command's output
# A text that has not ended after this long was cut off, and is captured as it is.
_STREAMING = timedelta(minutes=10)


def session_of(info: Record, otherwise: datetime) -> Session:
    """Return the session that `info` describes, without events. It starts at `otherwise` if `info` has no time."""
    started = parse_time(mapping(info, "time").get("created")) or otherwise
    session = Session("opencode", calls.plain(info.get("id")), string(info, "directory"), started)
    session.parent_session_id = string(info, "parentID")
    title = string(info, "title").strip()
    if named := re.fullmatch(r"(.*) \(@([\w-]+) subagent\)", title):
        title, session.agent = named.groups()
    session.titles = [] if _PLACEHOLDER_TITLE.fullmatch(title) else [title]
    return session


def events(
    session: Session, messages: Iterable[Message], problems: list[str], on_unfinished: Callable[[], None]
) -> Iterator[Event]:
    """Yield the events of a session's messages.

    A last text that is still arriving is left for the next reading, and `on_unfinished` is called.
    """
    streaming: list[Event] = []
    is_users_command = False
    found: Iterator[tuple[Event, bool]]
    for info, all_parts in messages:
        parts = _known(all_parts, problems)
        at = parse_time(mapping(info, "time").get("created"))
        fields = {"key": string(info, "id"), "at": at, "cwd": string(mapping(info, "path"), "cwd") or session.cwd}
        if info.get("role") == "user":
            said = list(parts)
            is_users_command = any(string(part, "text") == _USERS_COMMAND and part.get("synthetic") for part in said)
            found = ((event, False) for event in _prompt(said, fields))
        else:
            session.model = string(info, "modelID") or session.model
            found = _reply(info, parts, fields, is_users_command)
        for event, is_streaming in found:
            yield from streaming
            streaming = [event] if is_streaming else []
            if not is_streaming:
                yield event
    if streaming:
        on_unfinished()


def _known(parts: Iterable[Record], problems: list[str]) -> Iterator[Record]:
    """Yield every part, and report those of unknown kinds."""
    for part in parts:
        if not _KNOWN_PARTS.fullmatch(string(part, "type")):
            unknown.report(problems, part.get("type"), part)
        yield part


def _keyed(fields: Record, *identity: object) -> dict[str, Any]:
    """Return a message's fields with the key for one of its events."""
    return fields | {"key": digest(fields["key"], *identity)}


def _prompt(parts: list[Record], fields: Record) -> Iterator[Event]:
    """Yield an event for each part of a prompt, since the parts are stored one by one."""
    for index, part in enumerate(parts):
        kind, text = part.get("type"), ""
        if kind == "text" and not part.get("synthetic") and not part.get("ignored"):
            text = string(part, "text")
            if (quoted := _QUOTED.fullmatch(text)) and " " in text:
                text = quoted[1].replace('\\"', '"')
        elif kind == "file":
            text = "[image]" if string(part, "mime").startswith("image/") else f"[file: {string(part, 'filename')}]"
        elif kind == "subtask":
            text = f"/{command}" if (command := string(part, "command")) else string(part, "prompt")
        if text.strip():
            yield relayed.or_typed(Speech(**_keyed(fields, string(part, "id") or index, text), role="user", text=text))


def _reply(info: Record, parts: Iterable[Record], fields: Record, by_user: bool) -> Iterator[tuple[Event, bool]]:
    """Yield each event of a reply, and whether its text is still arriving."""
    is_open = not mapping(info, "time").get("completed") and not info.get("error")
    for index, part in enumerate(parts):
        kind, text, name = part.get("type"), string(part, "text"), string(part, "id") or index
        began = parse_time(mapping(part, "time").get("start"))
        is_streaming = bool(is_open and began and not mapping(part, "time").get("end") and now() - began < _STREAMING)
        said = _keyed(fields | {"at": began or fields["at"]}, name, text.strip())
        if kind == "tool":
            yield from ((event, False) for event in _call(part, _keyed(fields, name), by_user))
        elif not text.strip() or part.get("synthetic") or part.get("ignored"):
            continue
        elif kind == "reasoning":
            yield Aside(**said, role="assistant", title="Thinking", text=text, is_thinking=True), is_streaming
        elif kind == "text" and info.get("summary") is True:
            yield Aside(**said, role=None, title=COMPACTED, text=text), is_streaming
        elif kind == "text":
            yield Speech(**said, role="assistant", text=text), is_streaming
    error = mapping(info, "error")
    if error.get("name") == "MessageAbortedError":
        yield Aside(**_keyed(fields, "error"), role=None, title=INTERRUPTED), False
    elif error:
        reason = string(mapping(error, "data"), "message") or string(error, "name")
        yield Aside(**_keyed(fields, "error"), role="assistant", title=API_ERROR, text=reason), False


def _call(part: Record, fields: Record, by_user: bool) -> Iterator[Event]:
    state = mapping(part, "state")
    status, about = state.get("status"), mapping(state, "metadata")
    if status == "pending":  # its arguments haven't all arrived
        return
    output = markup.without_appended(string(state, "output") or string(state, "error"), _HINT)
    output = markup.without(output, "system-reminder", "task_metadata")
    for tag in ("task_result", "content"):
        if output.startswith(("<task", "task_id:", "<path>")) and f"<{tag}>" in output:
            output = markup.inside(tag, output)
    words = ""
    if status == "error" and output.removeprefix("Error: ").startswith("The user rejected permission"):
        output, words = REJECTION, output.partition("with the following feedback:")[2].strip()
    elif isinstance(answers := about.get("answers"), list):
        asked = (string(question, "question") for question in items(mapping(state, "input"), "questions"))
        given = (", ".join(map(calls.plain, each)) if isinstance(each, list) else calls.plain(each) for each in answers)
        words = "\n\n".join(f"{question} → {answer}" for question, answer in zip(asked, given, strict=False))
    blank = ToolCall(**fields, role="assistant", name=string(part, "tool"))
    for call in calls.described(blank, state.get("input")):
        if by_user and call.name == "Bash":
            call.role, call.name = "user", "Shell"
        if status != "running":
            calls.complete(call, output, failed=status == "error" or bool(about.get("exit")))
        yield call
    if words:
        yield Speech(**_keyed(fields, words), role="assistant", text=words, label=ANSWERED)
