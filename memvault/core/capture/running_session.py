"""Finds the agent session from which memvault is being called."""

import os

from memvault.core.capture.hook_metadata import recall
from memvault.core.workspace import Workspace


def running_session(workspace: Workspace) -> str:
    """The session that started this process. A server outlives /clear, after which its variable is out of date."""
    chain = [os.environ.get("CLAUDE_CODE_SESSION_ID", "")]
    while (following := recall(workspace, chain[-1]).get("next")) and following not in chain:
        chain.append(following)
    return chain[-1]


def calling_folder() -> str:
    return os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
