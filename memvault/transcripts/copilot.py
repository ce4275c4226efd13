"""Reads Copilot CLI's event logs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from memvault.dates import parse_time
from memvault.errors import Unparsable
from memvault.events import Aside, Event, Reading, Session, Speech, ToolCall
from memvault.files import decode
from memvault.model import ANSWERED, Role
from memvault.system.host_folders import in_homes, named_by
from memvault.text import digest
from memvault.transcripts.common import calls, event_log, jsonl, markup, relayed
from memvault.transcripts.common.chat import API_ERROR, COMPACTED, INTERRUPTED
from memvault.transcripts.common.jsonl import Line, Record, items, mapping, string
from memvault.transcripts.common.packed import plain_name, stem_of
from memvault.transcripts.common.reader import UUID, Head, Reader, known_header, modified, stamp_if_present, stamp_of

_KNOWN = re.compile(r"(?:session|user|assistant|tool|hook|system|subagent|skill|permission)\.\w+|abort")
_UNKNOWN_MESSAGE = re.compile(
    r"user\.(?!message$)|assistant\.(?!(message|intent|usage|idle|turn_\w+|reasoning|\w+_(delta|start))$)"
)
_WRAPPERS = ("system_reminder", "system_notification", "reminder", "current_datetime", "skill-context")
_FORK_NOTICE = re.compile(rf"Forked from .*?(?P<origin>{UUID.pattern})\)?(?: as |\.?$)")
_NOT_TYPED = ("skill", "system", "autopilot", "hook", "instruction")


def _folders() -> list[Path]:
    moved = named_by("XDG_STATE_HOME", ".copilot") + named_by("XDG_CONFIG_HOME", ".copilot")
    return [home / "session-state" for home in named_by("COPILOT_HOME") + in_homes(".copilot") + moved]


def _find(folder: Path) -> Iterator[Path]:
    for pattern in ("*.jsonl*", "*/events.jsonl*"):
        yield from (file for file in sorted(folder.glob(pattern)) if plain_name(file.name).endswith(".jsonl"))


def _recognises(path: Path, head: Head) -> bool:
    return any(_KNOWN.fullmatch(string(record, "type")) and "data" in record for record in head.records)


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    """Yield the file's session, then its subagents, whose records are mixed into the same file."""
    with jsonl.opened(path) as file:
        if not (header := known_header(path, file, _recognises, "Copilot CLI event")):
            return
        about = _workspace(path)
        session = _identify(path, header, about)
        session.forked_from = _fork_origin(file, reading.bookmark)
        events = _Events(session, reading.problems, about, subagents={})
        session.events = event_log.follow(file, events, reading)
        yield session
        for name, lines in (events.subagents or {}).items():
            started = parse_time(next(jsonl.lines(file, [], lines[0])).record.get("timestamp")) or session.started
            child = Session("copilot", f"{session.session_id}/agent-{name}", session.cwd, started, session.session_id)
            child.agent = events.agents.get(name, "")
            child.events = _events_at(file, _Events(child, [], {}), lines)
            yield child


def _identify(path: Path, header: list[Record], about: Record) -> Session:
    start = next((mapping(record, "data") for record in header if record.get("type") == "session.start"), {})
    times = map(parse_time, (start.get("startTime"), *(record.get("timestamp") for record in header)))
    # The first versions named the folder only when asking whether to trust it.
    messages = (string(mapping(record, "data"), "message") for record in header)
    notices = (re.match(r"Folder (.+) has been added to trusted", text) for text in messages)
    trusted = (notice[1] for notice in notices if notice)
    cwd = string(mapping(start, "context"), "cwd") or string(about, "cwd") or next(trusted, "")
    session_id = string(start, "sessionId") or (path.parent.name if stem_of(path) == "events" else stem_of(path))
    return Session("copilot", session_id, cwd, next(filter(None, times), modified(path)))


def _fork_origin(file: IO[bytes], bookmark: Record) -> str:
    """Return the id of the session that this one was forked from, or "".

    A notice after the copied history names it. A fork of a fork holds both notices, and the last is its own.
    """
    mark = event_log.resumed(file, Reading(bookmark))
    origin = string(mark, "forked_from")
    file.seek(mark["offset"] if "forked_from" in mark else 0)
    while line := file.readline(jsonl.MAX_LINE):
        if b'"fork"' not in line:  # far cheaper than parsing every line
            continue
        data = mapping(jsonl.parsed(decode(line)), "data")
        if data.get("infoType") == "fork" and (notice := _FORK_NOTICE.match(string(data, "message"))):
            origin = notice["origin"]
    return origin


def _workspace(path: Path) -> Record:
    """Return what `workspace.yaml` beside the log says of the session, such as its name and folder."""
    import yaml

    try:
        with jsonl.opened(path.with_name("workspace.yaml")) as file:
            about = yaml.load(decode(file.read(1 << 20)), yaml.BaseLoader)
    except (OSError, Unparsable, yaml.YAMLError, RecursionError):
        return {}
    return about if isinstance(about, dict) else {}


def _events_at(file: IO[bytes], events: "_Events", offsets: list[int]) -> Iterator[Event]:
    """Yield the events of the records that start at these byte offsets."""
    for offset in offsets:
        events.take(next(jsonl.lines(file, [], offset)))
        yield from events.held.ready()
    yield from events.held


