"""Translates any host's tool calls to Claude Code's names, so that a command or an edit reads alike in every note."""

import json
import posixpath
import re
import shlex
from dataclasses import replace

from memvault.events import ToolCall
from memvault.text import digest
from memvault.transcripts.common import jsonl
from memvault.transcripts.common.descriptions import describe, keeps_output
from memvault.transcripts.common.jsonl import Record, string
from memvault.transcripts.common.paths import from_uri, is_absolute

_TOOLS = {
    "Bash": "bash shell exec_command shell_command local_shell container.exec run_shell_command run_command powershell "
    "run_terminal_cmd run_terminal_command run_in_terminal execute execute_command",
    "Read": "read read_file view view_image readfile",
    "Edit": "edit replace strreplace str_replace search_replace edit_file replace_string_in_file insert_edit_into_file "
    "edit_existing_file single_find_and_replace replace_in_file apply_diff insert_content search_and_replace",
    "MultiEdit": "multiedit multi_edit",
    "Write": "write write_file create create_file create_new_file write_to_file",
    "Delete": "delete delete_file",
    "Patch": "apply_patch applypatch patch",
    "Grep": "grep grep_search search_file_content rg ripgrep_raw_search search_files",
    "Glob": "glob glob_file_search file_search file_glob_search",
    "LS": "ls list list_dir list_directory list_files",
    "WebFetch": "webfetch web_fetch fetch fetchurl fetch_url_content fetch_webpage",
    "WebSearch": "websearch web_search google_web_search search_web",
    "Agent": "agent task spawn_agent invoke_agent delegate_to_agent runsubagent",
    "TodoWrite": "todowrite todo_write write_todos update_plan todolist manage_todo_list",
    "AskUserQuestion": "question ask_user ask_question askquestion request_user_input askuser ask_user_question",
    "Skill": "skill activate_skill",
}
_NAMES = {alias: name for name, aliases in _TOOLS.items() for alias in aliases.split()}
_ARGUMENTS = {
    "file_path": "filePath filepath absolute_path target_file targetFile relativeWorkspacePath",
    "old_string": "oldString old_str oldText old_text",
    "new_string": "newString new_str newText new_text",
    "content": "contents file_text code_edit streamingContent",
    "command": "cmd",
    "path": "dir_path dirpath directory_path target_directory targetDirectory",
    "pattern": "glob_pattern globPattern regex",
    "query": "search_term searchTerm",
}
_KEYS = {alias: key for key, aliases in _ARGUMENTS.items() for alias in aliases.split()}
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "workingDirectory", "path", "directory")
_LISTS = ("todos", "plan", "todoList")
_NOISE = ("yield_time_ms", "max_output_tokens", "timeout_ms", "explanation", "toolCallId")
_OWN_TOOL = re.compile(r"(?:mcp[_-]+)?(?:user-)?(?:memvault|claude[_-]memory)[_.-]+(?:memvault[_-])?(\w+)")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.MULTILINE)
_FILE_TOOLS = ("Read", "Edit", "MultiEdit", "Write", "Delete")


def described(call: ToolCall, given: object) -> list[ToolCall]:
    """Fill in a call from its arguments, and return it in a list. A patch becomes one call for each file.

    `call.name` is the host's name for the tool, and `given` is its arguments as an object or as JSON text.
    """
    own = _OWN_TOOL.fullmatch(call.name)
    name = _NAMES.get(call.name.lower().removesuffix("_v2"), call.name or "Tool")
    call.name = f"mcp__memvault__{own[1]}" if own else name
    arguments = _arguments(given)
    cwd = call.cwd
    for key in ("include", "paths"):
        if isinstance(listed := arguments.get(key), list):
            call.other_paths += tuple(located(each, cwd) for each in listed if isinstance(each, str))
    if call.name == "Bash":
        arguments["command"] = command_line(arguments.get("command")) or string(arguments, "input")
        call.cwd = located(_first_string(arguments, _FOLDER_KEYS), cwd) or cwd
        arguments.pop("path", None)
    patch = string(arguments, "input") or string(arguments, "patchText") or string(arguments, "patch")
    if call.name == "Bash" and arguments["command"].startswith("apply_patch"):
        patch = arguments["command"]
    if call.name in ("Patch", "Bash") and (files := _patched(call, patch)):
        return files
    _translate(call.name, arguments)
    if call.name == "Edit" and "old_string" not in arguments and "content" in arguments:
        arguments["new_string"] = arguments["content"]
    describe(call, arguments, cwd)
    call.path = located(call.path, cwd)
    if call.name == "Delete" and call.path:
        call.changes_path = True
    return [call]


