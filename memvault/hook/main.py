"""What hosts call as a session starts, is prompted and ends. It uses no network and no model, and always exits 0."""

import json
import os
import select
import sys
import time

from memvault import health
from memvault.core.capture import opt_out
from memvault.system import worker_process
from memvault.system.paths import absolute, private_folder, state_home

EVENTS = {"session-start": "SessionStart", "session-end": "SessionEnd", "prompt": "UserPromptSubmit"}
_STDIN_SECONDS = 0.3
_MAX_PAYLOAD = 4_000_000
_SYNC_EVERY = 300  # seconds; how often a prompt wakes the worker


def main(arguments: list[str]) -> None:
    try:
        event, options = arguments[0], _options(arguments[1:])
        if event not in EVENTS:
            print(f"memvault: unknown hook {event!r}; use one of: {', '.join(EVENTS)}", file=sys.stderr)
        elif not os.environ.get("MEMVAULT_INTERNAL"):  # set for the agent that the summarizer starts
            _run(event, options)
    except Exception as error:
        print(f"memvault: the hook failed, and the next sweep will catch up: {error}", file=sys.stderr)


def _run(event: str, options: dict[str, str]) -> None:
    home = absolute(options["--home"]) if options.get("--home") else state_home()
    if options.get("--vault"):
        os.environ["MEMVAULT_VAULT"] = options["--vault"]
    host, payload = options.get("--host") or "claude-code", _read_payload()
    if host == "claude-code" and "conversation_id" in payload and "workspace_roots" in payload:
        # Cursor runs Claude Code's hooks too.
        if _cursor_has_our_hooks():
            return
        host = "cursor"
    details = _details(event, _from_cursor(payload) if host == "cursor" else payload)
    if host != "claude-code":
        os.environ.pop("CLAUDE_CODE_SESSION_ID", None)  # of the Claude Code session that started this agent
    if host == "gemini" and event == "session-start":
        details.pop("transcript_path", None)  # on resume it names a temporary file
    session_id = details.get("session_id") or os.environ.get("CLAUDE_CODE_SESSION_ID")
    if opt_out.is_switched_off() and session_id:
        opt_out.add(home, session_id)
    if event != "prompt" or health.seconds_since(home, "capture") > _SYNC_EVERY:
        worker_process.request(home, details)
    texts = []
    for occasion in _occasions(host, event, home, session_id or ""):
        from memvault.hook import reply

        texts.append(reply.answer(home, details | {"event": occasion}, str(payload.get("prompt") or "")))
    if output := _formatted(host, event, "\n".join(filter(None, texts))):
        sys.stdout.buffer.write(f"{output}\n".encode(errors="replace"))
        sys.stdout.flush()


def _occasions(host: str, event: str, home: str, session_id: str) -> list[str]:
    """The events to be answered now."""
    if host == "gemini":
        # Gemini puts a start hook's context in front of the first prompt, and on resume drops both from the history.
        # So the first prompt's hook, whose context comes after the prompt, gives it.
        name = "".join(filter(str.isalnum, session_id[:60]))
        opened = os.path.join(private_folder(home, "opened"), f"gemini-{name}")
        if event != "prompt":
            if os.path.exists(opened):
                os.unlink(opened)
            return []
        if not os.path.exists(opened):
            with open(opened, "w"):
                return ["session-start", "prompt"]
    # Cursor's prompt hook can add no context, and what is answered counts as told.
    return [] if event == "session-end" or (host, event) == ("cursor", "prompt") else [event]


def _formatted(host: str, event: str, text: str) -> str:
    if host == "cursor":
        return json.dumps({"continue": True} if event == "prompt" else {"additional_context": text} if text else {})
    if not text or host == "opencode":
        return text
    name = "BeforeAgent" if host == "gemini" else EVENTS[event]
    return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})


def _from_cursor(payload: dict[str, object]) -> dict[str, object]:
    """Its hooks run in its own folder, so the project is known only from the payload."""
    roots = payload.get("workspace_roots")
    cwd = roots[0] if isinstance(roots, list) and roots else payload.get("cwd")
    return payload | {"session_id": payload.get("conversation_id") or payload.get("session_id"), "cwd": cwd}


def _cursor_has_our_hooks() -> bool:
    try:
        with open(absolute("~/.cursor/hooks.json"), "rb") as file:
            return b" --memvault-python " in file.read()
    except OSError:
        return False


def _options(arguments: list[str]) -> dict[str, str]:
    words = [word for each in arguments for word in (each.split("=", 1) if each[:2] == "--" else [each])]
    return dict(zip(words[::2], words[1::2], strict=False))


def _read_payload() -> dict[str, object]:
    """The host may never close stdin, so stop at the first whole JSON object or at the deadline."""
    data = b""
    deadline = time.monotonic() + _STDIN_SECONDS
    try:
        while len(data) < _MAX_PAYLOAD and select.select([0], [], [], max(deadline - time.monotonic(), 0))[0]:
            chunk = os.read(0, 1 << 20)
            data += chunk
            try:
                payload = json.loads(data)
            except (ValueError, RecursionError):
                if not chunk or time.monotonic() > deadline:
                    break
            else:
                return payload if isinstance(payload, dict) else {}
    except OSError:
        pass
    return {}


def _details(event: str, payload: dict[str, object]) -> dict[str, str]:
    """What the worker can't find out by itself: it may have been started by another session."""
    keys = ("session_id", "transcript_path", "cwd", "source", "reason")
    details = {key: value for key in keys if isinstance(value := payload.get(key), str)}
    details |= {
        # Where only the end of a reply is known, the session may go on, and isn't summarized yet.
        "event": "reply-end" if event == "session-end" and payload.get("hook_event_name") == "stop" else event,
        "project": os.environ.get("MEMVAULT_PROJECT", ""),
        "tags": os.environ.get("MEMVAULT_TAGS", ""),
    }
    if vault := os.environ.get("MEMVAULT_VAULT"):
        details["vault"] = absolute(vault)
    return details
