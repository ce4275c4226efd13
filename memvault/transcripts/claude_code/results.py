"""Takes from each of Claude Code's tool results the output worth keeping, and any answer of the user's."""

import json
import re
from pathlib import Path

from memvault.events import ToolCall
from memvault.model import REJECTION
from memvault.transcripts.claude_code.prompts import without_wrappers
from memvault.transcripts.common.descriptions import AGENTS, keeps_output
from memvault.transcripts.common.jsonl import Record, mapping, string
from memvault.transcripts.common.markup import text_of

_SIDE_FILE = re.compile(r"saved to:? [^\n]{0,500}?tool-results[/\\]([\w-]+\.(?:txt|json))")
_MAX_SIDE_FILE = 8 << 20
_AGENT_FOOTER = re.compile(r"\n+agentId: \w+ \(.*", re.DOTALL)
_REASON = re.compile(r"(?:the user said:|provided the following reason for the rejection:)\s*(.+)", re.DOTALL)


def complete(call: ToolCall, result: Record, extra: Record, side_files: Path) -> str:
    """Give a call its result. Return any words of the user's that the result carries."""
    output = without_wrappers(text_of(result.get("content")))
    call.failed = bool(result.get("is_error"))
    if call.failed:
        call.changes_path = False
    if output.startswith(("The user doesn't want to", "Permission for this tool use was denied")):
        reason = _REASON.search(output)
        call.output = REJECTION
        return reason[1].strip() if reason else ""
    if answers := mapping(extra, "answers"):
        notes = mapping(extra, "annotations")
        return "\n\n".join(
            f"{question} → {_as_text(answer)} {string(notes.get(question), 'notes')}".strip()
            for question, answer in answers.items()
        )
    if output.startswith("User has answered your question"):
        return output.partition(": ")[2]
    if call.failed:
        output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    elif not keeps_output(call):
        output = ""
    elif call.name in AGENTS:
        in_background = output.startswith("Async agent launched")
        output = "Started in the background." if in_background else _AGENT_FOOTER.sub("", output)
    if output.startswith(("<persisted-output>", "Error: result (")):
        output = _side_file(output, side_files) or string(extra, "stdout") or output
    call.output = output
    return ""


def _side_file(notice: str, folder: Path) -> str:
    """Return a large output from the file that `notice` names, since the transcript has only its start."""
    name = _SIDE_FILE.search(notice)
    if not name or (folder / name[1]).is_symlink():
        return ""
    try:
        with (folder / name[1]).open("rb") as file:
            data = file.read(_MAX_SIDE_FILE)
            if file.read(1):
                file.seek(-_MAX_SIDE_FILE // 2, 2)
                data = data[: _MAX_SIDE_FILE // 2] + b"\n" + file.read()
    except OSError:
        return ""
    return data.decode("utf-8", "replace")


def _as_text(answer: object) -> str:
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
