"""Turns Claude Code's records into events, in the order that a person would read them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memvault import relayed
from memvault.dates import parse_time
from memvault.events import Aside, Event, Session, Speech, ToolCall
from memvault.model import ANSWERED, SENT
from memvault.text import digest
from memvault.transcripts.claude_code import prompts, results
from memvault.transcripts.claude_code.queue import PromptQueue, Queued
from memvault.transcripts.common import unknown
from memvault.transcripts.common.calls import located
from memvault.transcripts.common.chat import API_ERROR, COMPACTED, INTERRUPTED
from memvault.transcripts.common.descriptions import describe
from memvault.transcripts.common.event_log import Held
from memvault.transcripts.common.jsonl import Line, Record, mapping, string
from memvault.transcripts.common.markup import inside, text_of
from memvault.transcripts.common.relayed import or_typed

BOOKKEEPING = re.compile(
    r"system|attachment|summary|progress|queue-operation|last-prompt|(permission-)?mode|file-history-.*|cost-state"
    r"|tools-used|call-started|atis-latch|agent-name|api-request.*|(custom|ai)-title|bridge-session|(pr|frame)-link"
    r"|started|result|relocated|worktree-state|tag|agent-(color|setting)|content-replacement|attribution-snapshot"
)
_KNOWN_BLOCKS = re.compile(r"text|(redacted_)?thinking|image|document|(server_)?tool_use|\w*tool_result|tool_reference")


def is_message(record: Record) -> bool:
    return bool(_blocks(record))


class Conversation:
    def __init__(self, session: Session, side_files: Path, earlier_prompts: dict[str, str]) -> None:
        self.prompts = dict(earlier_prompts)  # each prompt's key by its parent: a second child is a rewind
        self._session = session
        self._side_files = side_files
        self._queue = PromptQueue()
        self._held = Held()
        self._open: dict[str, ToolCall] = {}
        self._cwd = session.cwd

    @property
    def is_settled(self) -> bool:
        """Return True if a later reading could start here and miss nothing."""
        return not self._held and self._queue.is_empty

    def take(self, line: Line, problems: list[str]) -> Iterator[Event]:
        """Take one record, and return the events that are now complete."""
        record, kind = line.record, line.record.get("type")
        self._cwd = string(record, "cwd") or self._cwd
        if blocks := _blocks(record):
            self._session.branch = string(record, "gitBranch") or self._session.branch
            if kind == "user":
                self._user(line, blocks)
            else:
                self._assistant(line, blocks)
            for block in blocks:
                if "text" not in block and not _KNOWN_BLOCKS.fullmatch(string(block, "type")):
                    unknown.report(problems, block.get("type"), block)
        elif kind in ("user", "assistant") and mapping(record, "message").get("content") not in ("", []):
            problems.append(f"line {line.number} is a message in an unknown form")
        elif kind == "attachment":
            attachment = mapping(record, "attachment")
            if string(attachment, "type") == "queued_command":
                self._said(line, [text_of(attachment.get("prompt"))], prompts.sender_of(attachment), label=SENT)
        elif kind == "queue-operation":
            self._queue_operation(line)
        elif kind == "system" and record.get("subtype") == "away_summary" and (recap := string(record, "content")):
            recap = recap.removesuffix("(disable recaps in /config)")
            self._held.append(Aside(**self._fields(line, recap), role=None, title="Recap", text=recap))
        elif not BOOKKEEPING.fullmatch(string(record, "type")):
            unknown.report(problems, kind, record)
        return self._held.ready()

    def finish(self) -> Iterator[Event]:
        """Yield the events that are still waiting at the end of the file."""
        yield from self._held
        yield from self._queue.remaining()

    def _fields(self, line: Line, *identity: object) -> dict[str, Any]:
        """Return the key, time and folder for an event on this line.

        `identity` is part of the key, so that two different records that share a uuid are both kept.
        """
        record = line.record
        origin = string(record, "uuid") or string(record, "timestamp") or line.number
        return {"key": digest(origin, *identity), "at": parse_time(record.get("timestamp")), "cwd": self._cwd}

    def _assistant(self, line: Line, blocks: list[Record]) -> None:
        self._held.extend(self._queue.handed_over(parse_time(line.record.get("timestamp"))))
        model = string(mapping(line.record, "message"), "model")
        if model != "<synthetic>":
            self._session.model = model or self._session.model
        for index, block in enumerate(blocks):
            kind, text = block.get("type"), string(block, "text") or string(block, "thinking")
            if kind in ("tool_use", "server_tool_use"):
                self._call(line, index, block)
            elif not text.strip() or (model == "<synthetic>" and text == "No response requested."):
                continue
            elif kind == "thinking" or line.record.get("isApiErrorMessage"):
                thinking = kind == "thinking"
                title = "Thinking" if thinking else API_ERROR
                fields = self._fields(line, index, text)
                self._held.append(Aside(**fields, role="assistant", title=title, text=text, is_thinking=thinking))
            else:
                self._held.append(Speech(**self._fields(line, index, text), role="assistant", text=text))

    def _call(self, line: Line, index: int, block: Record) -> None:
        name, arguments, call_id = string(block, "name") or "Tool", mapping(block, "input"), string(block, "id")
        if name == "ExitPlanMode" and (plan := string(arguments, "plan")):
            self._held.append(Speech(**self._fields(line, index, plan), role="assistant", text=plan, label="Plan"))
        call = ToolCall(**self._fields(line, index, call_id), role="assistant", name=name)
        if call_id in self._open and self._open[call_id].key == call.key:
            return
        describe(call, arguments, self._session.cwd)
        if call.changes_path:
            call.path = located(call.path, call.cwd)
        self._open[call_id] = call
        self._held.append(call)

    def _result(self, line: Line, index: int, block: Record) -> None:
        # Parallel calls branch, so results are paired by id and never by parent.
        call_id = string(block, "tool_use_id")
        fields = self._fields(line, index, "result", call_id)
        call = self._open.pop(call_id, None) or ToolCall(**fields, role="assistant", name="Result")
        if not self._held.has(call):
            call.at = fields["at"]
            self._held.append(call)
        call.result_key = fields["key"]
        if self._cwd != call.cwd:  # the command changed folder
            call.other_paths += (self._cwd,)
        if words := results.complete(call, block, mapping(line.record, "toolUseResult"), self._side_files):
            said = self._fields(line, index, "words", call_id)
            self._held.append(Speech(**said, role="assistant", text=words, label=ANSWERED))

    def _user(self, line: Line, blocks: list[Record]) -> None:
        texts = []
        for index, block in enumerate(blocks):
            if block.get("type") == "tool_result":
                self._result(line, index, block)
            else:
                texts.append(text_of([block]))
        if line.record.get("isCompactSummary"):
            summary = "\n\n".join(texts)
            text = prompts.compaction_summary(summary)
            self._held.append(Aside(**self._fields(line, summary), role=None, title=COMPACTED, text=text))
        elif texts and not line.record.get("isMeta") and (texts != ["Tool loaded."] or len(blocks) == 1):
            self._said(line, texts, prompts.sender_of(line.record))

    def _said(self, line: Line, texts: list[str], sender: str, label: str = "") -> None:
        """Add the events of a user message: one prompt for what was typed, and one event for each other text.

        `sender` is who wrote it, if the record says that the user didn't.
        """
        typed = []
        for raw in texts:
            said = prompts.classify(raw)
            fields = self._fields(line, raw)
            if said.kind == "prompt":
                typed.append(said.text)
            elif said.kind == "interruption":
                self._held.append(Aside(**fields, role=None, title=INTERRUPTED))
            elif said.kind == "notification":
                self._queue.delivered(raw, raw)
                self._held.append(Aside(**fields, role="assistant", title=said.title, text=said.text, is_output=True))
            elif said.kind == "shell":
                self._queue.delivered(raw, said.text)
                shell = ToolCall(
                    **fields, role="user", name="Shell", subject=said.text, detail=said.text, language="sh"
                )
                self._open["!"] = shell
                self._held.append(shell)
            elif said.kind == "shell-output":
                self._result(line, 0, {"tool_use_id": "!", "content": said.text})
            elif name := inside("command-name", raw):
                self._queue.delivered(raw, name)
        if typed:
            self._prompt(line, "\n\n".join(texts), "\n\n".join(typed), sender, label)

    def _prompt(self, line: Line, raw: str, text: str, sender: str, label: str) -> None:
        twin = self._queue.delivered(raw, text, is_mid_turn=bool(label))
        for event in self._authored(line, raw, text, sender):
            event.twin = twin or event.twin
            if isinstance(event, Speech):
                self._held.extend(self._queue.abandoned(text))
                event.label = label
                if (parent := string(line.record, "parentUuid")) and not label:
                    earlier = self.prompts.get(digest(parent), event.key)
                    event.replaces = earlier if earlier != event.key else ""
                    self.prompts[digest(parent)] = event.key
            self._held.append(event)

    def _authored(self, line: Line, raw: str, text: str, sender: str) -> list[Queued]:
        """Return what others wrote in a message as an aside, and then what the user typed as a prompt.

        The last of them has the whole message's key, under which older versions captured all of it as a prompt.
        """
        fields = self._fields(line, raw)
        messages, typed = relayed.split(text)
        if sender and typed:
            messages, typed = [*messages, relayed.Relayed(f"Message from {sender}", typed)], ""
        events: list[Queued] = [Speech(**fields, role="user", text=typed)] if typed or not messages else []
        if messages:
            title, words = relayed.joined(messages)
            own = self._fields(line, raw, "relayed") | {"twin": fields["key"]} if typed else fields
            events.insert(0, Aside(**own, role="assistant", title=title, text=words))
        return events

    def _queue_operation(self, line: Line) -> None:
        raw = text_of(line.record.get("content"))
        said, event = prompts.classify(raw), None
        if said.kind == "prompt" and said.text not in prompts.CLIENTS_COMMANDS:
            event = or_typed(Speech(**self._fields(line, raw), role="user", text=said.text))
        at = parse_time(line.record.get("timestamp"))
        self._held.extend(self._queue.operate(string(line.record, "operation"), raw, event, at))


def _blocks(record: Record) -> list[Record]:
    """Return the content blocks of a user or assistant message, and none for any other record."""
    if record.get("type") not in ("user", "assistant"):
        return []  # other records have a `message` too, and repeat the prompt
    content = mapping(record, "message").get("content")
    items = content if isinstance(content, list) else [content]
    blocks = [{"type": "text", "text": item} if isinstance(item, str) and item else item for item in items]
    return [block for block in blocks if isinstance(block, dict)]
