"""What hosts call as a session starts, is prompted and ends. It uses no network and no model, and always exits 0."""

import json
import os
import select
import sys
import time

from memvault import background, health, uncaptured
from memvault.locations import absolute, state_home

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
    payload = _read_payload()
    details = _details(event, payload)
    session_id = details.get("session_id") or os.environ.get("CLAUDE_CODE_SESSION_ID")
    if uncaptured.is_switched_off() and session_id:
        uncaptured.add(home, session_id)
    if event != "prompt" or health.seconds_since(home, "capture") > _SYNC_EVERY:
        background.request(home, details)
    if event != "session-end":
        from memvault import briefing

        if text := briefing.answer(home, details, str(payload.get("prompt") or "")):
            output = {"hookEventName": EVENTS[event], "additionalContext": text}
            print(json.dumps({"hookSpecificOutput": output}), flush=True)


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
        "event": event,
        "project": os.environ.get("MEMVAULT_PROJECT", ""),
        "tags": os.environ.get("MEMVAULT_TAGS", ""),
    }
    if vault := os.environ.get("MEMVAULT_VAULT"):
        details["vault"] = absolute(vault)
    return details
