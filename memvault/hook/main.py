"""Runs the hooks that hosts call during a session. It uses no network and no model, and always exits 0.

`tool-failed` runs after every shell command, so what only the other events need is imported where it is used.
"""

import os
import sys
import time

from memvault.hook.dialects import DIALECTS, EVENTS, Dialect, calling_host
from memvault.system import named_vaults, stdin
from memvault.system.paths import absolute, private_folder, state_home

_STDIN_SECONDS = 0.3
_MAX_PAYLOAD = 64_000_000
_OUTPUT_END = 15_000  # characters; a known fix is looked up by this much of each end of a command's output
_SYNC_EVERY = 300  # seconds; how often a prompt wakes the worker
_WITHIN_A_TURN = ("tool-failed", "subagent-start")  # these only answer, and leave the worker alone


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
    host = calling_host(options.get("--host", ""), payload)
    dialect = DIALECTS.get(host) or Dialect()
    if not host or (event in _WITHIN_A_TURN and not dialect.answers_within_turns):
        return
    payload = dialect.payload(payload)
    homeless = ""  # why the session has no vault on this machine
    if named_vaults.has_routes(home):
        from memvault.hook import session_vault

        homeless = session_vault.enter(home, host, event, payload)
    details = _details(event, payload)
    if homeless:
        details["homeless"] = homeless
    if event == "tool-failed":
        text = _known_fix(home, dialect, details, payload)
    elif event == "subagent-start":
        from memvault.hook import reply

        text = reply.answer(home, details, "")
    else:
        text = _follow_session(home, host, dialect, details, event, str(payload.get("prompt") or ""))
    if output := dialect.output(event, text, payload):
        sys.stdout.buffer.write(f"{output}\n".encode(errors="replace"))
        sys.stdout.flush()


def _known_fix(home: str, dialect: Dialect, details: dict[str, str], payload: dict[str, object]) -> str:
    """Return what resolved this command's error before, or ""."""
    command = dialect.command_in(payload)
    output, has_failed = dialect.outcome(payload)
    if not command.strip() or not output.strip() or "homeless" in details:
        return ""
    if len(output) > 2 * _OUTPUT_END:
        output = f"{output[:_OUTPUT_END]}\n{output[-_OUTPUT_END:]}"
    from memvault.hook import failure

    return failure.answer(home, details, command, output, has_failed)


def _follow_session(home: str, host: str, dialect: Dialect, details: dict[str, str], event: str, prompt: str) -> str:
    """Record a session's start, prompt or end, wake the worker if that is due, and return the context to give."""
    from memvault import health
    from memvault.core.capture import opt_out
    from memvault.system import worker_process

    if dialect.opens_at_prompt and event == "session-start":
        details.pop("transcript_path", None)

    session_id = details.get("session_id") or os.environ.get(dialect.session_variable, "")
    if session_id:
        if opt_out.is_switched_off():
            opt_out.add(home, session_id)
        _track_session(home, host, dialect, details, session_id)
    asked = time.time()
    is_woken = event != "prompt" or health.seconds_since(home, "capture") > _SYNC_EVERY
    if is_woken:
        worker_process.leave_request(home, details)

    texts = []
    try:
        for due in _events_to_answer(home, host, dialect, details["event"], session_id):
            from memvault.hook import reply

            if due == "session-start" and (dialect.starts_at_prompt or dialect.opens_at_prompt):
                if not is_woken:
                    worker_process.leave_request(home, details)
                worker_process.wake(home)
                reply.wait_for_pull(home, details, asked)
            texts.append(reply.answer(home, details | {"event": due}, prompt))
    finally:
        if is_woken and worker_process.waiting(home):
            try:
                worker_process.wake(home)  # last, since its start would take processor time from the answer
            except OSError as error:  # the answer counts as told, so it must still be given
                print(f"memvault: the worker didn't start, and the next hook will try again: {error}", file=sys.stderr)
    return "\n".join(filter(None, texts))


def _track_session(home: str, host: str, dialect: Dialect, details: dict[str, str], session_id: str) -> None:
    """Record that the session is open, or no longer is, so that what it saves can be linked to it."""
    from memvault.core.capture import open_sessions

    event, folder = details["event"], details.get("cwd", "")
    opening_event = "prompt" if dialect.opens_at_prompt else "session-start"
    try:
        if event == opening_event:
            open_sessions.add(home, host, session_id, folder, with_process=dialect.is_found_by_process)
        elif event == "session-end":
            open_sessions.remove(home, session_id)
    except OSError:
        pass  # capture and context must go on without the record


def _events_to_answer(home: str, host: str, dialect: Dialect, event: str, session_id: str) -> list[str]:
    """Return the events whose context this hook gives."""
    if event == "reply-end":
        return []
    if dialect.opens_at_prompt:
        name = "".join(filter(str.isalnum, session_id[:60]))
        marker = os.path.join(private_folder(home, "opened"), f"{host}-{name}")  # there once the opening was given
        if event != "prompt":
            if os.path.exists(marker):
                os.unlink(marker)
            return []
        if not os.path.exists(marker):
            open(marker, "w").close()
            return ["session-start", "prompt"]
    if event == "session-end":
        return []
    if event == "prompt" and not dialect.answers_prompts:
        return []  # an answer would count as told, although the agent never saw it
    return [event]


def _options(arguments: list[str]) -> dict[str, str]:
    """Return the value of each option, whether it is written `--name value` or `--name=value`."""
    words = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--") else [argument]
    return dict(zip(words[::2], words[1::2], strict=False))


def _read_payload() -> dict[str, object]:
    payload = stdin.read_json(_STDIN_SECONDS, _MAX_PAYLOAD)
    return payload if isinstance(payload, dict) else {}


def _details(event: str, payload: dict[str, object]) -> dict[str, str]:
    """Return what an answer and the worker need to know of this session. Another one may have started the worker."""
    keys = ["session_id", "transcript_path", "cwd", "source", "reason"]
    if event in _WITHIN_A_TURN:
        keys.append("agent_id")
    details = {key: value for key in keys if isinstance(value := payload.get(key), str)}
    # After the end of a reply the session may go on, so it isn't summarized yet.
    is_reply_end = event == "session-end" and payload.get("hook_event_name") in ("stop", "Stop")
    details["event"] = "reply-end" if is_reply_end else event
    details["project"] = os.environ.get("MEMVAULT_PROJECT", "")
    details["tags"] = os.environ.get("MEMVAULT_TAGS", "")
    if vault := os.environ.get("MEMVAULT_VAULT"):
        details["vault"] = absolute(vault)
    return details
