"""Gets a hook its answer from the vault, or gives up in time: the agent is waiting."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from memvault import health
from memvault.core.briefing import telling
from memvault.core.projects import current_project
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError, explain
from memvault.locations import add_git_to_path

_REFRESH_SECONDS = 0.5
_ANSWER_SECONDS = 2.5


def answer(home: str, details: dict[str, str], prompt: str) -> str:
    add_git_to_path(home)
    answers = ["\n".join(health.failures(home)) if details["event"] == "session-start" else ""]

    def refresh() -> None:
        with Workspace.open(home=home) as workspace:
            workspace.catalog.refresh_recent(_REFRESH_SECONDS)

    def tell() -> None:
        with Workspace.open(home=home) as workspace:
            project, session_id = current_project(details.get("cwd", "")), details.get("session_id", "")
            if details["event"] == "prompt":
                answers.append(telling.at_prompt(workspace, project, session_id, prompt))
            else:
                transcript = Path(path) if os.path.isabs(path := details.get("transcript_path", "")) else None
                answers.append(telling.at_start(workspace, project, session_id, details.get("source", ""), transcript))

    _within(_REFRESH_SECONDS, refresh)  # a long catch-up is left to the worker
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
