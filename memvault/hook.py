"""What hosts call at the start and end of a session. It hands over to the worker, and always exits 0."""

import json
import os
import select
import sys
import time

from memvault import background, health, uncaptured
from memvault.locations import absolute, state_home

EVENTS = ("session-start", "session-end")
_STDIN_SECONDS = 0.3
_MAX_PAYLOAD = 4_000_000


def main(arguments: list[str]) -> None:
    try:
        event, options = arguments[0], _options(arguments[1:])
        if event not in EVENTS:
            print(f"memvault: unknown hook {event!r}; use {' or '.join(EVENTS)}", file=sys.stderr)
            return
        home = absolute(options["--home"]) if options.get("--home") else state_home()
        if options.get("--vault"):
            os.environ["MEMVAULT_VAULT"] = options["--vault"]
        payload = _read_payload()
        details = _details(payload)
        if uncaptured.is_switched_off() and (
            session_id := details.get("session_id") or os.environ.get("CLAUDE_CODE_SESSION_ID")
        ):
            uncaptured.add(home, session_id)
        if event == "session-start":
            _report_trouble(home)
        background.request(home, details)
    except Exception as error:
        print(f"memvault: the hook failed, and the next sweep will catch up: {error}", file=sys.stderr)


def _options(arguments: list[str]) -> dict[str, str]:
    words = [
        word for argument in arguments for word in (argument.split("=", 1) if argument[:2] == "--" else [argument])
    ]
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


def _details(payload: dict[str, object]) -> dict[str, str]:
    """What the worker can't find out by itself: it may have been started by another session."""
    details = {
        key: value for key in ("session_id", "transcript_path", "cwd") if isinstance(value := payload.get(key), str)
    }
    details["project"] = os.environ.get("MEMVAULT_PROJECT", "")
    if vault := os.environ.get("MEMVAULT_VAULT"):
        details["vault"] = absolute(vault)
    return details


def _report_trouble(home: str) -> None:
    failures = [f"{step}: {error}" for step in ("capture", "sync") if (error := health.read(home, step).get("error"))]
    if failures:
        text = "memvault's background work failed. Tell the user; `memvault status` has details.\n" + "\n".join(
            failures
        )
        output = {"hookEventName": "SessionStart", "additionalContext": text[:2000]}
        print(json.dumps({"hookSpecificOutput": output}), flush=True)
