"""Reads Kimi Code's logs, of which a session has one for each agent."""

import html
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from memvault.events import Session
from memvault.relayed import FROM_CLIENT
from memvault.system.host_folders import in_homes, named_by
from memvault.text import digest
from memvault.transcripts.common import chat, documents, markup
from memvault.transcripts.common.jsonl import Record, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.reader import Head, Reader, stamp_if_present, stamp_of

# `turn.prompt` and `agent.message.appended` repeat what the `context` records say.
_BOOKKEEPING = re.compile(
    r"metadata|context\.(?!append)\w+|(?:agent|config|cron|file_history|\w*compaction|forked|goal|hook|interaction|llm"
    r"|mcp|permission|plan|\w+_mode|plugin\w*|profile|prompt|runtime|session|shell|skill|subagent|task|token_counting"
    r"|tools|tower|turn|usage)(?:\.[\w.]+)?"
)


def _folders() -> list[Path]:
    return named_by("KIMI_CODE_HOME", "sessions") + in_homes(".kimi-code", "sessions")


def _find(folder: Path) -> Iterator[Path]:
    yield from sorted(folder.glob("*/*/agents/*/wire.jsonl*"), key=lambda path: (path.parent.name != "main", path))


def _subagents(path: Path) -> Iterator[Path]:
    if path.parent.match("agents/main"):
        yield from (file for file in sorted(path.parent.parent.glob("*/wire.jsonl*")) if file != path)


def _recognises(path: Path, head: Head) -> bool:
    return any(
        record.get("type") == "metadata" and {"protocol_version", "created_at"} <= record.keys()
        for record in head.records[:1]
    )


def _is_in_place(path: Path) -> bool:
    """Return True if a log is in its session's folder, and not a copy on its own."""
    return path.parent.parent.name == "agents"


def _state_file(path: Path) -> Path:
    return path.parents[2] / "state.json" if _is_in_place(path) else path.with_name(f"{stem_of(path)}.state.json")


def _identify(path: Path, header: list[Record]) -> Session:
    state, created = documents.small(_state_file(path)) or {}, header[0].get("created_at")
    agents = mapping(state, "agents")
    home = path.parent if _is_in_place(path) else Path(string(mapping(agents, "main"), "homedir"))
    main = string(state, "id") or home.parent.parent.name or f"session_{digest(created)}"
    told = (string(mapping(record, "environmentDisclosure"), "cwd") or string(record, "cwd") for record in header)
    cwd = string(state, "cwd") or string(state, "workDir") or next(filter(None, told), "")
    session = Session("kimi", main, cwd, chat.first_time(path, created))
    if _is_in_place(path) and home.name != "main":
        session.session_id, session.parent_session_id, session.parent_cwd = f"{main}/{home.name}", main, cwd
        session.agent = next(filter(None, (string(record, "profileName") for record in header)), "")
    else:
        session.forked_from = string(state, "forkedFrom")
        is_named = state.get("isCustomTitle") or string(state, "titleKind") in ("generated", "custom")
        session.titles = [string(state, "title")] if is_named and string(state, "title") else []
    return session


class _Chat(chat.Chat):
    _command = ""  # the user's own, until its output comes

    def is_prompt(self, record: Record) -> bool:
        return record.get("type") == "turn.prompt" and not self._command

    def message(self, record: Record) -> bool:
        kind = string(record, "type")
        self.enter(record.get("time"), record.get("time"))
        self.session.model = string(record, "modelAlias") or self.session.model
        if kind == "context.append_message":
            self._appended(mapping(record, "message"))
        elif kind == "context.append_loop_event":
            self._step(mapping(record, "event"))
        elif kind == "context.apply_compaction":
            self.aside(chat.COMPACTED, string(record, "summary"))
        elif kind == "turn.cancel":
            self.aside(chat.INTERRUPTED)
        else:
            return bool(_BOOKKEEPING.fullmatch(kind))
        return True

    def _appended(self, message: Record) -> None:
        origin, blocks = mapping(message, "origin"), chat.content_blocks(message)
        kind = string(origin, "kind") or "user"
        texts = ["[image]" if block.get("type") == "image_url" else string(block, "text") for block in blocks]
        texts = [markup.without(text, "system-reminder", "hook_result", "git-context") for text in texts]
        text = "\n\n".join(filter(None, texts))
        if kind in ("injection", "hook_result", "retry", "compaction_summary"):
            return
        if message.get("role") == "assistant":
            self.reply(text)
        elif kind == "user" or origin.get("name") == "subagent":
            self.prompt(text)
        elif kind in ("skill_activation", "plugin_command"):
            if origin.get("trigger") == "user-slash":
                name = string(origin, "skillName") or string(origin, "commandName")
                self.prompt(f"/{name} {string(origin, 'skillArgs') or string(origin, 'commandArgs')}".strip())
        elif kind == "shell_command" and origin.get("phase") == "input":
            self._command = html.unescape(markup.inside("bash-input", text))
        elif kind == "shell_command":
            output = "".join(html.unescape(markup.inside(tag, text)) for tag in ("bash-stdout", "bash-stderr"))
            self.users_command(self._command, output, origin.get("isError") is True)
            self._command = ""
        elif text:
            self.aside(FROM_CLIENT, text)

    def _step(self, event: Record) -> None:
        kind, part, call_id = string(event, "type"), mapping(event, "part"), string(event, "toolCallId")
        if kind == "content.part" and part.get("type") == "think":
            self.think(string(part, "think"))
        elif kind == "content.part":
            self.block(part)
        elif kind == "tool.call":
            self.call(call_id, string(event, "name"), event.get("args"))
        elif kind == "tool.result":
            result = mapping(event, "result")
            text = markup.text_of(result.get("output"))
            output = re.sub(r"\s*Command failed with exit code: \d+\.\Z", "", text) or text
            self.result(call_id, output, result.get("isError") is True)
        elif not kind.startswith("step."):
            self.report(event)


READER = Reader(
    "kimi",
    _folders,
    _find,
    _recognises,
    partial(chat.read_log, recognises=_recognises, identify=_identify, chat=_Chat),
    stamp=lambda path: f"{stamp_of(path)} {stamp_if_present(_state_file(path))}",
    subagents=_subagents,
    home_signs={"session_index.jsonl": ("sessions",)},
)
