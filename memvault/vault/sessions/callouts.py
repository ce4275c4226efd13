"""Reads back the callouts that `render.py` writes into a turn: tool calls, their results, events and thinking.

A tool call is a folded callout with up to two code blocks, its input and then its output:

    > [!failure]- Bash failed · Run the tests
    > ```sh
    > pytest
    > ```
    > ```
    > 1 failed
    > ```

Capture only ever adds. So a result that arrives after its call was written gets a callout of its own, such as
`Bash result failed · Run the tests`, and `calls` joins the two again.

Every function here takes text that is still escaped. In unescaped text, prose can look like a callout.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from memvault.model import Turn
from memvault.vault.notes.escape import unescape

# The styles of callout.
CALL, FAILED_CALL, EVENT, THINKING = "example", "failure", "info", "quote"
# The parts of a title: NAME[ result][ failed][ · SUBJECT].
LATE, FAILED, SEPARATOR = " result", " failed", " · "
# These stand in for a code block's language where nothing else would tell which of the two it is.
INPUT, OUTPUT = "input", "output"

# These start with fixed text and not with `^`, which `re` would try at every character.
_CALLOUT = re.compile(r"> \[!(?<![^\n]> \[!)([a-z]+)\]- (.*+(?:\n>.*+)*+)")
_QUOTE_MARK = re.compile(r"\n> ?")
_QUOTED_FENCE = re.compile(r"\n> ?```+[a-z]*$", re.MULTILINE)
_CODE_BLOCK = re.compile(r"(```(?<![^\n]```)`*+)([^`\n]*)\n(.*+(?:\n.*+)*?)\n\1$", re.MULTILINE)
_WRAPPED_TITLE = re.compile(r".*(?:\n> (?!```).+)+")
_FORMATTING = str.maketrans("", "", "\\*_<> ")

# Stored notes depend on these rules, so they are part of the vault's format. See `reads_as_input`.
_ALWAYS_HAVE_INPUT = ("Write", "NotebookEdit", "TodoWrite", "Agent", "Task")
_NEVER_HAVE_INPUT = ("Wait",)
_ARGUMENT = re.compile(r"[a-z_]\w*:(?: |$)", re.MULTILINE)  # other input is written as `name: value` lines


class Call(NamedTuple):
    name: str
    subject: str
    input: str
    output: str
    failed: bool


@dataclass(frozen=True)
class Callout:
    style: str
    name: str  # the title up to the subject, with any "result" and "failed"
    subject: str
    body: str  # markdown

    @property
    def is_call(self) -> bool:
        return self.style in (CALL, FAILED_CALL)

    @property
    def failed(self) -> bool:
        return self.style == FAILED_CALL

    @property
    def code(self) -> list[str]:
        """Return the text of each code block: for a call, its input and then its output."""
        return [block for _, _, block in _CODE_BLOCK.findall(self.body)]

    @property
    def tool(self) -> str:
        return self.name.removesuffix(FAILED) if self.failed else self.name


def blocks(text: str) -> Iterator[str | Callout]:
    """Yield a turn's prose and callouts in order, unescaped."""
    for style, piece in _pieces(text):
        if style:
            name, subject, body = _opened(piece)
            yield Callout(style, unescape(name), unescape(subject), unescape(body).strip("\n"))
        elif prose := piece.strip("\n"):
            yield unescape(prose)


def sections(text: str) -> Iterator[tuple[bool, str]]:
    """Yield a turn's pieces as (is prose, plain text). A callout loses its quote marks and fences."""
    for style, piece in _pieces(text):
        if plain := unescape(_QUOTE_MARK.sub("\n", _QUOTED_FENCE.sub("", piece)) if style else piece).strip():
            yield not style, plain


def prose(text: str) -> list[tuple[str, bool]]:
    """Return a turn's pieces of prose, unescaped, each with whether it comes after the last tool call."""
    pieces = list(_pieces(text))
    last_call = max((index for index, (style, _) in enumerate(pieces) if style in (CALL, FAILED_CALL)), default=-1)
    found = ((unescape(piece).strip(), index > last_call) for index, (style, piece) in enumerate(pieces) if not style)
    return [(words, is_last) for words, is_last in found if words]


def calls(text: str) -> list[Call]:
    """Return the tool calls in one turn's text.

    A result can be in a later turn than its call. Use `session_calls` to get those too.
    """
    return [call for _, call in _joined(list(_entries(0, text)))]


def session_calls(turns: Iterable[Turn]) -> list[tuple[int, Call]]:
    """Return every tool call of a session, each with the number of the turn that made it."""
    return _joined([entry for turn in turns for entry in _entries(turn.number, turn.text)])


