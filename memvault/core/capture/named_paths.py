"""Finds the paths that a tool call may have read or changed, so that one in an excluded folder can be left out.

It reads a shell command word by word and runs nothing. A path that the command works out as it runs is missed.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from enum import Enum, auto

from memvault import shell_words
from memvault.events import ToolCall
from memvault.system.path_forms import usable
from memvault.transcripts.common.paths import is_absolute

_PIECE = re.compile(r"""(?:[A-Za-z]:(?=[\\/]))?[^\s;|&<>()`'"=,:@]+""")
_STRING = re.compile(r"""(?<=["'])[^"'\n]+(?=["'])""")
_FIRST_ARGUMENT = re.compile(r"""(?<!\.get)\(["']([^"'\n]+)["']""")  # os.listdir("data")
_BRACES = re.compile(r"([^{}]*)\{([^{}]*,[^{}]*)\}(.*)")
_WILDCARD = re.compile(r"[*?]|\[[^\[\]]+\]")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_OUTPUT_PATH = re.compile(r"(?m)^(?:==> )?((?:[A-Za-z]:)?[^\n:]{0,300}?[/\\][^\s:]{1,300})")
_FOLDER_OPTIONS = ("-C", "--cwd", "--prefix", "--directory")
_DEEPEST_SCRIPT = 5
_MOST_FOLDERS = 8  # in which a here-document's paths are tried


class Named(Enum):
    """What a call says about a path."""

    PATH = auto()
    PATTERN = auto()  # a shell expands its wildcards
    WORD = auto()  # it has no slash and names nothing that exists, so it is most likely no path


Found = Iterator[tuple[str, Named]]


def paths_in(call: ToolCall) -> Found:
    """Yield the absolute paths that a call names, each with how it is named."""
    reader = _Reader(usable(call.cwd))
    for path in filter(None, (call.path, *call.other_paths)):
        yield _within(reader.start, path), Named.PATTERN if "*" in path else Named.PATH
    # The detail of a call with a path is that file's content, and a call that answers in prose is given a prompt.
    is_command = not call.path and (call.language == "sh" or not call.output_is_prose) and call.name != "TodoWrite"
    if is_command:
        yield from reader.command(call.detail) if call.language == "sh" else reader.arguments(call.detail)
    if is_command or call.name in ("Grep", "Glob"):
        # A search from above an excluded folder starts each line with the file that it is from.
        folders = {reader.folder, reader.option or reader.folder}
        for path in dict.fromkeys(_OUTPUT_PATH.findall(call.output)):
            yield from ((_within(folder, path), Named.PATH) for folder in folders)


class _Reader:
    """Follows one call's variables and changes of folder."""

    def __init__(self, start: str) -> None:
        self.start = self.folder = start
        self.option = ""  # the folder of the last `git -C` or the like, which the shell itself doesn't change to
        self._visited = [start]
        self._variables = {"HOME": os.path.expanduser("~"), "PWD": start}
        self._can_look = os.path.isdir(start)

    def command(self, command: str, depth: int = 0) -> Found:
        """Yield the paths in a shell command."""
        if depth > _DEEPEST_SCRIPT:
            return
        command, documents = shell_words.without_documents(command)
        previous = ""
        for word in shell_words.words(command):
            expanded = self._expanded(word.written)
            is_windows = is_absolute(plain := re.sub(r"""["']""", "", expanded)) and plain[0] != "/"
            value = plain if is_windows else shell_words.unquote(expanded)
            if assignment := _ASSIGNMENT.fullmatch(value):
                self._variables[assignment[1]] = os.path.expanduser(usable(assignment[2]))
            yield from self._word(word, expanded, value)
            for script in [value] if word.is_script and value != expanded else word.substitutions:
                yield from self.command(script, depth + 1)
            if previous in ("cd", "pushd"):
                if value.startswith("-"):
                    continue
                self.folder, self.option = _within(self.folder, value), ""
                self._visited.append(self.folder)
                yield self.folder, Named.PATH
            elif previous in _FOLDER_OPTIONS and not value.isdecimal():  # not `grep -C 3`
                self.option = _within(self.folder, value)
            previous = value
        for document in documents:
            text = self._expanded(document.text)
            yield from self._text(text, set(self._visited[-_MOST_FOLDERS:]) | self._folders)
            inner = shell_words.substitutions(text) if document.is_expanded else []
            for script in [text] if document.is_script else inner:
                yield from self.command(script, depth + 1)

    def arguments(self, detail: str) -> Found:
        """Yield the paths in another tool's arguments, which are lines of `name: value`."""
        values = (line.partition(": ")[2] for line in detail.split("\n"))
        for value in dict.fromkeys([*filter(None, values), *_STRING.findall(detail)]):
            yield from self._named(value, self._folders)
        yield from self._text(self._expanded(detail), self._folders)

    @property
    def _folders(self) -> set[str]:
        return {self.start, self.folder, self.option or self.folder}

    def _expanded(self, text: str) -> str:
        return _VARIABLE.sub(lambda match: self._variables.get(match[1], match[0]), text)

    def _word(self, word: shell_words.Word, expanded: str, value: str) -> Found:
        outside, folders = self._expanded(word.unquoted), self._folders
        names = [value, value.partition("=")[2]] if "=" in outside else [value]
        if "{" in outside and (braces := _BRACES.fullmatch(usable(value))):
            names += [f"{braces[1]}{each}{braces[3]}" for each in braces[2].split(",")]
        if outside == expanded:
            # As in `HEAD:data`. The star in `pkg@*` doesn't stand for the names in this folder.
            names += [piece for piece in _PIECE.findall(value) if not _WILDCARD.match(piece)]
        else:
            yield from self._text(expanded, folders)
        for name in filter(None, dict.fromkeys(names)):
            if _WILDCARD.search(outside) and _WILDCARD.search(name):
                yield from ((_within(folder, name), Named.PATTERN) for folder in folders)
            else:
                yield from self._named(name, folders)

    def _text(self, text: str, folders: set[str]) -> Found:
        """Yield the paths in quoted prose or code, where a plain word or a star is not one."""
        text = text.replace('\\"', '"')
        pieces = [*_PIECE.findall(text), *_STRING.findall(text)]
        for name in dict.fromkeys([*filter(_has_slash, pieces), *_FIRST_ARGUMENT.findall(text)]):
            yield from self._named(name, folders)

    def _named(self, name: str, folders: set[str]) -> Found:
        for path in {_within(folder, name) for folder in folders}:
            is_path = _has_slash(name) or not self._can_look or os.path.lexists(path)
            yield path, Named.PATH if is_path else Named.WORD


def _has_slash(name: str) -> bool:
    return "/" in name or "\\" in name


def _within(folder: str, path: str) -> str:
    path = os.path.expanduser(usable(path))
    return path if is_absolute(path) else usable(posixpath.join(folder, path))
