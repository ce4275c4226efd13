"""Finds the line of a command's output that says what went wrong. The failure hook imports this, so it is light."""

from memvault.index.evidence.steps import Step, bare, is_flag
from memvault.patterns import lazy

# A note keeps only this much of an output, so a live one is read no further.
_HEAD, _TAIL = 600, 1200
_LONGEST_LINE = 240

# Phrases are searched as plain text, since compiling a long pattern would take the hook longer than using it.
_MISUSE = (
    *(
        f"{fault} {part}"
        for fault in ("unknown", "unrecognized", "unrecognised", "invalid", "illegal", "unexpected", "no such", "bad")
        for part in ("flag", "option", "command", "subcommand", "argument", "switch", "choice", "shorthand", "task")
    ),
    *("command not found", "is not recognized", "missing script", "script not found", "no rule to make target"),
    *("no matches found", "arg(s)", "provided but not defined", "wasn't expected", "command\x00not found"),
    *("is not a\x00command", "task\x00not found", "no task\x00found", "sh: \x00: not found", "unknown primary"),
)
_SETUP = (
    *("no module named", "cannot find module", "cannot find package", "cannot load such file", "permission denied"),
    *("already in use", "already allocated", "connection refused", "econnrefused", "cannot connect", "is not set"),
    *("could not connect", "environment variable", "not installed", "missing dependency", "out of memory"),
    *("is not running", "externally-managed", "could not find", "not logged in", "must be set"),
)
_ERROR_STARTS = ("error", "fatal", "err!", "abort", "panic")
_TROUBLE = (
    *("error", "fatal", "cannot", "can't", "can’t", "could not", "couldn't", "unable to", "not found", "no such"),
    *("denied", "rejected", "refus", "invalid", "missing", "require", "must ", "not allowed", "unsupported"),
    *("not supported", "does not", "doesn't", "already", "exception", "failed", "ignored", "usage:", "unknown"),
)
# These say only that something failed.
_VAGUE = (
    *("exit code", "exit status", "exited with", "command failed", "elifecycle", "complete log", "err! code"),
    *("error code", "task failed", "build failed", "failed to push some", "traceback (most", "errno ", "] error "),
)
# The network, and the folder that the shell happened to be in, are different next time.
_PASSING = (
    *("timed out", "timeout", "etimedout", "econnreset", "connection reset", "resolve host", "eai_again", "rate limit"),
    *("cd:", "temporar", "bad gateway", "service unavailable", "try again", "stream error"),
)
# A failing test, or a complaint about a line of source.
_ORDINARY = lazy(
    r"(?m)^\W*(?:FAIL(?:ED|URES)?|not ok|fail)\b|\b[1-9]\d* (?:tests? |specs? )?(?:fail|problem|issue|offense)"
    r"|Failures: [1-9]|[Aa]ssert|error(?:\[E\d| [A-Z]{2}\d{3})|Found \d+ (?:error|warning)|\(fail\)|\d pass"
    r"|^[ \t]*(?:(?!at )\S+ )?\S+\.(?!sh:)\w{1,5}(?::\d+:|\(\d+,\d+\)|:\[\d+,\d+\])"
    r"|^ *--> |^Traceback|^CONFLICT|^\w*(?:Type|Syntax|Reference)Error|[Ww]ould reformat|tyle issues"
)
_VALUE = lazy(r"""[^\s'"`‘’“”()\[\]<>,;:=]+""")
_PLACE = "\x01"

MISUSE = "the command is wrong: its program, a subcommand or a flag"
SETUP = "something that the command needs isn't there"
OTHER = "anything else"


class Error:
    """What a command complained of."""

    def __init__(self, line: str, kind: str, steps: list[Step]) -> None:
        self.line = line
        self.is_misuse = kind == MISUSE
        self.is_of_setup = kind == SETUP
        operands = {bare(word) for step in steps for word in step.operands}
        operands |= {word.rpartition("/")[2] for word in operands}
        # An operand may hold brackets, which would split it.
        self.words = [
            word.rstrip(".") or word
            for piece in line.split()
            for word in ([bare(piece)] if bare(piece) in operands else _VALUE.findall(piece))
        ]
        self.values = [word for word in self.words if word in operands or _varies(word)]
        # The same for every call that fails in this way.
        self.key = " ".join(_PLACE if word in self.values else word for word in self.words).lower()
        # Each shell words this in its own way, and hosts start different shells.
        missing = [step.program for step in steps if step.program in self.words]
        if self.is_misuse and missing and line.endswith(_not_found(missing[0])):
            self.key, self.values = f"command not found {missing[0]}", []

    def names(self, word: str) -> bool:
        """Return True if the error's line mentions this word of the command."""
        plain = bare(word)
        name = plain.partition("=")[0]
        is_flag_named = is_flag(name) and name.lstrip("-") in self.words  # some programs drop the dashes
        return is_flag_named or name in self.words or (len(plain) > 3 and not plain.isalpha() and plain in self.line)


