"""Finds the paths that a tool call may have read or changed, so that one in an excluded folder can be left out.

It reads a shell command word by word and runs nothing. A path that the command works out as it runs is missed.
"""

import os
import posixpath
import re
from collections.abc import Iterator

from memvault.model import ToolCall
from memvault.transcripts.common.paths import is_absolute

_SHELL_WORD = re.compile(r"""(?:\\.|"[^"\n]*"|'[^'\n]*'|[^\s;|&<>()`])+""")
_PATH_LIKE = re.compile(r"""(?:[A-Za-z]:(?=[\\/]))?[^\s;|&<>()`'"=,:@]+""")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_OUTPUT_PATH = re.compile(r"(?m)^(?:==> )?((?:[A-Za-z]:)?[^\n:]{0,300}?[/\\][^\s:]{1,300})")
_FOLDER_OPTIONS = ("cd", "pushd", "-C", "--cwd", "--prefix", "--directory")
_LONGEST_PATH = 4096


def paths_in(call: ToolCall) -> Iterator[str]:
    """Yield absolute paths, some perhaps with wildcards. Most words of a command yield one that doesn't exist."""
    folders = [call.cwd]
    for path in filter(None, (call.path, *call.other_paths)):
        yield _within(call.cwd, path)
    # The detail of a call with a path is that file's content, and a call that answers in prose is given a prompt.
    is_command = not call.path and (call.language == "sh" or not call.output_is_prose) and call.name != "TodoWrite"
    if is_command:
        yield from _in_command(call.detail, folders)
    if is_command or call.name in ("Grep", "Glob"):
        # A search from above an excluded folder starts each line with the file that it is from.
        for path in dict.fromkeys(_OUTPUT_PATH.findall(call.output)):
            yield _within(folders[-1], path)


def _in_command(command: str, folders: list[str]) -> Iterator[str]:
    """Yield the paths in a command, and add to `folders` each one that it changes to."""
    variables = {"HOME": os.path.expanduser("~"), "PWD": folders[0]}
    previous = ""
    for written in _SHELL_WORD.findall(command):
        expanded = _VARIABLE.sub(lambda match: variables.get(match[1], match[0]), written)
        word = re.sub(r"""["']""", "", expanded)
        word = word if is_absolute(word) and word[0] != "/" else re.sub(r"\\(.)", r"\1", word)
        if assignment := _ASSIGNMENT.fullmatch(word):
            variables[assignment[1]] = os.path.expanduser(assignment[2])
        # The pieces are for `--file=PATH`, and for a path in quoted code.
        for path in dict.fromkeys([word, *_PATH_LIKE.findall(expanded)]):
            if len(path) < _LONGEST_PATH:
                yield from {_within(folders[0], path), _within(folders[-1], path)}
        if previous in _FOLDER_OPTIONS:
            folders.append(_within(folders[-1], word))
        previous = word


def _within(folder: str, path: str) -> str:
    path = os.path.expanduser(path.replace("\0", ""))
    return path if is_absolute(path) else posixpath.join(folder, path)
