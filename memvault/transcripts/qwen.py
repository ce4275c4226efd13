"""Reads Qwen Code's chat logs."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path

from memvault.events import Session
from memvault.relayed import FROM_CLIENT
from memvault.system.host_folders import in_homes, named_by
from memvault.transcripts.common import calls, chat, documents, markup
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.reader import Head, Reader

_ADDED = ("memvault_hint", "system-reminder", "qwen:user-prompt-submit-context", "qwen:session-start-context")
_ATTACHED = "--- Content from referenced files ---"
_TYPED = ("", "mid_turn_user_message", "realtime_message")  # the subtypes of a prompt
_SHELL = re.compile(r"Command: .*?\nDirectory: [^\n]*\nOutput: (.*)\nError: (.*?)\nExit Code: (\S+)\n", re.DOTALL)


def _folders() -> list[Path]:
    return [home / "projects" for home in named_by("QWEN_RUNTIME_DIR") + named_by("QWEN_HOME") + in_homes(".qwen")]


def _find(folder: Path) -> Iterator[Path]:
    for pattern in ("*/chats", "*/subagents"):
        for each in sorted(folder.glob(pattern)):
            yield from (file for file in files_under(each, ".jsonl") if not file.name.endswith(".ledger.jsonl"))


def _subagents(path: Path) -> Iterator[Path]:
    return files_under(path.parent.parent / "subagents" / stem_of(path), ".jsonl")


def _recognises(path: Path, head: Head) -> bool:
    return any(
        "sessionId" in record and ("parts" in mapping(record, "message") or "systemPayload" in record)
        for record in head.records
    )


def _identify(path: Path, header: list[Record]) -> Session:
    def earliest(key: str) -> str:
        return next(filter(None, (string(record, key) for record in header)), "")

    started = chat.first_time(path, earliest("timestamp"))
    session = Session("qwen", earliest("sessionId") or stem_of(path), earliest("cwd"), started)
    session.forked_from = string(mapping(header[0], "forkedFrom"), "sessionId")
    if header[0].get("isSidechain") and (agent_id := string(header[0], "agentId")):
        session.parent_session_id, session.agent = session.session_id, earliest("agentName")
        session.session_id += f"/agent-{agent_id}"
        title = string(documents.small(path.with_name(f"{stem_of(path)}.meta.json")), "description")
        session.titles = [title] if title else []
    return session


class _Chat(chat.Chat):
    def is_prompt(self, record: Record) -> bool:
        return record.get("type") == "user"

    def message(self, record: Record) -> bool:
        kind, parts = record.get("type"), items(mapping(record, "message"), "parts")
        self.enter(record.get("uuid") or record.get("timestamp"), record.get("timestamp"))
        self.cwd = string(record, "cwd") or self.cwd
        self.session.branch = string(record, "gitBranch") or self.session.branch
        self.session.model = string(record, "model") or self.session.model
        if kind == "user":
            self._prompt(record, parts)
        elif kind in ("assistant", "tool_result"):
            for part in parts:
                self._part(part, mapping(record, "toolCallResult"))
        elif kind == "system":
            self._notice(string(record, "subtype"), mapping(record, "systemPayload"))
        return kind in ("user", "assistant", "tool_result", "system")

    def _prompt(self, record: Record, parts: list[Record]) -> None:
        own = takewhile(lambda part: string(part, "text").strip() != _ATTACHED, parts)
        texts = ["[image]" if "inlineData" in part else markup.without(string(part, "text"), *_ADDED) for part in own]
        if string(record, "subtype") not in _TYPED:
            self.aside(FROM_CLIENT, "\n\n".join(texts))
        elif shown := string(mapping(record, "systemPayload"), "displayText"):
            self.prompt(shown)
        else:
            self.prompt(*texts)

    def _part(self, part: Record, outcome: Record) -> None:
        if call := mapping(part, "functionCall"):
            name, given = string(call, "name"), call.get("args")
            if name == "tool_call":  # stands for a tool that is loaded on demand
                name, given = string(given, "name"), mapping(call, "args").get("arguments")
            self.call(string(call, "id"), name, given)
        elif answered := mapping(part, "functionResponse"):
            response = mapping(answered, "response")
            output = markup.without(calls.plain(response.get("error") or response.get("output")), *_ADDED)
            failed = "error" in response or outcome.get("status") in ("error", "cancelled")
            if ran := _SHELL.match(output):
                output = "\n".join(text for text in ran.group(1, 2) if text not in ("(empty)", "(none)"))
                failed = failed or ran[3] not in ("0", "(none)")
            self.result(string(answered, "id") or string(outcome, "callId"), output, failed)
        elif part.get("thought"):
            self.think(string(part, "text"))
        elif "text" in part and not outcome:
            self.reply(string(part, "text"))
        elif not part.keys() & {"text", "inlineData", "fileData", "thoughtSignature"}:
            self.report(part, next(iter(part), ""))

    def _notice(self, kind: str, payload: Record) -> None:
        if kind == "custom_title":
            self.session.titles += filter(None, [string(payload, "customTitle")])
        elif kind == "chat_compression":
            first = next(iter(items(payload, "compressedHistory")), {})
            self.aside(chat.COMPACTED, markup.without(markup.text_of(items(first, "parts")), *_ADDED))
        elif kind == "slash_command" and payload.get("phase") == "invocation" and not payload.get("sentToModel"):
            typed = string(payload, "rawCommand").strip()
            self.prompt(typed if " " in typed else "")


_read = partial(chat.read_log, recognises=_recognises, identify=_identify, chat=_Chat)
READER = Reader(
    "qwen", _folders, _find, _recognises, _read, subagents=_subagents, home_signs={"installation_id": ("projects",)}
)
