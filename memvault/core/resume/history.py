"""Arranges steps into the alternating messages that every model's API accepts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memvault.core.resume.steps import Step
from memvault.model import Role
from memvault.vault.sessions.callouts import Call

_NO_REPLY = "[The session stopped here, before a reply.]"

# A host's own name and arguments for a call, or None if it has no such tool.
Tool = tuple[str, dict[str, Any]] | None


@dataclass(frozen=True)
class NativeCall:
    name: str
    arguments: dict[str, Any]
    output: str  # never empty
    failed: bool


@dataclass
class Message:
    """What one side says. A reply may end with a call, whose result then opens the next message."""

    role: Role
    texts: list[str] = field(default_factory=list)
    call: NativeCall | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(self.texts)


@dataclass(frozen=True)
class History:
    """A conversation to write for a host. Every record must get the time `at`, by which capture knows it."""

    messages: list[Message]
    title: str
    folder: str
    at: datetime

    @property
    def stamp(self) -> str:
        return self.at.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def arranged(notice: str, steps: Sequence[Step], tool_for: Callable[[Step], Tool]) -> list[Message]:
    """Return messages that start with the user's, alternate, and end with a reply in words.

    The user's message after a call has no text if nobody spoke then.
    """
    messages = [Message("user", [notice])]

    def speaker(role: Role) -> Message:
        if messages[-1].call:
            messages.append(Message("user"))
        if messages[-1].role != role:
            messages.append(Message(role))
        return messages[-1]

    for step in steps:
        if step.call and step.role == "assistant" and (tool := tool_for(step)):
            output = step.call.output or ("[It failed.]" if step.call.failed else "[No output was kept.]")
            speaker("assistant").call = NativeCall(*tool, output, step.call.failed)
        elif text := (in_words(step.call) if step.call else step.text).strip():
            speaker(step.role).texts.append(text)
    if not (last := speaker("assistant")).texts:
        last.texts.append(_NO_REPLY)
    return messages


def in_words(call: Call) -> str:
    """Return a call as text, for a host that has no such tool."""
    subject = f": {call.subject}" if call.subject and call.subject != call.input else ""
    lines = [f"[Earlier tool call, {call.name}{', which failed' * call.failed}{subject}]"]
    lines += [f"> {line}" for line in call.input.splitlines()]
    lines += ["[Its output]", *(f"> {line}" for line in call.output.splitlines())] if call.output else []
    return "\n".join(lines)
