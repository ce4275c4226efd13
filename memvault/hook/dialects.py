"""How each host's hooks differ from Claude Code's: a row per host."""

import json

from memvault.system import gemini_shell

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from collections.abc import Callable

    Payload = dict[str, object]
    Outcome = tuple[str, bool]  # a command's bare output, and whether the host says that it failed

EVENTS = {
    "session-start": "SessionStart",
    "session-end": "SessionEnd",
    "prompt": "UserPromptSubmit",
    "tool-failed": "PostToolUse",
    "subagent-start": "SubagentStart",
}
_NOTHING = ("", False)


def _claude_code_output(event: str, text: str, payload: "Payload") -> str:
    # Two of its events run `tool-failed`, and it rejects an answer that names the other one.
    return _as_context("PostToolUseFailure" if event == "tool-failed" and "error" in payload else EVENTS[event], text)


def _gemini_output(event: str, text: str, payload: "Payload") -> str:
    return _as_context("AfterTool" if event == "tool-failed" else "BeforeAgent", text)


def _as_context(event_name: str, text: str) -> str:
    if not text:
        return ""
    return json.dumps({"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}})


def _cursor_output(event: str, text: str, payload: "Payload") -> str:
    if event == "prompt":
        return json.dumps({"continue": True})
    return json.dumps({"additional_context": text} if text else {})


def _cursor_payload(payload: "Payload") -> "Payload":
    """Return the payload with Claude Code's keys. Cursor runs hooks in its own folder, not in the project's."""
    roots = payload.get("workspace_roots")
    cwd = roots[0] if isinstance(roots, list) and roots else payload.get("cwd")
    return payload | {"session_id": payload.get("conversation_id") or payload.get("session_id"), "cwd": cwd}


def _field(value: object, key: str) -> object:
    return value.get(key) if isinstance(value, dict) else None


def _text(value: object, key: str) -> str:
    return found if isinstance(found := _field(value, key), str) else ""


def _claude_code_outcome(payload: "Payload") -> "Outcome":
    if "error" in payload:
        status, _, output = _text(payload, "error").partition("\n")
        has_run = status.startswith("Exit code ")  # any other error is the client's own, such as a refusal
        return (output, True) if has_run and not payload.get("is_interrupt") else _NOTHING
    response = payload.get("tool_response")
    if _field(response, "interrupted") or _field(response, "isImage"):
        return _NOTHING
    errors = _text(response, "stderr").partition("Shell cwd was reset to ")[0].strip()
    return "\n".join(filter(None, [_text(response, "stdout"), errors])), False


def _codex_outcome(payload: "Payload") -> "Outcome":
    output = _text(payload, "tool_response")
    if output.startswith("Warning: truncated output ("):
        output = output.partition("\n\n")[2]
    return _NOTHING if output.startswith(("aborted by user", "exec command rejected")) else (output, False)


def _gemini_outcome(payload: "Payload") -> "Outcome":
    response = payload.get("tool_response")
    text = _text(response, "llmContent")
    if text.startswith("<untrusted_context"):
        text = text.partition("\n")[2].removesuffix("\n</untrusted_context>")
    # A cancelled command has no frames, and the answer to a call with an `error` would be lost.
    if _field(response, "error") or not (shell := gemini_shell.unframed(text)):
        return _NOTHING
    output, status = shell
    return output, "Exit Code" in status


def _opencode_outcome(payload: "Payload") -> "Outcome":
    response = payload.get("tool_response")
    output, code = _text(response, "output"), _field(response, "exit")
    if output.startswith("...output truncated...\n\nFull output saved to: "):
        output = output.split("\n\n", 2)[-1]
    has_ended = isinstance(code, int)  # an aborted command has no exit code
    return (output, code != 0) if has_ended and output != "(no output)" else _NOTHING


class Dialect:
    """What one host sends and expects. Not a dataclass, because importing that would slow every hook."""

    def __init__(
        self,
        output: "Callable[[str, str, Payload], str]" = _claude_code_output,  # what to print for an event's context
        payload: "Callable[[Payload], Payload]" = dict,  # gives it Claude Code's keys
        shell: str = "Bash",  # its name for the tool that runs commands
        outcome: "Callable[[Payload], Outcome]" = _claude_code_outcome,  # reads that tool's result
        opens_at_prompt: bool = False,  # its start hook is of no use, so the first prompt's hook does that work
        starts_at_prompt: bool = False,  # it runs its start hook only once the first prompt is sent
        answers_prompts: bool = True,  # its prompt hook can add context
        is_found_by_process: bool = False,  # its MCP server can tell the session only from the host's process
    ) -> None:
        self.output = output
        self.payload = payload
        self.shell = shell
        self.outcome = outcome
        self.opens_at_prompt = opens_at_prompt
        self.starts_at_prompt = starts_at_prompt
        self.answers_prompts = answers_prompts
        self.is_found_by_process = is_found_by_process

    def command_in(self, payload: "Payload") -> str:
        """Return the shell command that a tool's event is about, or "" for another tool."""
        return _text(payload.get("tool_input"), "command") if payload.get("tool_name") == self.shell else ""


DIALECTS = {
    "claude-code": Dialect(is_found_by_process=True),
    "codex": Dialect(outcome=_codex_outcome, starts_at_prompt=True),
    # On resume, Gemini's start hook names a temporary transcript. Its context goes in front of the first prompt, and
    # a resume then drops both from the history. A prompt hook's context comes after the prompt, and does no harm.
    "gemini": Dialect(
        output=_gemini_output,
        shell="run_shell_command",
        outcome=_gemini_outcome,
        opens_at_prompt=True,
        is_found_by_process=True,
    ),
    "opencode": Dialect(
        output=lambda event, text, payload: text, shell="bash", outcome=_opencode_outcome, starts_at_prompt=True
    ),
    "cursor": Dialect(output=_cursor_output, payload=_cursor_payload, answers_prompts=False),
}
