"""Reads the chats of Copilot in VS Code: a JSON document, a log of changes to one, or the extension's own event log."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from memvault.events import Reading, Session
from memvault.relayed import FROM_CLIENT
from memvault.system.host_folders import in_editors
from memvault.text import digest
from memvault.transcripts.common import chat, documents, jsonl, unknown
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.paths import from_uri
from memvault.transcripts.common.reader import UNFINISHED, Head, Reader, is_being_written, unknown_format

_WHOLE, _SET, _APPEND, _DELETE = range(4)  # the kinds of change
_PLACES = ("*/chatSessions/*.json*", "emptyWindowChatSessions/*.json*", "*/GitHub.copilot-chat/transcripts/*.jsonl*")
_SHOWN_ONLY = re.compile(
    r"mcpServersStarting|progress\w+|prepareToolInvocation|undoStop|codeblockUri|\w+EditGroup|workspaceEdit|command"
    r"|confirmation|elicitation\w*|warning|treeData|extensions|multiDiffData|hook|clearToPreviousToolInvocation"
)
_EVENTS = re.compile(r"session\.\w+|assistant\.turn_\w+|tool\.execution_start")
_FAILED = re.compile(
    r"\A(?:ERROR|Error:|String replacement failed|Applying patch failed|The user (?:chose to skip|cancel))"
)
_EXITED = re.compile(r"\s*Command exited with code ([1-9]\d*)\s*\Z")


def _folders() -> list[Path]:
    return in_editors("workspaceStorage") + in_editors("globalStorage")


def _find(folder: Path) -> Iterator[Path]:
    for pattern in _PLACES:
        yield from (file for file in sorted(folder.glob(pattern)) if not file.name.endswith((".tmp", ".vsctmp")))


def _recognises(path: Path, head: Head) -> bool:
    return any(_is_chat(first) or _is_chat(mapping(first, "v")) or _is_event_log(first) for first in head.records[:1])


def _is_chat(record: Record) -> bool:
    return "requests" in record and bool(record.keys() & {"responderUsername", "sessionId", "initialLocation"})


def _is_event_log(record: Record) -> bool:
    return record.get("type") == "session.start" and "vscodeVersion" in mapping(record, "data")


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    reading.bookmark = {}
    with jsonl.opened(path) as file:
        requests: Iterable[Record]
        if documents.is_document(file):
            about, extents = documents.outline(file, reading.problems)
            requests = documents.messages(file, extents, reading.problems)
        elif (header := jsonl.header(file, 1)) is None:
            return
        elif header and _is_event_log(header[0]):
            yield from _from_events(path, file, mapping(header[0], "data"), reading)
            return
        else:
            about, requests = _replayed(file, reading.problems)
        if not _is_chat(about):
            raise unknown_format("it holds no chat of VS Code")
        rest = iter(requests)
        if first := next(rest, None):
            started = chat.first_time(path, first.get("timestamp"), about.get("creationDate"))
            session = Session("vscode", string(about, "sessionId") or stem_of(path), _cwd(path, first), started)
            session.titles = list(filter(None, [string(about, "customTitle")]))
            session.events = _Requests(session, reading, is_being_written(path)).events(chain([first], rest))
            yield session


def _from_events(path: Path, file: IO[bytes], start: Record, reading: Reading) -> Iterator[Session]:
    """Yield the session of an event log, unless the editor has its own record of it, which has the tools' output."""
    name = string(start, "sessionId") or stem_of(path)
    chats = path.parent.parent.parent / "chatSessions"
    if not any((chats / f"{Path(name).name}{ending}").exists() for ending in (".json", ".jsonl")):
        session = Session("vscode", name, _cwd(path, {}), chat.first_time(path, start.get("startTime")))
        records = (line.record for line in jsonl.lines(file, reading.problems))
        session.events = _Events(session, reading.problems).events(records)
        yield session


