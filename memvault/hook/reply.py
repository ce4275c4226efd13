"""Gets a hook its answer from the vault, or gives up in time: the agent is waiting."""

from __future__ import annotations

import _thread
import os
from contextlib import suppress

from memvault import health
from memvault.core.context import precomputed
from memvault.core.projects.resolve import current_project, superprojects, worktree_of
from memvault.errors import MemvaultError, explain
from memvault.system.paths import absolute, add_git_to_path
from memvault.vault.git.checkout import has_remote

TYPE_CHECKING = False  # importing `typing` would slow the start hook
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from memvault.core.workspace import Workspace

    T = TypeVar("T")

_REFRESH_SECONDS = 0.5
_ANSWER_SECONDS = 3
_TOO_SLOW = f"no answer within {_ANSWER_SECONDS} s"
_MAX_CHARACTERS = 9500  # hosts cut a hook's context at 10,000


def answer(home: str, details: dict[str, str], prompt: str) -> str:
    """Return the context to give at the start of a session or a subagent, or with a prompt.

    If the vault doesn't answer in time, a starting session is told only what has failed in the background.
    """
    event = details["event"]
    if event == "prompt" and (not details.get("session_id") or _is_from_an_agent(prompt)):
        return ""
    add_git_to_path(home)
    if "homeless" in details:
        return _without_vault(home, event, details["homeless"])
    vault = os.path.realpath(details["vault"]) if details.get("vault") else ""
    fallback = "\n".join(health.failures(home, vault)) if event == "session-start" else ""
    answers = [fallback]  # the thread appends to it, and the last one counts
    session_id, source, transcript = (details.get(key, "") for key in ("session_id", "source", "transcript_path"))

    def tell() -> None:
        project = current_project(details.get("cwd", ""))
        above = superprojects(project, details.get("cwd", ""))
        worktree = worktree_of(project, details.get("cwd", ""))
        if above:
            text = None  # nothing is stored for a submodule's surroundings
        elif event == "prompt":
            text = precomputed.ready_for_prompt(home, project, session_id, prompt, worktree.branch)
        else:
            is_start = event == "session-start"
            text = precomputed.ready(home, project, session_id, source, transcript, worktree) if is_start else None
        if text is not None:
            answers.append(text)
            return
        # Imported only now, so that a precomputed answer doesn't wait for them.
        from pathlib import Path

        from memvault.core.context.answer import at_prompt, at_start, at_subagent_start

        with _refreshed(home) as workspace:
            if event == "prompt":
                answers.append(at_prompt(workspace, project, session_id, prompt, above, worktree))
            elif event == "subagent-start":
                answers.append(at_subagent_start(workspace, project, above, worktree))
            else:
                transcript_path = Path(transcript) if os.path.isabs(transcript) else None
                answers.append(at_start(workspace, project, session_id, source, transcript_path, above, worktree))

    if failure := _within(_ANSWER_SECONDS, tell):
        health.record(home, vault, "context", failure)
        if event == "session-start" and not answers[-1] and failure != _TOO_SLOW:
            answers.append(f"Tell the user that memvault could give no context (see `memvault doctor`): {failure}")
    elif health.read(home, "context", vault).get("error"):
        health.record(home, vault, "context")  # clears the earlier failure
    return answers[-1][:_MAX_CHARACTERS]


def wait_for_pull(home: str, details: dict[str, str], asked: float) -> None:
    """Give the worker a moment to fetch other machines' work, if the vault has a remote and the session is new."""
    from pathlib import Path

    from memvault import config
    from memvault.core.sync import first_pull

    if details.get("source") not in ("compact", "clear"):
        with suppress(MemvaultError, OSError):  # `answer` reports it
            vault = details.get("vault") or absolute(config.load(Path(home)).vault)
            if has_remote(vault):
                first_pull.wait(home, vault, asked)


def with_workspace(home: str, ask: Callable[[Workspace], T]) -> T | None:
    """Return the answer to a question about the vault, or None if that fails or takes too long."""
    from memvault.core.workspace import retry_on_damaged_index

    answers = []

    def run() -> None:
        with _refreshed(home) as workspace:
            answers.append(retry_on_damaged_index(ask)(workspace))

    add_git_to_path(home)
    _within(_ANSWER_SECONDS, run)
    return answers[0] if answers else None


def _without_vault(home: str, event: str, reason: str) -> str:
    """Return the context for a session whose vault isn't on this machine: a warning, and the global notes."""
    if event == "prompt":
        return ""
    from memvault.core.context.build import for_subagent
    from memvault.vault.git.worktree import UNKNOWN

    def everywhere(default: Workspace) -> str:
        return for_subagent(default, "", (), UNKNOWN).text if default.config.global_from_default else ""

    warning = f"Tell the user that memvault doesn't capture this session: {reason}" if event == "session-start" else ""
    return "\n".join(filter(None, [warning, with_workspace(home, everywhere)]))[:_MAX_CHARACTERS]


def _refreshed(home: str) -> Workspace:
    """Open the vault after reading its recent changes. A long catch-up is left to the worker."""
    from memvault.core.workspace import Workspace, retry_on_damaged_index

    def refresh() -> None:
        with Workspace.open(home=home) as workspace:
            retry_on_damaged_index(lambda opened: opened.catalog.refresh_recent(_REFRESH_SECONDS))(workspace)

    _within(_REFRESH_SECONDS, refresh)
    return Workspace.open(home=home)


def _is_from_an_agent(prompt: str) -> bool:
    from memvault.relayed import is_relayed

    return prompt.lstrip().startswith("<task-notification>") or is_relayed(prompt)


def _within(seconds: float, action: Callable[[], None]) -> str:
    """Run an action in a thread for at most `seconds`, and return what went wrong, or "".

    An action that is too slow goes on until the process ends.
    """
    outcome, running = [_TOO_SLOW], _thread.allocate_lock()  # `threading` takes a millisecond to import

    def run() -> None:
        try:
            action()
            outcome.append("")
        except Exception as error:
            outcome.append(explain(error) if isinstance(error, MemvaultError | OSError) else type(error).__name__)
        finally:
            running.release()

    running.acquire()
    _thread.start_new_thread(run, ())
    running.acquire(timeout=seconds)
    return outcome[-1]