def error_in(output: str, has_failed: bool, steps: list[Step]) -> Error | None:
    """Return a call's error, or None if it has none that another call could be warned of.

    Failing tests, compile errors and a flaky network are no such errors. A pipe can hide a failure, and some hosts
    never report one, so without `has_failed` only an unmistakable line counts.
    """
    if len(output) > _HEAD + _TAIL + 300:
        output = output[:_HEAD].rpartition("\n")[0] + "\n" + output[-_TAIL:].partition("\n")[2]
    lines = [(line, line.lower()) for line in map(str.strip, output.split("\n")) if 0 < len(line) <= _LONGEST_LINE * 2]
    if not lines:
        return None
    lines = [
        (line[:_LONGEST_LINE], low) for line, low in lines if not low.startswith(("exit code", "warn", "hint", "[…"))
    ]
    text = "\n".join(low for _, low in lines)
    shows_text = not has_failed and all(step.only_looks for step in steps)  # which may quote any error
    complaints = [line for line in _with(lines, text, _MISUSE) if not (shows_text and _is_search_hit(line))]
    misuses = [Error(line, MISUSE, steps) for line in complaints[:5]]
    words = [word for step in steps if step.program != "echo" for word in step.words]
    if found := [error for error in misuses if any(map(error.names, words))] or (misuses if has_failed else []):
        return found[0]
    if shows_text:
        return None
    if has_failed and all(step.is_viewer for step in steps):
        line = _first(lines, text, tuple(f"{step.program}: " for step in steps if step.program != "cd"))
        is_of_a_file = any(phrase in line.lower() for phrase in ("no such", "not found", "directory", "denied"))
        return Error(line, MISUSE, steps) if line and not is_of_a_file else None
    if line := _first(lines, text, (*_SETUP, *["keyerror"] * ("environ" in text))):
        return None if "Assert" in output or _ORDINARY.search(line) else Error(line, SETUP, steps)
    vague = set(_with(lines, text, _VAGUE))
    lines = [(line, low) for line, low in lines if line not in vague]
    line = next((line for line, low in lines if low.lstrip("!*✗✖× ").startswith(_ERROR_STARTS) and len(low) > 12), "")
    if has_failed and lines:
        line = line or _first(lines, text, _TROUBLE) or (lines[0][0] if len(lines) < 4 and len(steps) == 1 else "")
    if not line or any(phrase in line.lower() for phrase in _PASSING) or _ORDINARY.search(output):
        return None
    return Error(line, MISUSE if line.lower().startswith("usage") else OTHER, steps)


def _is_search_hit(line: str) -> bool:
    """Return True for a line that starts with a file's name or a line number."""
    place = line.partition(":")[0]
    return line[0].isdecimal() or ("." in place and " " not in place)


def _not_found(program: str) -> tuple[str, ...]:
    return f"command not found: {program}", f" {program}: command not found", f" {program}: not found"


def _first(lines: list[tuple[str, str]], text: str, phrases: tuple[str, ...]) -> str:
    return "".join(_with(lines, text, phrases)[:1])


def _with(lines: list[tuple[str, str]], text: str, phrases: tuple[str, ...]) -> list[str]:
    """Return the lines that have one of the phrases. A NUL in a phrase stands for any words."""
    candidates = [phrase.split("\x00") for phrase in phrases if "\x00" in phrase or phrase in text]
    present = [parts for parts in candidates if parts[0] in text and parts[-1] in text]
    return [line for line, low in lines if any(_holds(low, parts) for parts in present)] if present else []


def _holds(line: str, parts: list[str]) -> bool:
    start = line.find(parts[0])
    return start >= 0 and (len(parts) == 1 or 0 <= line.find(parts[1], start + len(parts[0])) - start < 70)


def _varies(word: str) -> bool:
    """Return True for a path, a number or a hash."""
    if is_flag(word) or word[0] == "@":
        return False
    digits = sum(map(str.isdigit, word))
    return "/" in word or "\\" in word or digits >= 3 or word[0].isdigit()
