"""Gets a hook its answer from the vault, or gives up in time: the agent is waiting."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from memvault import health
from memvault.core.context import precomputed
from memvault.core.projects.resolve import current_project
from memvault.errors import MemvaultError, explain
from memvault.system.paths import add_git_to_path

_REFRESH_SECONDS = 0.5
_ANSWER_SECONDS = 3


def answer(home: str, details: dict[str, str], prompt: str) -> str:
    add_git_to_path(home)
    answers = ["\n".join(health.failures(home)) if details["event"] == "session-start" else ""]

    session_id, source, transcript = (details.get(key, "") for key in ("session_id", "source", "transcript_path"))

    def tell() -> None:
        project = current_project(details.get("cwd", ""))
        if details["event"] != "prompt" and (text := precomputed.ready(home, project, session_id, source, transcript)):
            answers.append(text)
            return
        from memvault.core.context.answer import at_prompt, at_start
        from memvault.core.workspace import Workspace, retry_on_damaged_index

        def refresh() -> None:
            with Workspace.open(home=home) as workspace:
                retry_on_damaged_index(lambda opened: opened.catalog.refresh_recent(_REFRESH_SECONDS))(workspace)

        _within(_REFRESH_SECONDS, refresh)  # a long catch-up is left to the worker
        with Workspace.open(home=home) as workspace:
            if details["event"] == "prompt":
                answers.append(at_prompt(workspace, project, session_id, prompt))
            else:
                beside = Path(transcript) if os.path.isabs(transcript) else None
                answers.append(at_start(workspace, project, session_id, source, beside))

    if failure := _within(_ANSWER_SECONDS, tell):
        health.record(home, "", "context", failure)
    elif health.read(home, "context").get("error"):
        health.record(home, "", "context")
    return answers[-1][:9500]


def _within(seconds: float, action: Callable[[], None]) -> str:
    """Returns what went wrong, if anything. An action that is too slow ends with the process."""
    outcome = [f"no answer within {seconds} s"]

    def run() -> None:
        try:
            action()
            outcome.append("")
        except Exception as error:
            outcome.append(explain(error) if isinstance(error, MemvaultError | OSError) else type(error).__name__)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    return outcome[-1]
