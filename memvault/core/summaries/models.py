"""Asks a language model, through the user's `claude` command or the Anthropic API. Off unless the user turns it on."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from typing import Any

from memvault import dates, local_time
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.files import read_if_present, write_atomic
from memvault.system.locks import locked
from memvault.system.processes import running_in_group
from memvault.text import one_line

_ATTEMPTS = 2
_CALLS = "model-calls"
_DEFAULT_MODEL = {"claude": "haiku", "anthropic": "claude-haiku-4-5"}


class ModelFailed(MemvaultError):
    """The model gave no usable answer."""


class CapReached(ModelFailed):
    """Today's allowance of model calls is used up."""


def require_enabled(workspace: Workspace) -> None:
    if workspace.config.summarizer == "off":
        remedy = "To send redacted notes to a model: `memvault config set summarizer claude` (or `anthropic`)."
        raise MemvaultError("the summarizer is off", remedy)


def ask(workspace: Workspace, instructions: str, text: str, key: str) -> dict[str, Any]:
    """Send redacted text to the model, and return the JSON object that it answers with.

    The object must have text under `key`. Raise ModelFailed if two attempts give no such answer.
    """
    require_enabled(workspace)
    config, redacted = workspace.config, workspace.redactor.redact(text)
    call = _through_cli if config.summarizer == "claude" else _through_api
    model = config.summarizer_model or _DEFAULT_MODEL[config.summarizer]
    failure = ""
    for _ in range(_ATTEMPTS):
        try:
            _count_call(workspace)
            answer = _object_in(call(model, instructions, redacted, config.summarizer_timeout), key)
        except CapReached:
            if not failure:
                raise
            break
        except ModelFailed as error:
            failure = workspace.redactor.redact(str(error))
        else:
            workspace.record_health("summaries")
            return answer
    workspace.record_health("summaries", failure)
    raise ModelFailed(failure)


def has_calls_left(workspace: Workspace) -> bool:
    return _calls_today(workspace) < workspace.config.summarizer_daily_cap


def _calls_today(workspace: Workspace) -> int:
    day, _, number = (read_if_present(workspace.home / _CALLS) or b"").decode(errors="replace").partition(" ")
    return int(number) if day == local_time.day(dates.now()) and number.isdecimal() else 0


def _count_call(workspace: Workspace) -> None:
    with locked(workspace.home / f"{_CALLS}.lock", "counting"):
        if not has_calls_left(workspace):
            cause = f"today's {workspace.config.summarizer_daily_cap} calls of the model are used up"
            raise CapReached(cause, "Wait, or raise `summarizer_daily_cap`.")
        write_atomic(workspace.home / _CALLS, f"{local_time.day(dates.now())} {_calls_today(workspace) + 1}".encode())


def _object_in(answer: str, key: str) -> dict[str, Any]:
    """Return the first JSON object in an answer. Raise ModelFailed unless it has text under `key`."""
    with contextlib.suppress(ValueError, RecursionError):
        found = json.JSONDecoder(strict=False).raw_decode(answer[answer.index("{") :])[0]
        if isinstance(found.get(key), str) and found[key].strip():
            return dict(found)
    raise ModelFailed("the model's answer wasn't the JSON that was asked for")


def _through_cli(model: str, instructions: str, text: str, timeout: int) -> str:
    program = shutil.which(
        "claude", path=os.pathsep.join([os.environ.get("PATH", ""), os.path.expanduser("~/.local/bin")])
    )
    if not program:
        raise ModelFailed("the `claude` command isn't on the PATH")
    # No tools, servers or hooks, and no transcript: the summarizer must not act, or be summarized in its turn.
    command = [program, "-p", "--model", model, "--system-prompt", instructions, "--tools", "", "--strict-mcp-config"]
    command += ["--no-session-persistence", "--disable-slash-commands", "--settings", '{"disableAllHooks": true}']
    environment = {
        name: value for name, value in os.environ.items() if name not in ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID")
    }
    environment |= {"MEMVAULT_INTERNAL": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_in_group(command, cwd=folder, env=environment, **pipes) as process,
    ):
        try:
            output, errors = process.communicate(text.encode(), timeout)
        except subprocess.TimeoutExpired:
            raise ModelFailed(f"claude didn't answer within {timeout} s") from None
    if process.returncode:
        raise ModelFailed(f"claude failed: {one_line((errors + output).decode(errors='replace'), 200)}")
    return bytes(output).decode(errors="replace")


def _through_api(model: str, instructions: str, text: str, timeout: int) -> str:
    try:
        import anthropic
    except ImportError:
        raise ModelFailed("the Anthropic SDK isn't installed; run ./install.sh --anthropic") from None
    try:
        with anthropic.Anthropic(timeout=timeout, max_retries=0) as client:
            messages: Any = [{"role": "user", "content": text}]
            reply = client.messages.create(model=model, max_tokens=2000, system=instructions, messages=messages)
    except (anthropic.AnthropicError, TypeError) as error:  # with no key, the SDK raises TypeError
        raise ModelFailed(f"the Anthropic API failed: {one_line(str(error), 200)}") from None
    return "".join(block.text for block in reply.content if block.type == "text")
