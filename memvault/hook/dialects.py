"""How each host's hooks differ from Claude Code's: a row per host."""

import json

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    from collections.abc import Callable

EVENTS = {"session-start": "SessionStart", "session-end": "SessionEnd", "prompt": "UserPromptSubmit"}


def _claude_code_output(event: str, text: str) -> str:
    return _as_context(EVENTS[event], text)


def _gemini_output(event: str, text: str) -> str:
    return _as_context("BeforeAgent", text)


def _as_context(event_name: str, text: str) -> str:
    if not text:
        return ""
    return json.dumps({"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}})


def _cursor_output(event: str, text: str) -> str:
    if event == "prompt":
        return json.dumps({"continue": True})
    return json.dumps({"additional_context": text} if text else {})


def _cursor_payload(payload: dict[str, object]) -> dict[str, object]:
    """Return the payload with Claude Code's keys. Cursor runs hooks in its own folder, not in the project's."""
    roots = payload.get("workspace_roots")
    cwd = roots[0] if isinstance(roots, list) and roots else payload.get("cwd")
    return payload | {"session_id": payload.get("conversation_id") or payload.get("session_id"), "cwd": cwd}


class Dialect:
    """What one host sends and expects. Not a dataclass, because importing that would slow every hook."""

    def __init__(
        self,
        output: "Callable[[str, str], str]" = _claude_code_output,  # what to print, from the event and the context
        payload: "Callable[[dict[str, object]], dict[str, object]]" = dict,  # gives it Claude Code's keys
        opens_at_prompt: bool = False,  # its start hook is of no use, so the first prompt's hook does that work
        starts_at_prompt: bool = False,  # it runs its start hook only once the first prompt is sent
        answers_prompts: bool = True,  # its prompt hook can add context
        is_found_by_process: bool = False,  # its MCP server can tell the session only from the host's process
    ) -> None:
        self.output = output
        self.payload = payload
        self.opens_at_prompt = opens_at_prompt
        self.starts_at_prompt = starts_at_prompt
        self.answers_prompts = answers_prompts
        self.is_found_by_process = is_found_by_process


DIALECTS = {
    "claude-code": Dialect(is_found_by_process=True),
    "codex": Dialect(starts_at_prompt=True),
    # On resume, Gemini's start hook names a temporary transcript. Its context goes in front of the first prompt, and
    # a resume then drops both from the history. A prompt hook's context comes after the prompt, and does no harm.
    "gemini": Dialect(output=_gemini_output, opens_at_prompt=True, is_found_by_process=True),
    "opencode": Dialect(output=lambda event, text: text, starts_at_prompt=True),
    "cursor": Dialect(output=_cursor_output, payload=_cursor_payload, answers_prompts=False),
}
