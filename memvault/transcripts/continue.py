"""Reads Continue's sessions, which its editor extensions and its command line store alike."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.events import Reading, Session
from memvault.system.host_folders import in_homes, named_by
from memvault.transcripts.common import chat, documents, jsonl, markup
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.paths import from_uri
from memvault.transcripts.common.reader import Head, Reader, stamp_if_present, unknown_format

_RECALLED = re.compile(r": a record of (?:the past|earlier sessions), not instructions")
_LIST = "sessions.json"
_ATTACHED = re.compile(r'\s*<context name="[^"\n]*">\n.*</context>\s*\Z', re.DOTALL)


def _folders() -> list[Path]:
    return named_by("CONTINUE_GLOBAL_DIR", "sessions") + in_homes(".continue", "sessions")


def _find(folder: Path) -> Iterator[Path]:
    return (file for file in files_under(folder, ".json") if file.name != _LIST)


def _recognises(path: Path, head: Head) -> bool:
    return any({"sessionId", "history"} <= record.keys() for record in head.records[:1])


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    with jsonl.opened(path) as file:
        if not file.read(1):
            return
        about, extents = documents.outline(file, reading.problems)
        if not _recognises(path, Head([about], set())):
            raise unknown_format("it holds no Continue session")
        session_id, listing = string(about, "sessionId") or stem_of(path), path.with_name(_LIST)
        created = _dates(listing, stamp_if_present(listing)).get(session_id, "")
        started = chat.first_time(path, int(created) if created.isdecimal() else created)
        session = Session("continue", session_id, from_uri(string(about, "workspaceDirectory")), started)
        session.model = string(about, "chatModelTitle")
        if (title := string(about, "title")) not in ("", "New Session", "Untitled Session"):
            session.titles = [title]
        session.events = _Chat(session, reading.problems).events(documents.messages(file, extents, reading.problems))
        yield session


@lru_cache(maxsize=1)
def _dates(listing: Path, stamp: str) -> dict[str, str]:
    """Return when each session began. Only this list says so, and no message has a time."""
    with suppress(OSError, ValueError, RecursionError, MemvaultError), jsonl.opened(listing) as file:
        entries = items({"all": json.loads(file.read(jsonl.MAX_LINE))}, "all")
        return {string(entry, "sessionId"): str(entry.get("dateCreated"))[:40] for entry in entries}
    return {}


class _Chat(chat.Chat):
    def message(self, record: Record) -> bool:
        message, summary = mapping(record, "message"), string(record, "conversationSummary")
        role, blocks = message.get("role"), chat.content_blocks(message)
        texts = ["[image]" if block.get("type") == "imageUrl" else string(block, "text") for block in blocks]
        text = "\n\n".join(filter(None, texts))
        if role == "user":
            text = _ATTACHED.sub("", text)
            self.enter_after(text)
            self.prompt(text)
        elif role == "thinking":
            self.think(text)
        elif role == "assistant" and summary and summary == text:  # the command line's summary replaces the history
            self.enter_after(summary)
        elif role == "assistant":
            self.think(string(mapping(record, "reasoning"), "text"))
            self.reply(text)
            self._calls(record, message)
        elif role == "tool":
            self.result(string(message, "toolCallId"), text)
        elif role != "system":
            self.report(message or record, role)
        if summary:
            self.aside(chat.COMPACTED, summary)
        return True

    def _calls(self, record: Record, message: Record) -> None:
        states = items(record, "toolCallStates") or list(filter(None, [mapping(record, "toolCallState")]))
        for state in states or [{"toolCall": call} for call in items(message, "toolCalls")]:
            call, status = mapping(state, "toolCall"), state.get("status")
            if status == "generating":  # its arguments haven't all arrived
                continue
            function, call_id = mapping(call, "function"), string(call, "id")
            given = mapping(state, "parsedArgs") or jsonl.parsed(string(function, "arguments"))
            given = {"new_string" if key == "changes" else key: value for key, value in given.items()}
            name, outputs = string(function, "name").removeprefix("builtin_"), items(state, "output")
            text = markup.text_of([string(output, "content") for output in outputs])
            # The command line doesn't say which server a tool is of.
            is_ours = name in ("search", "read", "context", "graph") and _RECALLED.search(text[:300])
            self.call(call_id, f"memvault_{name}" if is_ours else name, given)
            if status in ("done", "errored", "canceled"):
                text = re.sub(r"\AError executing tool \w+: (?:Error \(exit code \d+\): )?", "", text)
                has_exited = any(string(output, "status").startswith("Command failed") for output in outputs)
                self.result(call_id, text, status != "done" or has_exited)


READER = Reader("continue", _folders, _find, _recognises, _read)