def changed(call: ToolCall, action: str, path: str, text: str) -> ToolCall:
    """Return a call for one file of a patch. `text` is a new file's content, or a diff."""
    name = {"add": "Write", "delete": "Delete"}.get(action.lower(), "Edit")
    each = replace(call, key=digest(call.key, path), name=name)
    describe(each, {"file_path": path} | ({"content": text} if name == "Write" else {}), call.cwd)
    if name == "Edit":
        lines = ("…" if line.startswith("@@") else f"{line[:1]} {line[1:]}" for line in text.splitlines())
        each.detail = "\n".join(lines).removeprefix("…\n")
    each.path, each.changes_path = located(path, call.cwd), True
    return each


def complete(call: ToolCall, output: str, failed: bool = False, stage: str = "result") -> None:
    """Give a call its result. A command that outlasts its call gets one at each `stage`, under different keys."""
    call.result_key, call.failed = digest(call.key, stage), failed
    if failed:
        call.changes_path = False
    call.output = output if failed or keeps_output(call) else ""


def command_line(command: object) -> str:
    """Return a command as it would be typed, without the `bash -c` or the like that ran it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    is_wrapped = len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c")
    return words[-1] if is_wrapped and re.search(r"(sh|shell|cmd)(\.exe)?$", words[0]) else shlex.join(words)


def located(path: str, cwd: str) -> str:
    """Return a path made absolute against `cwd`, as exclusion and the list of changed files need it."""
    path = from_uri(path)
    if not path or is_absolute(path) or not is_absolute(cwd):
        return path
    return posixpath.normpath(f"{cwd}/{path}")


def plain(value: object) -> str:
    """Return a string as it is, None as "", and any other value as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _arguments(given: object) -> Record:
    """Return a call's arguments under Claude Code's names, without those that tell a reader nothing."""
    if isinstance(given, str):
        given = jsonl.parsed(given) or ({"input": given} if given.strip() not in ("", "{}") else {})
    if not isinstance(given, dict):
        return {}
    arguments: Record = given
    names = {key: _KEYS[key] for key in arguments if key in _KEYS and arguments.get(_KEYS[key]) is None}
    return {names.get(key, key): value for key, value in arguments.items() if key not in _NOISE and value is not None}


def _first_string(arguments: Record, keys: tuple[str, ...]) -> str:
    for key in keys:
        if value := string(arguments, key):
            return value
    return ""


def _translate(name: str, arguments: Record) -> None:
    """Reshape, in place, the arguments that differ from Claude Code's by more than their names."""
    if name in _FILE_TOOLS and "path" in arguments:
        arguments.setdefault("file_path", arguments.pop("path"))
    if name == "MultiEdit" or (name == "Edit" and "edits" in arguments):
        arguments["edits"] = [_arguments(edit) for edit in jsonl.items(arguments, "edits")]
    elif name == "Agent":
        arguments["prompt"] = _first_string(arguments, ("prompt", "message", "objective"))
        arguments["description"] = string(arguments, "description") or arguments["prompt"][:400]
    elif name == "TodoWrite" and (steps := [step for key in _LISTS for step in jsonl.items(arguments, key)]):
        arguments["todos"] = [
            step | {"content": _first_string(step, ("content", "step", "description", "title"))} for step in steps
        ]


def _patched(call: ToolCall, patch: str) -> list[ToolCall]:
    """Return a call for each file in a patch in Codex's `*** Update File:` format."""
    pieces = _PATCHED_FILE.split(patch.partition("\n*** End Patch")[0])[1:]
    files = []
    for start in range(0, len(pieces), 4):
        action, path, moved, text = pieces[start : start + 4]
        text = re.sub(r"(?m)^\+", "", text) if action == "Add" else text.replace("*** End of File", "")
        files.append(changed(call, action, (moved or path).strip(), text))
        files[-1].key = digest(files[-1].key, len(files))  # a patch may name one file twice
    return files
