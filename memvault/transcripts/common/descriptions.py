"""Decides what a note keeps of each tool call. Tools go by Claude Code's names here, whatever the host."""

import difflib
import json
import posixpath
import re
from pathlib import Path

from memvault.events import ToolCall
from memvault.transcripts.common.jsonl import Record, string

_SUBJECT_KEYS = ("file_path", "notebook_path", "pattern", "url", "query", "subject", "description", "skill", "path")
_NOISE_KEYS = ("activeForm", "output_mode", "head_limit", "max_results", "timeout", "-n", "-i", "-A", "-B", "-C")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
AGENTS = ("Agent", "Task")
# When these succeed, their output only confirms it.
_QUIET = (*_EDITORS, "TodoWrite", "TaskCreate", "TaskUpdate", "ToolSearch", "Skill", "ExitPlanMode", "AskUserQuestion")
_OWN_TOOL = re.compile(
    r"mcp__(?:plugin_)?(?:memvault\w*|claude-memory)__(?:search|read|context|graph"
    r"|search_memory|semantic_search|get_session|list_sessions|list_summaries|kg_search|kg_query)"
)
_OWN_COMMAND = re.compile(
    r"\s*(?:cd [^;&|\n]+&& )?(?:\S*/)?memvault "
    r"(?:search|show|context|list|export|history|diff|graph|blame|handoff show)\b(?:[^;&\n]|(?<=>)&(?=\d))*"
)
_MAX_DIFF_LINES = 2000


def describe(call: ToolCall, arguments: Record, cwd: str) -> None:
    """Fill in a call's subject and detail from its arguments."""
    path = string(arguments, "file_path") or string(arguments, "notebook_path")
    call.path = path or string(arguments, "path")
    if call.name == "Glob" and (folder := re.split(r"[*?[{]", string(arguments, "pattern"))[0].rpartition("/")[0]):
        call.other_paths += (posixpath.join(call.path, folder),)
    if call.name in _EDITORS and path:
        call.subject, call.changes_path = _short(path, cwd), True
        call.detail, call.language = _change(call.name, arguments, path)
    elif command := string(arguments, "command"):
        call.subject = string(arguments, "description") or command
        call.detail, call.language = command, "sh"
    elif call.name in AGENTS:
        call.subject, call.detail = string(arguments, "description"), string(arguments, "prompt")
        call.output_is_prose = True
    elif call.name == "TodoWrite" and isinstance(todos := arguments.get("todos"), list):
        marks = {"completed": "x", "in_progress": "~"}
        call.detail = "\n".join(f"[{marks.get(string(t, 'status'), ' ')}] {string(t, 'content')}" for t in todos)
    elif call.name != "ExitPlanMode":
        key = next((key for key in _SUBJECT_KEYS if string(arguments, key)), "")
        call.subject = _short(string(arguments, key), cwd)
        rest = {name: value for name, value in arguments.items() if name not in _NOISE_KEYS}
        if len(call.subject) < 80 and "\n" not in call.subject:
            rest.pop(key, None)
        call.detail = "\n".join(f"{name}: {_plain(value, cwd)}" for name, value in rest.items())


def keeps_output(call: ToolCall) -> bool:
    """Return True if the output of a successful call belongs in the note.

    What memvault's own tools returned is left out: it is in the vault already, and must go when its note is forgotten.
    """
    return not (call.name in _QUIET or _OWN_TOOL.fullmatch(call.name) or _OWN_COMMAND.fullmatch(call.detail))


def _change(tool: str, arguments: Record, path: str) -> tuple[str, str]:
    """Return what an editing tool wrote, as a file's content or a diff, and the language for its code fence."""
    if tool in ("Write", "NotebookEdit"):
        suffix = Path(path).suffix[1:]
        language = suffix if re.fullmatch(r"[a-z]{1,4}", suffix) and suffix != "base" else ""
        return string(arguments, "content") or string(arguments, "new_source"), language
    edits = arguments.get("edits")
    diffs = [_diff(edit) for edit in (edits if isinstance(edits, list) else [arguments])]
    return "\n…\n".join(diffs), "diff"


def _diff(edit: object) -> str:
    old, new = string(edit, "old_string").splitlines(), string(edit, "new_string").splitlines()
    if len(old) + len(new) > _MAX_DIFF_LINES:
        return "\n".join([f"- {line}" for line in old] + [f"+ {line}" for line in new])
    lines = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
    return "\n".join("…" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines)


def _short(path: str, cwd: str) -> str:
    """Return a path relative to `cwd` if it is inside that folder, and unchanged otherwise."""
    return path[len(cwd) + 1 :] if cwd and path.startswith((cwd + "/", cwd + "\\")) else path


def _plain(value: object, cwd: str) -> str:
    return _short(value, cwd) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