def session_blocks(turns: list[Turn]) -> Iterator[tuple[Turn, str | Callout | Call]]:
    """Yield a session's prose, events and calls in order, unescaped. Each call has its result, even a late one."""
    whole_calls = (call for _, call in session_calls(turns))
    for turn in turns:
        for style, piece in _pieces(turn.text.replace("\r\n", "\n")):
            text = f"> [!{style}]- {piece}" if style else piece
            if style not in (CALL, FAILED_CALL):
                yield from ((turn, block) for block in blocks(text))
            elif not next(_entries(0, text)).is_late:
                yield turn, next(whole_calls)


def reads_as_input(name: str, text: str, failed: bool) -> bool:
    """Return True if a call's only code block, which names no language, is read as its input and not its output.

    The renderer asks this too, and labels the block whenever the answer would be wrong.
    """
    if failed or name in _NEVER_HAVE_INPUT:
        return False
    return name in _ALWAYS_HAVE_INPUT or _ARGUMENT.match(text) is not None


class _Entry(NamedTuple):
    """One callout of a call or of a late result."""

    turn: int
    call: Call
    is_late: bool
    names_input: bool  # a late result repeats its call's input when other calls have the same title


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Yield (style, raw text) for each callout, and for the prose around them with an empty style."""
    start = 0
    if "> [!" in text:
        for match in _CALLOUT.finditer(text):
            yield "", text[start : match.start()]
            yield match[1], match[2]
            start = match.end()
    yield "", text[start:]


def _opened(callout: str) -> tuple[str, str, str]:
    """Return a callout's name, subject and body, still escaped: an escaped separator belongs to the name."""
    title, _, body = _QUOTE_MARK.sub("\n", callout).partition("\n")
    name, _, subject = title.partition(SEPARATOR)
    return name, subject, body


def _unwrapped(call: str) -> str:
    """Return a call's callout with its title on one line again, if a formatter has wrapped it."""
    wrapped = _WRAPPED_TITLE.match(call)
    return wrapped[0].replace("\n> ", " ") + call[wrapped.end() :] if wrapped else call


def _entries(turn: int, text: str) -> Iterator[_Entry]:
    for style, piece in _pieces(text.replace("\r\n", "\n")):  # an editor on Windows may have saved the note
        if style not in (CALL, FAILED_CALL):
            continue
        name, subject, body = _opened(_unwrapped(piece))
        failed = style == FAILED_CALL
        if failed:
            name = name.removesuffix(FAILED)
        code = [(language, unescape(block)) for _, language, block in _CODE_BLOCK.findall(body)]
        language, first = code[0] if code else (OUTPUT, "")
        has_input = len(code) > 1 or language not in ("", OUTPUT)
        # Older notes don't escape a tool's name that ends in "result". Its unlabelled input gives it away.
        is_late = name.endswith(LATE) and (language == INPUT or not has_input)
        if is_late:
            name = name.removesuffix(LATE)
        elif not has_input and language != OUTPUT:
            has_input = reads_as_input(unescape(name), first, failed)
        if has_input:
            given, output = first, code[1][1] if len(code) > 1 else ""
        else:
            given, output = "", first
        yield _Entry(turn, Call(unescape(name), unescape(subject), given, output, failed), is_late, has_input)


def _joined(entries: list[_Entry]) -> list[tuple[int, Call]]:
    """Return the calls with their late results merged in. A result whose call isn't there is left out."""
    found: list[tuple[int, Call]] = []
    by_title: dict[tuple[str, str], list[int]] = {}
    if not any(entry.is_late for entry in entries):
        return [(entry.turn, entry.call) for entry in entries]
    for position, entry in enumerate(entries):
        result = entry.call
        same_title = by_title.setdefault(_title_of(result), [])
        if not entry.is_late:
            same_title.append(len(found))
            found.append((entry.turn, entry.call))
            continue
        candidates = [index for index in same_title if not entry.names_input or found[index][1].input == result.input]
        if not candidates:
            continue
        waiting = [index for index in candidates if not found[index][1].output and not found[index][1].failed]
        # A call that succeeded in silence looks as if it were still waiting, so results go to the latest calls.
        # With none waiting, this is more output from a command that outlasted its call.
        index = waiting[-_results_in_a_row(entries, position) :][0] if waiting else candidates[-1]
        turn, call = found[index]
        output = "\n".join(filter(None, (call.output, result.output)))
        found[index] = turn, call._replace(output=output, failed=call.failed or result.failed)
    return found


def _title_of(call: Call) -> tuple[str, str]:
    """Return a call's name and subject without the characters that a markdown formatter may change."""
    return call.name.replace("\\", ""), call.subject.translate(_FORMATTING)


def _results_in_a_row(entries: list[_Entry], start: int) -> int:
    """Count the results that compete with the one at `start`, itself included, up to the next call."""
    wanted, count = entries[start].call, 0
    for position in range(start, len(entries)):
        entry = entries[position]
        if not entry.is_late:
            break
        if (_title_of(entry.call), entry.call.input) == (_title_of(wanted), wanted.input):
            count += 1
    return count
