"""Splits a shell command into its words and here-documents. It runs nothing, and accepts any text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTED = r""""(?:\\.|[^"\\])*+"|'[^']*+\'"""
_TOKEN = re.compile(rf"(?P<comment>#[^\n]*)|(?:\\[^\n]|{_QUOTED}|[^\s;|&<>()`])++|(?P<end>[;|&\n])", re.DOTALL)
_PART = re.compile(rf"\\.|{_QUOTED}", re.DOTALL)
_HERE = re.compile(r"""(?<!<)<<-?[ \t]*(["'\\]?)(\w[\w.-]*)["']?""")
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\$\((?=([^()]*))|`([^`]*)`)")
_SHELL = re.compile(r"(?<![\w.-])(?:(?:ba|da|z|k|fi)?sh|su|pwsh|powershell)(?![\w./-])")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c|-Command")


class Word(NamedTuple):
    written: str
    is_script: bool = False  # another shell runs it, as after `bash -c`

    @property
    def unquoted(self) -> str:
        """Return only what is outside quotes, which is where a shell expands wildcards."""
        return _PART.sub(" ", self.written)

    @property
    def substitutions(self) -> list[str]:
        """Return the commands that run inside the word's double quotes."""
        return [each for part in _PART.findall(self.written) if part[0] == '"' for each in substitutions(part)]


class Document(NamedTuple):
    text: str
    is_script: bool  # a shell reads it
    is_expanded: bool  # its delimiter has no quotes


def words(command: str) -> Iterator[Word]:
    """Yield the words of a command that has no here-documents, without its comments."""
    previous, is_shell = "", False
    for token in _TOKEN.finditer(command.replace("\\\n", " ")):
        if token["end"]:
            previous, is_shell = "", False
        elif not token["comment"]:
            is_script = previous in ("eval", "watch") or (is_shell and bool(_SCRIPT_OPTION.fullmatch(previous)))
            yield Word(token[0], is_script)
            previous = token[0]
            is_shell = is_shell or bool(_SHELL.fullmatch(previous.rpartition("/")[2]))


def without_documents(command: str) -> tuple[str, list[Document]]:
    """Return the command with its here-documents taken out, and a list of them."""
    if "<<" not in command:
        return command, []
    lines = command.split("\n")
    last = {line.strip(): number for number, line in enumerate(lines)}
    kept, documents, number = [], [], 0
    while number < len(lines):
        line, number = lines[number], number + 1
        kept.append(line)
        for quote, delimiter in _HERE.findall(line):
            if last.get(delimiter, -1) >= number:  # or else it may be a shift, as in `1 << n`
                end = next(each for each in range(number, len(lines)) if lines[each].strip() == delimiter)
                documents.append(Document("\n".join(lines[number:end]), bool(_SHELL.search(line)), not quote))
                number = end + 1
    return "\n".join(kept), documents


def substitutions(text: str) -> list[str]:
    """Return the commands in `$(…)` and in backticks."""
    return [first or second for first, second in _SUBSTITUTION.findall(text)]


def unquote(written: str) -> str:
    """Return a word without its outer quotes and escapes."""

    def inside(part: re.Match[str]) -> str:
        if part[0][0] == "\\":
            return part[0][1]
        return re.sub(r'\\(["`$\\])', r"\1", part[0][1:-1]) if part[0][0] == '"' else part[0][1:-1]

    return _PART.sub(inside, written)