def _cwd(path: Path, request: Record) -> str:
    """Return the window's folder or, if it had several, the folder of its workspace file."""
    described = (documents.small(folder / "workspace.json") for folder in path.parents[1:3])
    window = next(filter(None, described), {})
    bases = (string(mapping(part, "baseUri"), "path") for part in items(request, "response"))
    named = string(window, "folder") or next((f"file://{base}" for base in bases if base), "")
    return from_uri(named).rstrip("/") or from_uri(string(window, "workspace")).rpartition("/")[0]


def _replayed(file: IO[bytes], problems: list[str]) -> tuple[Record, list[Record]]:
    """Return the document that a log of changes leads to, and its requests, with those that were undone."""
    document: Record = {}
    requests: list[Record] = []
    for line in jsonl.lines(file, problems):
        kind, keys, value = line.record.get("kind"), line.record.get("k"), line.record.get("v")
        if kind == _WHOLE and isinstance(value, dict):
            document = value
        elif kind not in (_SET, _APPEND, _DELETE) or not isinstance(keys, list):
            unknown.report(problems, line.record.get("type") or kind, line.record)
            continue
        else:
            try:
                _change(document, line.record)
            except (LookupError, TypeError, ValueError):
                problems.append(f"line {line.number} changes something that isn't there")
        for position, request in enumerate(items(document, "requests")):
            if "position" not in request:
                request["position"] = position
                requests.append(request)
    return document, requests


def _change(document: Record, change: Record) -> None:
    *above, last = change["k"]
    holder: Any = document
    if isinstance(requests := document.get("requests"), list) and above[:2] == ["requests", len(requests)]:
        requests.append({"message": {}})  # in place of one whose line was damaged, so that the numbers still fit
    for key in above:
        holder = holder[key]
    if change["kind"] == _APPEND:
        earlier = (holder.get(last) if isinstance(holder, dict) else holder[last]) or []
        holder[last] = earlier[: change.get("i")] + (change.get("v") or [])
    else:
        holder[last] = change.get("v")


class _Chat(chat.Chat):
    """The base of both formats. They give an event the same key, so a chat that is read in both is stored once."""

    def tool(self, call_id: str, name: str, arguments: str) -> None:
        given, call_id = jsonl.parsed(arguments), call_id.partition("__vscode")[0]
        if name == "multi_replace_string_in_file":
            self.call(call_id, "Edit", *items(given, "replacements"))
        elif name == "insert_edit_into_file":
            self.call(call_id, name, given | {"new_string": given.get("code")})
        else:
            self.call(call_id, name, given or arguments)


class _Events(_Chat):
    def message(self, record: Record) -> bool:
        kind, data = string(record, "type"), mapping(record, "data")
        self.enter(self.origin, record.get("timestamp"))
        if kind == "user.message":
            self.enter_after(string(data, "content"), self.at)
            self.prompt(string(data, "content"))
        elif kind == "assistant.message":
            self.think(string(data, "reasoningText"))
            self.reply(string(data, "content"))
            for request in items(data, "toolRequests"):
                self.tool(string(request, "toolCallId"), string(request, "name"), string(request, "arguments"))
        elif kind == "tool.execution_complete":
            output = string(mapping(data, "result"), "content")
            self.result(string(data, "toolCallId").partition("__vscode")[0], output, data.get("success") is False)
        else:
            return bool(_EVENTS.fullmatch(kind))
        return True


