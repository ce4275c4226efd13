"""Writes a session's events as markdown: prose in full, everything else folded. `callouts.py` reads it back."""

import re
from collections.abc import Sequence
from datetime import datetime

from memvault.events import Aside, ToolCall
from memvault.model import Role
from memvault.redact import Redactor
from memvault.text import count, one_line, printable
from memvault.vault.notes.escape import JOINER, escape_code, escape_inline, escape_prose
from memvault.vault.sessions import callouts
from memvault.vault.sessions.callouts import Call

# Characters kept from the start and from the end. Errors are at the end.
_OUTPUT = (600, 1200)
_CHANGE = (4000, 2000)
_COMMAND = (20_000, 10_000)
_REPORT = (12_000, 8000)
_SUBJECT = 100
_PROSE_PIECE = 500_000


def turn_heading(number: int, role: Role, at: datetime | None) -> str:
    return f"# {number} · {role.capitalize()}" + (f"\n*{at:%Y-%m-%d %H:%M:%S} UTC*" if at else "")


class Renderer:
    """Turns events into markdown. It redacts text first, because cutting or escaping could hide a secret."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def clean(self, text: str, is_typed: bool = True) -> str:
        return self._redactor.redact(printable(text), is_typed) if text else ""

    def speech(self, text: str, label: str, is_typed: bool) -> list[str]:
        """Return prose as blocks. A huge paste is split, so that it can continue in the session's next file."""
        text = self.clean(text, is_typed).strip("\n").rstrip()
        pieces = [f"*{label}:*"] if label else []
        start = 0
        while start < len(text):
            end = start + _PROSE_PIECE
            if end < len(text):
                breaks = (text.rfind(gap, start + _PROSE_PIECE // 2, end) for gap in ("\n\n", "\n", " "))
                end = next((position for position in breaks if position > 0), end)
            pieces.append(escape_prose(text[start:end].strip("\n")))
            start = end
        return pieces

    def call(self, call: ToolCall) -> str:
        """Return the callout of a tool call, with its result if that has arrived."""
        name, subject, given, output, failed = self.stored(call)
        input_label, output_label = call.language, ""
        if given and not output and not call.language and not callouts.reads_as_input(name, given, failed):
            input_label = callouts.INPUT
        if output and not given and callouts.reads_as_input(name, output, failed):
            output_label = callouts.OUTPUT
        code = [_fenced(text, label) for text, label in ((given, input_label), (output, output_label)) if text]
        return _call_callout(name, subject, code, failed, is_late=False)

    def late_result(self, call: ToolCall, earlier: Sequence[Call]) -> str:
        """Return the callout of a result whose call is written already, as one of the `earlier` calls.

        If calls with other input have the same title, the input is repeated to tell which is meant.
        Input that the user has deleted from the note is never repeated.
        """
        name, subject, given, output, failed = self.stored(call)
        inputs = {each.input for each in earlier if (each.name, each.subject) == (name, subject)}
        code = [_fenced(given, callouts.INPUT)] if given in inputs and len(inputs) > 1 else []
        if output:
            code.append(_fenced(output, ""))
        return _call_callout(name, subject, code, failed, is_late=True)

    def stored(self, call: ToolCall) -> Call:
        """Return a call as a note keeps it, redacted and shortened. This is what `callouts.calls` reads back."""
        input_limits = _COMMAND if call.language == "sh" or call.output_is_prose else _CHANGE
        output_limits = _REPORT if call.output_is_prose else _OUTPUT
        return Call(
            name=one_line(self.clean(re.sub(r"^mcp__(.+?)__", r"\1 ", call.name)), _SUBJECT),
            subject=one_line(self.clean(call.subject, is_typed=False), _SUBJECT),
            input=_clipped(self.clean(call.detail, is_typed=False), *input_limits),
            output=_clipped(self.clean(call.output, is_typed=False), *output_limits),
            failed=call.failed,
        )

    def aside(self, aside: Aside) -> str:
        text = self.clean(aside.text, is_typed=False).strip()
        body = _fenced(_clipped(text, *_REPORT), "") if aside.is_output else escape_prose(text)
        title = escape_inline(one_line(self.clean(aside.title), _SUBJECT))
        return _callout(callouts.THINKING if aside.is_thinking else callouts.EVENT, title, [body] if text else [])


def _call_callout(name: str, subject: str, code: list[str], failed: bool, is_late: bool) -> str:
    title = name
    if is_late:
        title += callouts.LATE
    if failed:
        title += callouts.FAILED
    if subject:
        title += callouts.SEPARATOR + subject
    title = escape_inline(title)
    # Break up whatever in the name would be read as another part of the title.
    title = title.replace(" ·", f" {JOINER}·", name.count(" ·"))
    if name.endswith(callouts.LATE):
        title = title.replace(callouts.LATE, f" {JOINER}{callouts.LATE[1:]}", name.count(callouts.LATE))
    return _callout(callouts.FAILED_CALL if failed else callouts.CALL, title, code)


def _callout(style: str, escaped_title: str, sections: list[str]) -> str:
    lines = "\n".join([f"[!{style}]- {escaped_title}", *sections]).split("\n")
    return "\n".join([f"> {line}" if line else ">" for line in lines])


def _fenced(text: str, language: str) -> str:
    longest = max(map(len, re.findall(r"```+", text))) if "```" in text else 2
    fence = "`" * (longest + 1)
    return f"{fence}{language}\n{escape_code(text)}\n{fence}"


def _clipped(text: str, head: int, tail: int) -> str:
    """Return about `head` characters from the start and `tail` from the end, and say how many are left out."""
    text = text.strip("\n").rstrip()
    if len(text) <= head + tail + 200:
        return text
    # Cut at line ends where there are any nearby.
    stop = text.rfind("\n", head // 2, head)
    start = text.find("\n", len(text) - tail, len(text) - tail // 2)
    stop = stop if stop > 0 else head
    start = start + 1 if start > 0 else len(text) - tail
    return f"{text[:stop]}\n[… {count(start - stop, 'character')} left out …]\n{text[start:]}"
