"""Reads pi's session logs."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from memvault.events import Session
from memvault.system.host_folders import in_homes, named_by
from memvault.transcripts.common import chat, markup
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.jsonl import Record, mapping, string
from memvault.transcripts.common.reader import UUID, Head, Reader

# A custom message is an extension's, such as the context that memvault gives.
_BOOKKEEPING = re.compile(r"session|\w+_change|usage|label|custom|custom_message|context_edit")
_SKILL = re.compile(r'\A<skill name="([^"]+)"[^>\n]*>\n.*?\n</skill>\s*', re.DOTALL)


def _folders() -> list[Path]:
    homes = named_by("PI_CODING_AGENT_DIR") + in_homes(".pi", "agent")
    return [*(home / "sessions" for home in homes), *named_by("PI_CODING_AGENT_SESSION_DIR")]


def _find(folder: Path) -> Iterator[Path]:
    return files_under(folder, ".jsonl")


def _recognises(path: Path, head: Head) -> bool:
    return any(record.get("type") == "session" and {"id", "cwd"} <= record.keys() for record in head.records[:1])


def _identify(path: Path, header: list[Record]) -> Session:
    about = header[0]
    session = Session("pi", string(about, "id"), string(about, "cwd"), chat.first_time(path, about.get("timestamp")))
    origin = UUID.search(Path(string(about, "parentSession") or string(about, "branchedFrom")).name)
    session.forked_from = origin[0] if origin else ""
    return session


class _Chat(chat.Chat):
    def is_prompt(self, record: Record) -> bool:
        return mapping(record, "message").get("role") == "user"

    def message(self, record: Record) -> bool:
        kind, message = string(record, "type"), mapping(record, "message")
        # Not the record's id: pi adds those to an old log when it resumes it.
        self.enter((record.get("timestamp"), message.get("timestamp")), record.get("timestamp"))
        if kind == "message":
            return self._spoken(message)
        if kind in ("compaction", "branch_summary"):
            title = chat.COMPACTED if kind == "compaction" else "Summary of the branch that was left"
            self.aside(title, string(record, "summary"))
        elif kind == "session_info":
            self.session.titles += filter(None, [string(record, "name")])
        else:
            return bool(_BOOKKEEPING.fullmatch(kind))
        return True

    def _spoken(self, message: Record) -> bool:
        role, text = message.get("role"), markup.text_of(message.get("content"))
        if role == "user":
            self.prompt(_SKILL.sub(r"/skill:\1 ", text))
        elif role == "assistant":
            self._reply(message)
        elif role == "toolResult":
            text = markup.without_appended(text, "memvault_hint")
            output = re.sub(r"\s*Command exited with code \d+\Z", "", text) or text
            self.result(string(message, "toolCallId"), output, message.get("isError") is True)
        elif role == "bashExecution":
            self.users_command(string(message, "command"), string(message, "output"), bool(message.get("exitCode")))
        else:
            return role in ("system", "custom", "hookMessage")
        return True

    def _reply(self, message: Record) -> None:
        self.session.model = string(message, "model") or self.session.model
        is_cut_off = message.get("stopReason") in ("aborted", "error")
        for block in chat.content_blocks(message):
            if block.get("type") != "toolCall":
                self.block(block)
            elif not is_cut_off:  # otherwise the call is never made
                name = string(block, "name")
                self.call(string(block, "id"), "Glob" if name == "find" else name, block.get("arguments"))
        if message.get("stopReason") == "aborted":
            self.aside(chat.INTERRUPTED)
        elif is_cut_off:
            self.aside(chat.API_ERROR, string(message, "errorMessage"))


_read = partial(chat.read_log, recognises=_recognises, identify=_identify, chat=_Chat)
READER = Reader("pi", _folders, _find, _recognises, _read)