class _Requests(_Chat):
    def __init__(self, session: Session, reading: Reading, is_live: bool) -> None:
        super().__init__(session, reading.problems)
        self._reading = reading
        self._is_live = is_live
        self._origins = [""]  # before each of the requests that stand
        self._seen = set[str]()

    def message(self, record: Record) -> bool:
        if "message" not in record:
            return False
        text = string(record, "message") or string(record["message"], "text")
        if isinstance(position := record.get("position"), int):
            del self._origins[max(position, 0) + 1 :]
        self._origins.append(digest(self._origins[-1], text))
        self.enter(self._origins[-1], record.get("timestamp"))
        self.session.model = string(record, "modelId").removeprefix("copilot/") or self.session.model
        if record.get("isSystemInitiated"):
            self.aside(FROM_CLIENT, text)
        elif self.origin not in self._seen:  # a retry repeats the prompt
            self.prompt(text)
        self._seen.add(self.origin)
        result, state = mapping(record, "result"), mapping(record, "modelState").get("value")
        is_cancelled = record.get("isCanceled") is True or state == 2
        if rounds := items(mapping(result, "metadata"), "toolCallRounds"):
            self._rounds(rounds, mapping(result["metadata"], "toolCallResults"), items(record, "response"))
        elif self._is_live and not (result or is_cancelled or state in (1, 3)):
            self._reading.bookmark[UNFINISHED] = True
        else:
            self._shown(items(record, "response"))
        if is_cancelled:
            self.aside(chat.INTERRUPTED)
        elif error := string(mapping(result, "errorDetails"), "message"):
            self.aside(chat.API_ERROR, error)
        return True

    def _rounds(self, rounds: list[Record], results: Record, shown: list[Record]) -> None:
        """Add a reply from the extension's record of it. Only what the editor shows has the commands' exit codes."""
        terminals = [_terminal(part) for part in shown]
        for each in rounds:
            self.think(string(mapping(each, "thinking"), "text"))
            self.reply(string(each, "response"))
            for call in items(each, "toolCalls"):
                call_id, arguments = string(call, "id"), string(call, "arguments")
                self.tool(call_id, string(call, "name"), arguments)
                command = string(jsonl.parsed(arguments), "command")
                ran = next((each for each in terminals if command and each[0] == command), None)
                if ran:
                    terminals.remove(ran)
                output = _text_in(results.get(call_id)) or (ran[1] if ran else "")
                exited = _EXITED.search(output[-100:]) if command else None
                failed = bool(ran and ran[2]) or bool(exited) or (not command and bool(_FAILED.match(output)))
                self.result(call_id.partition("__vscode")[0], output.removesuffix(exited[0] if exited else ""), failed)

    def _shown(self, parts: list[Record]) -> None:
        """Add a reply from what the editor shows. A cancelled reply has no other record."""
        text, has_edits = "", any(part.get("kind") == "textEditGroup" for part in parts)
        for part in [*parts, {"kind": "textEditGroup"}]:
            kind = string(part, "kind")
            if kind in ("", "markdownContent", "markdownVuln"):
                piece = string(part, "value") or string(mapping(part, "content"), "value")
                if not (has_edits and re.fullmatch(r"\n`{3,}\n", piece)):  # the editor draws an edit in a code fence
                    text += piece
            elif kind == "inlineReference":
                target = mapping(part, "inlineReference")
                path = string(mapping(target, "uri") or target, "path")
                text += f"`{string(part, 'name') or string(target, 'name') or path.rpartition('/')[2]}`"
            elif kind == "thinking":
                self.think(string(part, "value"))
            elif kind in ("toolInvocationSerialized", "textEditGroup"):
                self.reply(text)
                text = ""
                self._shown_call(part)
            elif not _SHOWN_ONLY.fullmatch(kind):
                self.report(part, kind)

    def _shown_call(self, part: Record) -> None:
        command, output, failed = _terminal(part)
        if command:
            self.call("", "Bash", {"command": command})
            self.result("", output, failed)
        elif path := string(mapping(part, "uri"), "path"):
            self.call("", "Edit", {"path": f"file://{path}"})
            self.result("", "")


def _terminal(part: Record) -> tuple[str, str, bool]:
    """Return the command that a part of a reply shows, its output, and whether it failed."""
    about = mapping(part, "toolSpecificData")
    command = string(mapping(about, "commandLine"), "original") or string(about, "command")
    output = string(mapping(about, "terminalCommandOutput"), "text")
    return command, output, bool(mapping(about, "terminalCommandState").get("exitCode"))


def _text_in(result: object) -> str:
    """Return the text of a tool's result, which may be a tree of the pieces of a prompt."""
    texts, pending = [], [result]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            texts.append(node)
        elif isinstance(node, list):
            pending += reversed(node)
        elif isinstance(node, dict):
            pending += [node.get(key) for key in ("content", "value", "node", "children", "text")]
    return "".join(texts)


READER = Reader("vscode", _folders, _find, _recognises, _read)
