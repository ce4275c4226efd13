"""How each host's hooks differ from Claude Code's: a row per host."""

import json

from memvault.system import gemini_shell
from memvault.system.paths import absolute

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
DEFAULT_HOST = "claude-code"
_NOTHING = ("", False)


def _claude_code_output(event: str, text: str, payload: "Payload") -> str:
    # Two of its events run `tool-failed`, and it rejects an answer that names the other one.
    return _as_context("PostToolUseFailure" if event == "tool-failed" and "error" in payload else EVENTS[event], text)


def _gemini_output(event: str, text: str, payload: "Payload") -> str:
    return _as_context("AfterTool" if event == "tool-failed" else "BeforeAgent", text)


def _qwen_output(event: str, text: str, payload: "Payload") -> str:
    # It stores a tool hook's context as part of the tool's output. Capture knows it by the tag, and leaves it out.
    tagged = f"<memvault_hint>\n{text}\n</memvault_hint>" if text and event == "tool-failed" else text
    return _claude_code_output(event, tagged, payload)


def _plain_output(event: str, text: str, payload: "Payload") -> str:
    return text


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


def _cline_payload(payload: "Payload") -> "Payload":
    """Return the payload with Claude Code's keys. A task that is complete may still get another prompt."""
    roots, session_id = payload.get("workspaceRoots"), _text(payload.get("sessionContext"), "rootSessionId")
    cwd = roots[0] if isinstance(roots, list) and roots else None
    return {"session_id": session_id or payload.get("taskId"), "cwd": cwd, "hook_event_name": "stop"}


def _kimi_payload(payload: "Payload") -> "Payload":
    parts = payload.get("prompt")
    return (
        payload | {"prompt": "\n".join(_text(part, "text") for part in parts)} if isinstance(parts, list) else payload
    )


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


def _qwen_outcome(payload: "Payload") -> "Outcome":
    text = _text(payload, "error") or _text(payload.get("tool_response"), "llmContent")
    output, is_framed, status = text.partition("\nOutput: ")[2].rpartition("\nError: ")
    if not is_framed or output == "(empty)" or payload.get("is_interrupt"):
        return _NOTHING
    return output, "\nExit Code: 0\n" not in status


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
        answers_within_turns: bool = True,  # it passes on an answer to a command's end or a subagent's start
        session_variable: str = "",  # names the session, if the payload doesn't
        is_found_by_process: bool = False,  # its MCP server can tell the session only from the host's process
    ) -> None:
        self.output = output
        self.payload = payload
        self.shell = shell
        self.outcome = outcome
        self.opens_at_prompt = opens_at_prompt
        self.starts_at_prompt = starts_at_prompt
        self.answers_prompts = answers_prompts
        self.answers_within_turns = answers_within_turns
        self.session_variable = session_variable
        self.is_found_by_process = is_found_by_process

    def command_in(self, payload: "Payload") -> str:
        """Return the shell command that a tool's event is about, or "" for another tool."""
        return _text(payload.get("tool_input"), "command") if payload.get("tool_name") == self.shell else ""


_OPENCODE = Dialect(output=_plain_output, shell="bash", outcome=_opencode_outcome, starts_at_prompt=True)
DIALECTS = {
    "claude-code": Dialect(session_variable="CLAUDE_CODE_SESSION_ID", is_found_by_process=True),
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
    "opencode": _OPENCODE,
    "cursor": Dialect(
        output=_cursor_output, payload=_cursor_payload, answers_prompts=False, answers_within_turns=False
    ),
    "cline": Dialect(payload=_cline_payload),
    "qwen": Dialect(output=_qwen_output, shell="run_shell_command", outcome=_qwen_outcome, is_found_by_process=True),
    "pi": Dialect(
        output=_plain_output, shell="bash", outcome=_opencode_outcome, starts_at_prompt=True, is_found_by_process=True
    ),
    # Only its prompt hook's output reaches the model.
    "kimi": Dialect(
        output=_plain_output,
        payload=_kimi_payload,
        opens_at_prompt=True,
        answers_within_turns=False,
        is_found_by_process=True,
    ),
    "droid": Dialect(is_found_by_process=True),
    "kilo": _OPENCODE,
}


def calling_host(named: str, payload: "Payload") -> str:
    """Return the host that is running a hook, or "" if another hook of ours answers it.

    Cursor runs Claude Code's hooks as well as its own.
    """
    host = named or DEFAULT_HOST
    if host != "claude-code" or not payload.keys() >= {"conversation_id", "workspace_roots"}:
        return host
    try:
        with open(absolute("~/.cursor/hooks.json"), "rb") as file:
            return "" if b" --memvault-python " in file.read() else "cursor"
    except OSError:
        return "cursor"