class _Events(event_log.Log):
    def __init__(
        self, session: Session, problems: list[str], about: Record, subagents: dict[str, list[int]] | None = None
    ) -> None:
        super().__init__(session, problems)
        self.subagents = subagents  # each subagent's line offsets; None while reading a subagent
        self.agents: dict[str, str] = {}
        self._name = string(about, "name") if about.get("user_named") == "true" else ""
        title = string(about, "name") or string(about, "summary")
        session.titles = [title] if title else []

    def starts_afresh(self, line: Line) -> bool:
        if line.record.get("type") != "user.message" or _subagent_of(line.record):
            return False
        return not self.open

    def take(self, line: Line) -> bool:
        kind, data = string(line.record, "type"), mapping(line.record, "data")
        if kind == "subagent.started":
            self.agents[string(line.record, "agentId") or string(data, "toolCallId")] = string(data, "agentName")
        elif self.subagents is not None and (name := _subagent_of(line.record)):
            self.subagents.setdefault(name, []).append(line.start)
        elif kind == "user.message":
            self._prompt(line, data)
        elif kind == "assistant.message":
            self._reply(line, data)
        elif kind in ("tool.execution_start", "tool.user_requested") and string(data, "toolCallId") not in self.open:
            self._call(line, data, "user" if kind == "tool.user_requested" else "assistant")
        elif kind == "tool.execution_complete":
            self._result(line, data)
        elif kind in ("session.start", "session.resume", "session.context_changed", "session.model_change"):
            context = mapping(data, "context") or data
            self.cwd = string(context, "cwd") or self.cwd
            self.session.branch = string(context, "branch") or self.session.branch
            self.session.model = string(data, "newModel") or string(data, "selectedModel") or self.session.model
        elif kind == "session.title_changed" and string(data, "title") and not self._name:
            self.session.titles.append(data["title"])
        else:
            self._aside(line, kind, data)
        return bool(_KNOWN.fullmatch(kind)) and not _UNKNOWN_MESSAGE.match(kind)

    def _fields(self, line: Line, *identity: object) -> dict[str, Any]:
        """Return the key, time and folder for an event on this line."""
        origin = string(line.record, "id") or string(line.record, "timestamp") or line.number
        return {"key": digest(origin, *identity), "at": parse_time(line.record.get("timestamp")), "cwd": self.cwd}

    def _prompt(self, line: Line, data: Record) -> None:
        if not isinstance(data.get("content"), str):
            self.problems.append(f"line {line.number} is a message in an unknown form")
        # Not `transformedContent`, which has the client's additions too.
        text = markup.without(string(data, "content"), *_WRAPPERS)
        attached = [
            "[image]" if string(each, "mimeType").startswith("image/") else f"[file: {string(each, 'displayName')}]"
            for each in items(data, "attachments")
        ]
        if (text.strip() or attached) and not string(data, "source").startswith(_NOT_TYPED):
            words = "\n\n".join(filter(None, [text, *attached]))
            fields = self._fields(line, "user", text)
            if string(data, "source").startswith("agent"):
                self.held.append(Aside(**fields, role="assistant", title="Message from an agent", text=words))
            else:
                self.held.append(relayed.or_typed(Speech(**fields, role="user", text=words)))

    def _reply(self, line: Line, data: Record) -> None:
        self.session.model = string(data, "model") or self.session.model
        self._aside(line, "assistant.reasoning", {"content": data.get("reasoningText")})
        if (text := string(data, "content")).strip():
            self.held.append(Speech(**self._fields(line, text), role="assistant", text=text))
        for request in items(data, "toolRequests"):
            self._call(line, request, "assistant")

    def _call(self, line: Line, data: Record, role: Role) -> None:
        call_id, name = string(data, "toolCallId"), string(data, "name") or string(data, "toolName")
        if server := string(data, "mcpServerName"):
            name = f"mcp__{server}__{string(data, 'mcpToolName') or name}"
        given = data.get("arguments")
        if name == "str_replace_editor" and isinstance(given, dict):  # several tools in one
            name, given = string(given, "command"), {key: given[key] for key in given if key != "command"}
        made = calls.described(ToolCall(**self._fields(line, call_id), role=role, name=name), given)
        if name == "report_intent":  # a caption for the display
            self.open[call_id] = []
            return
        if role == "user":
            made[0].name = "Shell"
        self.begin(call_id, made)

    def _result(self, line: Line, data: Record) -> None:
        result = mapping(data, "result")
        output = string(result, "content") or string(result, "text_result_for_llm")
        output = output or string(mapping(data, "error"), "message")
        exited = re.search(r"\n?<[^<>\n]*exit code (\d+)>\s*\Z", output[-200:])
        failed = data.get("success") is False or bool(exited and exited[1] != "0")
        for call in self.end(string(data, "toolCallId")):
            calls.complete(call, output.removesuffix(exited[0]) if exited else output, failed)
            if call.name == "AskUserQuestion" and output and not failed:
                words = re.sub(r"\AUser (?:responded|selected): ", "", output)
                self.held.append(Speech(**self._fields(line, words), role="assistant", text=words, label=ANSWERED))

    def _aside(self, line: Line, kind: str, data: Record) -> None:
        title, text = {
            "assistant.reasoning": ("Thinking", string(data, "content")),
            "session.error": (API_ERROR, string(data, "message")),
            "session.compaction_complete": (COMPACTED, string(data, "summaryContent")),
            "abort": (INTERRUPTED, ""),
        }.get(kind, ("", ""))
        if text or kind == "abort":
            role: Role | None = "assistant" if title in ("Thinking", API_ERROR) else None
            fields = self._fields(line, title, text)
            self.held.append(Aside(**fields, role=role, title=title, text=text, is_thinking=title == "Thinking"))


def _subagent_of(record: Record) -> str:
    return string(record, "agentId") or string(mapping(record, "data"), "parentToolCallId")


READER = Reader(
    "copilot",
    _folders,
    _find,
    _recognises,
    _read,
    stamp=lambda path: f"{stamp_of(path)} {stamp_if_present(path.with_name('workspace.yaml'))}",
)
