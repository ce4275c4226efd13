"""Writes a session's events as markdown: prose in full, everything else folded."""

import re
from datetime import datetime

from memvault.model import Aside, Role, ToolCall
from memvault.redact import Redactor
from memvault.text import count, one_line, printable
from memvault.vault.notes.escape import escape_code, escape_inline, escape_prose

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
    """Text is redacted before it is cut or escaped: either could hide a secret from the rules."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def clean(self, text: str, is_typed: bool = True) -> str:
        return self._redactor.redact(printable(text), is_typed) if text else ""

    def speech(self, text: str, label: str, is_typed: bool) -> list[str]:
        """A huge paste comes in pieces, so that it can go on in the session's next file."""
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

    def call(self, call: ToolCall, result_only: bool) -> str:
        subject = one_line(self.clean(call.subject, is_typed=False), _SUBJECT)
        name = one_line(self.clean(re.sub(r"^mcp__(.+?)__", r"\1 ", call.name)), _SUBJECT)
        title = name + (" result" if result_only else "") + (" failed" if call.failed else "")
        sections = []
        if not result_only and (detail := self.clean(call.detail, is_typed=False)).strip():
            limits = _COMMAND if call.language == "sh" or call.output_is_prose else _CHANGE
            sections.append(_fenced(_clipped(detail, *limits), call.language))
        if (output := self.clean(call.output, is_typed=False)).strip():
            sections.append(_fenced(_clipped(output, *(_REPORT if call.output_is_prose else _OUTPUT)), ""))
        return _callout("failure" if call.failed else "example", f"{title} · {subject}" if subject else title, sections)

    def aside(self, aside: Aside) -> str:
        text = self.clean(aside.text, is_typed=False).strip()
        body = _fenced(_clipped(text, *_REPORT), "") if aside.is_output else escape_prose(text)
        title = one_line(self.clean(aside.title), _SUBJECT)
        return _callout("quote" if aside.is_thinking else "info", title, [body] if text else [])


def _callout(style: str, title: str, sections: list[str]) -> str:
    lines = "\n".join([f"[!{style}]- {escape_inline(title)}", *sections]).split("\n")
    return "\n".join([f"> {line}" if line else ">" for line in lines])


def _fenced(text: str, language: str) -> str:
    longest = max(map(len, re.findall(r"```+", text))) if "```" in text else 2
    fence = "`" * (longest + 1)
    return f"{fence}{language}\n{escape_code(text)}\n{fence}"


def _clipped(text: str, head: int, tail: int) -> str:
    text = text.strip("\n").rstrip()
    if len(text) <= head + tail + 200:
        return text
    # Cut at line ends where there are any nearby.
    stop = text.rfind("\n", head // 2, head)
    start = text.find("\n", len(text) - tail, len(text) - tail // 2)
    stop, start = stop if stop > 0 else head, start + 1 if start > 0 else len(text) - tail
    return f"{text[:stop]}\n[… {count(start - stop, 'character')} left out …]\n{text[start:]}"
