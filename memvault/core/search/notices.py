"""Keeps search from repeating a notice that the user may be unable to act on."""

from contextlib import suppress

from memvault.core.workspace import Workspace
from memvault.errors import ModelUnavailable


def should_tell(workspace: Workspace, error: ModelUnavailable) -> bool:
    """Return False if this system can't run a model and a search has said so before, else True."""
    from memvault.index.semantic.download import NoRuntime

    told = workspace.state / "told-no-runtime"
    if not isinstance(error, NoRuntime):
        return True
    if told.exists():
        return False
    with suppress(OSError):
        told.touch()
    return True
