"""Removes what Codex wraps around prompts and tool output."""

import json
import re
from typing import NamedTuple

from memvault.transcripts.common import jsonl, markup
from memvault.transcripts.common.calls import plain
from memvault.transcripts.common.jsonl import mapping, string

_INJECTED = ("# AGENTS.md instructions", "Warning: ", "Another language model started to solve this problem")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:\n?", re.MULTILINE)
_SECTION = re.compile(
    r"^# (Context from my IDE setup|Files mentioned by the user|In app browser|Diff comments|Selected text):\n",
    re.MULTILINE,
)
_OUTPUT_HEADER = re.compile(
    r"(?:Command: .*?\n)?(?:(?:Chunk ID|Wall time|Process|Script|Exit code|Original token|Total output)[^\n]*\n)+"
    r"Output:\n*",
    re.DOTALL,
)
_FAILURE = re.compile(r"^(?:Process exited with code|Exit code:) (?!0$)|^Script (?:failed|terminated)", re.MULTILINE)
_REFUSAL = re.compile(r"(?:\w+ (?:verification )?failed|failed to |(?:exec command|patch) rejected|aborted by user)")
_SCRIPTED_COMMAND = re.compile(r"""\bcmd"?:\s*("(?:[^"\\\n]|\\.)*+")\s*[,}]""")
_SCRIPTED_FOLDER = re.compile(r"""\bworkdir"?:\s*["'`]([^"'`\n]+)""")


class Output(NamedTuple):
    text: str
    failed: bool = False
    is_running: bool = False


def parts_of(content: object) -> list[str]:
    """Return the text of each part of a message's content."""
    parts = content if isinstance(content, list) else [content]
    return [part if isinstance(part, str) else string(part, "text") for part in parts]


def images_in(content: object) -> int:
    return sum("image" in string(part, "type") for part in content) if isinstance(content, list) else 0


def is_injected(part: str) -> bool:
    """Return True if the client wrote this part of a message to the model.

    If the user really typed such a text, it is still captured, from the display event that repeats it.
    """
    return part.startswith(_INJECTED) or bool(markup.enclosing_tag(part) or re.fullmatch(r"</?image\b[^\n]*>", part))


def typed(text: str) -> str:
    """Return a prompt without the window state that editors put before it. The user's comments and files stay."""
    request = _REQUEST.search(text)
    if not request or not _SECTION.match(text.lstrip()):
        return text
    kept = []
    pieces = _SECTION.split(text[: request.start()].lstrip())[1:]
    for heading, body in zip(pieces[::2], pieces[1::2], strict=True):
        if heading == "Files mentioned by the user":
            kept += [f"[file: {path}]" for path in re.findall(r"^## [^\n]*?: (.+)", body, re.MULTILINE)]
        elif heading in ("Diff comments", "Selected text"):
            kept.append(f"{heading}:\n{body}".strip())
    return "\n\n".join([text[request.end() :].strip(), *kept]).strip()


def output_of(content: object) -> Output:
    """Return a tool's output without its status header, and what that header says of the outcome."""
    if isinstance(content, dict) and "content" in content:
        return output_of(content["content"])._replace(failed=content.get("success") is False)
    parts = parts_of(content)
    header = _OUTPUT_HEADER.match(parts[0]) if parts else None
    if header:
        parts[0] = parts[0][header.end() :]
    outputs = [_unpacked(part) for part in parts if part]
    text, status = "\n".join(output.text for output in outputs), header[0] if header else ""
    failed = _FAILURE.search(status) if header else _REFUSAL.match(text)
    return Output(text, bool(failed) or any(output.failed for output in outputs), "Process running" in status)


def reports_in(text: str) -> str:
    """Return the subagents' answers in a JSON status message."""
    status = jsonl.parsed(text).get("status")
    states = [status]
    if isinstance(status, dict):
        states += status.values()
    return "\n\n".join(filter(None, (string(state, "completed") or string(state, "errored") for state in states)))


def answers_in(text: str) -> str:
    """Return the user's answers to the agent's questions, each as `question → answer`."""
    answers = mapping(jsonl.parsed(text), "answers")
    chosen = {question: mapping(answers, question).get("answers", answers[question]) for question in answers}
    return "\n\n".join(
        f"{question} → {', '.join(map(plain, answer)) if isinstance(answer, list) else plain(answer)}"
        for question, answer in chosen.items()
    )


def commands_in(script: str) -> list[str]:
    """Return the shell commands that a script runs, or none unless every one is a string literal."""
    try:
        commands = [json.loads(literal, strict=False) for literal in _SCRIPTED_COMMAND.findall(script)]
    except ValueError:
        return []
    return commands if len(commands) == script.count("exec_command(") else []


def folders_in(script: str) -> list[str]:
    return _SCRIPTED_FOLDER.findall(script)


def _unpacked(text: str) -> Output:
    """Return the output in a text that older clients wrapped in JSON along with the exit code."""
    result = jsonl.parsed(text)
    if not isinstance(result.get("output"), str):
        return Output(text)
    return Output(result["output"], bool(result.get("exit_code") or mapping(result, "metadata").get("exit_code")))
