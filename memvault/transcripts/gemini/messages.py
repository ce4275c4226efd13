"""Turns a chat's messages into events."""

import re
from collections.abc import Iterator
from typing import Any

from memvault.dates import parse_time
from memvault.events import Aside, Event, Session, Speech, ToolCall
from memvault.model import ANSWERED, REJECTION, SENT
from memvault.system import gemini_shell
from memvault.text import digest
from memvault.transcripts.common import calls, markup, relayed, unknown
from memvault.transcripts.common.chat import API_ERROR, COMPACTED, INTERRUPTED
from memvault.transcripts.common.jsonl import Record, items, mapping, parsed, string

_WRAPPERS = ("session_context", "hook_context", "loaded_context")
_INJECTED = (
    "This is the Gemini CLI. We are setting up the context for our chat.",
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue.",
    "System: Potential loop detected.",
)
_FILLERS = (
    "Got it. Thanks for the additional context!",
    "Got it. Thanks for the context!",
    "Binary content received. Proceeding with analysis.",
    "[The previous response was interrupted before it completed.]",
)
_ATTACHED = "--- Content from referenced files ---"
_USERS_COMMAND = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)\n```",
    re.DOTALL,
)
_FINISHED = ("success", "error", "cancelled")


class Chat:
    def __init__(self, session: Session, problems: list[str]) -> None:
        self.prompts: dict[str, str] = {}  # each prompt's key by its message id, which a rewind names
        self.unknown = 0  # the size of the messages of unknown kinds
        self._session = session
        self._problems = problems
        self._abandoned = ""

    def notice(self, meta: Record) -> None:
        """Take the session's title from the chat's metadata."""
        # A subagent's summary is its answer, not a title.
        if (summary := string(meta, "summary").strip()) and not self._session.parent_session_id:
            self._session.titles.append(summary)

    def events(self, message: Record) -> Iterator[Event]:
        kind = message.get("type")
        text = "".join(_texts(message.get("content") or message.get("parts")))
        if "$rewindTo" in message:
            self._abandoned = self.prompts.get(string(message, "$rewindTo"), "")
        elif kind == "user":
            yield from self._user(message)
        elif kind in ("gemini", "model"):
            yield from self._reply(message, text.strip("\n"))
        elif kind == "error" and text and self.prompts:
            yield Aside(**self._fields(message, text), role="assistant", title=API_ERROR, text=text)
        elif kind == "info" and text.startswith("Request cancelled"):
            yield Aside(**self._fields(message, text), role=None, title=INTERRUPTED)
        elif kind not in ("info", "warning", "error"):
            self.unknown += len(calls.plain(message))
            unknown.report(self._problems, kind, message)

    def _fields(self, message: Record, *identity: object) -> dict[str, Any]:
        """Return the key, time and folder for an event of this message."""
        key = digest(string(message, "id") or string(message, "timestamp"), *identity)
        return {"key": key, "at": parse_time(message.get("timestamp")), "cwd": self._session.cwd}

    def _user(self, message: Record) -> Iterator[Event]:
        content = message.get("content") or message.get("parts")
        if any("functionResponse" in part for part in items(message, "content")):
            # These results are also stored with their calls. Only a hint sent along with them is the user's.
            hints = (markup.inside("user_input", text) for text in _texts(content) if "<user_input>" in text)
            text, label = "\n\n".join(hints), SENT
        else:
            # What was shown is what was typed, before a command or a file's name was expanded.
            text, label = _typed(message.get("displayContent")) or _typed(content), ""
            images = sum("inlineData" in part or "fileData" in part for part in items(message, "content"))
            if text:
                text += "\n\n[image]" * images
        fields = self._fields(message, text)
        if shell := _USERS_COMMAND.fullmatch(text):
            call = ToolCall(**fields, role="user", name="Shell", subject=shell[1], detail=shell[1], language="sh")
            calls.complete(call, shell[2])
            yield call
        elif text.startswith(("<state_snapshot>", "<scratchpad>")) and "</state_snapshot>" in text:
            yield Aside(**fields, role=None, title=COMPACTED, text=markup.inside("state_snapshot", text))
        elif text.strip():
            self.prompts[string(message, "id")] = fields["key"]
            yield relayed.or_typed(Speech(**fields, role="user", text=text, label=label, replaces=self._abandoned))
            self._abandoned = ""

    def _reply(self, message: Record, text: str) -> Iterator[Event]:
        self._session.model = string(message, "model") or self._session.model
        for thought in items(message, "thoughts"):
            if idea := "\n\n".join(filter(None, (string(thought, "subject"), string(thought, "description")))):
                fields = self._fields(message, "thought", idea)
                yield Aside(**fields, role="assistant", title="Thinking", text=idea, is_thinking=True)
        if text.strip() and text not in _FILLERS:
            yield Speech(**self._fields(message, text.strip()), role="assistant", text=text)
        for index, made in enumerate(items(message, "toolCalls")):
            fields, name = self._fields(message, "call", string(made, "id") or index), string(made, "name")
            if name == "complete_task":  # how a subagent answers
                result = mapping(made, "args").get("result", made.get("args"))
                yield Speech(**fields, role="assistant", text=string(result, "response") or calls.plain(result))
                continue
            if string(made, "displayName").endswith("(memvault MCP Server)") and "memvault" not in name:
                name = f"memvault_{name}"
            for call in calls.described(ToolCall(**fields, role="assistant", name=name), made.get("args")):
                words = ""
                if made.get("status") in _FINISHED or made.get("result"):
                    words = _complete(call, made)
                yield call
                if words:
                    said = self._fields(message, index, words)
                    yield Speech(**said, role="assistant", text=words, label=ANSWERED)


def wording(message: Record) -> str:
    """Return a hash of a message's words, which is the same for a copy of it under a new id."""
    return digest(string(message, "type"), "".join(_typed(message.get("content")).split()), length=8)


def _texts(content: object) -> list[str]:
    """Return the text of each part of a message, leaving out the model's thoughts."""
    parts = content if isinstance(content, list) else [content]
    shown = (part for part in parts if not (isinstance(part, dict) and part.get("thought")))
    return [part if isinstance(part, str) else string(part, "text") for part in shown]


def _typed(content: object) -> str:
    """Return what the user typed, without the context and the files that the client added."""
    kept = []
    for text in _texts(content):
        text, attached, _ = markup.without(text, *_WRAPPERS).partition(_ATTACHED)
        if text.startswith(("User steering update:\n<user_input>", "User hints:\n<user_input>")):
            text = markup.inside("user_input", text)
        is_report = "</background_output>" in text and "A previously backgrounded execution has completed." in text
        if text.strip() and not text.lstrip().startswith(_INJECTED) and not is_report:
            kept.append(text.strip("\n"))
        if attached:
            break
    return "\n\n".join(kept)


def _complete(call: ToolCall, made: Record) -> str:
    """Give a call its result. Return any words of the user's that the result carries."""
    responses = [mapping(mapping(part, "functionResponse"), "response") for part in items(made, "result")]
    output = "\n".join(string(each, "output") or calls.plain(each.get("error")) for each in responses)
    output = markup.without(output or string(made, "resultDisplay"), "hook_context")
    if output.startswith("<tool_output_masked>"):  # an old output cut to its two ends, with a notice after them
        output = markup.without_appended(output, "hook_context")
    output = re.sub(r"(?m)^</?untrusted_context[^>\n]*>\n?", "", output).rstrip("\n")
    failed = made.get("status") in ("error", "cancelled")
    if made.get("status") == "cancelled":
        output = REJECTION
    elif call.name == "Bash" and (shell := gemini_shell.unframed(output)):
        output, status = shell
        failed |= "Exit Code" in status
    elif call.name == "Agent":
        output = output.partition("\nResult:\n")[2] or output
        output = string(parsed(output), "response") or output
    calls.complete(call, output, failed)
    if call.name != "AskUserQuestion" or failed:
        return ""
    questions = {str(n): string(each, "question") for n, each in enumerate(items(mapping(made, "args"), "questions"))}
    answers = mapping(parsed(output), "answers").items()
    return "\n\n".join(f"{questions.get(key, key)} → {calls.plain(answer)}" for key, answer in answers)
