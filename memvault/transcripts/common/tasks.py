"""Reads the `tasks` folders of Cline's editor extension before version 4, and of Kilo's, which was forked from it."""

import re
from collections.abc import Iterator
from pathlib import Path

from memvault.events import Reading, Session
from memvault.system.host_folders import in_editors
from memvault.transcripts.common import calls, chat, documents, jsonl, markup
from memvault.transcripts.common.jsonl import Record, mapping, string
from memvault.transcripts.common.packed import plain_name
from memvault.transcripts.common.reader import unknown_format

_NAME = "api_conversation_history.json"
_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)
_SPOKEN = {"attempt_completion": "result", "ask_followup_question": "question", "plan_mode_respond": "response"}
_TOOLS = (
    "execute_command|read_file|write_to_file|replace_in_file|apply_diff|insert_content|search_and_replace|edit_file"
    "|delete_file|search_files|list_files|list_code_definition_names|codebase_search|browser_action|web_fetch"
    "|use_mcp_tool|access_mcp_resource|new_task|switch_mode|update_todo_list"
)
# Most models call a tool by writing XML into their reply.
_WRITTEN = re.compile(rf"^[ \t]*<({_TOOLS}|{'|'.join(_SPOKEN)}|thinking)>(.*?)</\1>", re.DOTALL | re.MULTILINE)
_ARGUMENT = re.compile(r"<(\w+)>\n?(.*?)\n?</\1>", re.DOTALL)
_RESULT = re.compile(r"\[\w+(?: [^\n]*|(?: for '.*?'))?\] Result:\s*", re.DOTALL)
_TYPED = re.compile(
    r"(?:\A\s*|^(?:The user|New (?:instructions|message))[^\n]*\n)<(task|feedback|answer|user_message)>(.*?)</\1>",
    re.DOTALL | re.MULTILINE,
)
_FAILED = re.compile(
    r"The tool execution failed|The user denied this operation|Command failed|Command execution was not successful"
    r"|Unable to apply|Command executed[^\n]*[Ee]xit code:? [1-9]|\{\"status\": ?\"(?:error|denied)\""
)
_EDIT = re.compile(
    r"^[<-]{7} SEARCH\n(?::start_line:\d+\n-+\n)?(.*?)^={7}\n(.*?)^[>+]{7} REPLACE", re.DOTALL | re.MULTILINE
)


def folders(extension: str) -> list[Path]:
    return in_editors("globalStorage", extension, "tasks")


def find(folder: Path) -> Iterator[Path]:
    yield from sorted(folder.glob(f"*/{_NAME}*"))


def is_task(path: Path) -> bool:
    return plain_name(path.name) == _NAME


def read(host: str, path: Path, reading: Reading) -> Iterator[Session]:
    with jsonl.opened(path) as file:
        if not file.read(1):
            return
        if (extents := documents.listed(file, reading.problems)) is None:
            raise unknown_format("it holds no list of messages")
        first = next(documents.messages(file, extents[:1], []), {})
        name, folder = path.parent.name, _FOLDER.search(markup.text_of(first.get("content")))
        started = chat.first_time(path, first.get("ts"), int(name) if name.isdecimal() else None)
        session = Session(host, name, folder[1] if folder else "", started)
        session.events = _Chat(session, reading.problems).events(documents.messages(file, extents, reading.problems))
        yield session


class _Chat(chat.Chat):
    def message(self, record: Record) -> bool:
        role = record.get("role")
        if record.get("ts"):
            self.enter(record["ts"], record["ts"])
        if record.get("isSummary"):
            self.aside(chat.COMPACTED, markup.text_of(record.get("content")))
        elif role == "user":
            self._from_user(chat.content_blocks(record), has_time=bool(record.get("ts")))
        elif role == "assistant":
            self.session.model = string(mapping(record, "modelInfo"), "modelId") or self.session.model
            for block in chat.content_blocks(record):
                if block.get("type") == "text":
                    self._written(string(block, "text"))
                elif block.get("type") == "tool_use":
                    self._tool(string(block, "id"), string(block, "name"), mapping(block, "input"))
                elif block.get("type") != "reasoning":
                    self.block(block)
        return role in ("user", "assistant") or record.get("type") == "reasoning"

    def _from_user(self, blocks: list[Record], has_time: bool) -> None:
        """Add the results and the typed words in a message. The rest of it is the client's."""
        typed, awaits_output = list[str](), False
        for block in blocks:
            is_native = block.get("type") == "tool_result"
            text = markup.text_of(block.get("content") if is_native else block)
            lead = _RESULT.match(text)
            text = markup.without(text[lead.end() :] if lead else text, "environment_details")
            if lead and not text and not is_native:  # the output is in the next block
                awaits_output = True
                continue
            typed += [found[2].strip("\n") for found in _TYPED.finditer(text)]
            if is_native or lead or awaits_output:
                failed = block.get("is_error") is True or bool(_FAILED.match(text))
                output = re.sub(r"\ACommand [^\n]*\nOutput:\n", "", _TYPED.sub("", text))
                self.result(string(block, "tool_use_id"), output, failed)
            elif block.get("type") == "image" and typed:
                typed.append(text)
            elif block.get("type") not in ("text", "image"):
                self.report(block)
            awaits_output = False
        if typed and not has_time:
            self.enter_after("".join(typed))
        self.prompt(*typed)

    def _written(self, text: str) -> None:
        start = 0
        for found in _WRITTEN.finditer(text):
            self.reply(text[start : found.start()].strip())
            if found[1] == "thinking":
                self.think(found[2].strip())
            else:
                inner = re.sub(r"\A\s*<args>\s*<file>", "", found[2])  # Kilo nests a file's arguments
                self._tool("", found[1], dict(_ARGUMENT.findall(inner)))
            start = found.end()
        self.reply(text[start:].strip())

    def _tool(self, call_id: str, name: str, given: Record) -> None:
        given = {key: value for key, value in given.items() if key not in ("task_progress", "requires_approval")}
        if name in _SPOKEN:
            self.reply(calls.plain(given.get(_SPOKEN[name])))
        elif name == "use_mcp_tool":
            name = f"mcp__{string(given, 'server_name')}__{string(given, 'tool_name')}"
            self.call(call_id, name, given.get("arguments"))
        elif edits := _EDIT.findall(string(given, "diff")):
            self.call(call_id, name, given | {"edits": [{"old_string": old, "new_string": new} for old, new in edits]})
        else:
            self.call(call_id, name, given)
