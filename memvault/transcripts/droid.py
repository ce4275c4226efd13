"""Reads the session logs of Factory's Droid."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from memvault.events import Session
from memvault.system.host_folders import in_homes, named_by
from memvault.transcripts.common import chat, documents, jsonl, markup
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import Record, mapping, string
from memvault.transcripts.common.packed import stem_of
from memvault.transcripts.common.reader import Head, Reader

_BOOKKEEPING = ("session_start", "session_end", "todo_state", "agent_turn_outcome")
_ATTACHED = re.compile(r"Contents of .+ \(lines \d+\S\d+ of \d+\):\n")
_EXITED = re.compile(r"\s*\[Process exited with code (\d+)\]\s*\Z")
_CANCELLED = re.compile(r"Request (?:cancelled|interrupted) by user\.?")


def _folders() -> list[Path]:
    return named_by("FACTORY_HOME_OVERRIDE", ".factory", "sessions") + in_homes(".factory", "sessions")


def _find(folder: Path) -> Iterator[Path]:
    return files_under(folder, ".jsonl")


def _recognises(path: Path, head: Head) -> bool:
    return any(record.get("type") == "session_start" and "id" in record for record in head.records[:1])


def _identify(path: Path, header: list[Record]) -> Session:
    about, started = header[0], chat.first_time(path, *(record.get("timestamp") for record in header))
    session = Session("droid", string(about, "id") or stem_of(path), string(about, "cwd"), started)
    session.parent_session_id = string(about, "callingSessionId")
    session.forked_from = "" if session.parent_session_id else string(about, "parent")
    session.model = string(documents.small(path.with_name(f"{stem_of(path)}.settings.json")), "model")
    # Unless the user has set it, `title` is only the start of the first prompt.
    title = string(about, "sessionTitle") or (string(about, "title") if about.get("isSessionTitleManuallySet") else "")
    session.titles = [title] if title not in ("", "New Session") else []
    return session


class _Chat(chat.Chat):
    def is_prompt(self, record: Record) -> bool:
        return mapping(record, "message").get("role") == "user"

    def message(self, record: Record) -> bool:
        kind, message = record.get("type"), mapping(record, "message")
        self.enter(record.get("id") or record.get("timestamp"), record.get("timestamp"))
        if kind == "compaction_state":
            self.aside(chat.COMPACTED, string(record, "summaryText"))
        elif kind != "message" or message.get("role") not in ("user", "assistant"):
            return kind in _BOOKKEEPING or message.get("role") == "system"
        elif message["role"] == "assistant":
            for block in chat.content_blocks(message):
                self.block(block)
        else:
            self._from_user(message)
        return True

    def result(self, call_id: str, output: str, failed: bool = False) -> None:
        output = markup.without(output, "system-reminder")
        if exited := _EXITED.search(output[-200:]):
            failed = failed or exited[1] != "0"
            output = re.sub(r"\AError: Command failed \(exit code: \d+\)\n", "", output.removesuffix(exited[0]))
        elif output.startswith("{") and jsonl.parsed(output).get("success") is False:
            failed = True
        super().result(call_id, output, failed)

    def _from_user(self, message: Record) -> None:
        texts = list[str]()
        for block in chat.content_blocks(message):
            if block.get("type") not in ("text", "image", "document"):
                self.block(block)
                continue
            text = markup.without(markup.text_of(block), "system-reminder", "system-notification")
            if _CANCELLED.fullmatch(text):
                self.aside(chat.INTERRUPTED)
            elif not (any(texts) and _ATTACHED.match(text)):
                texts.append(text)
        # A message with a visibility is the client's own: context for the model, or a notice for the user.
        if message.get("visibility") not in ("llm_only", "user_only"):
            self.prompt(*texts)


_read = partial(chat.read_log, recognises=_recognises, identify=_identify, chat=_Chat)
READER = Reader("droid", _folders, _find, _recognises, _read)
