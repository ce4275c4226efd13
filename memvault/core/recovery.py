"""Indexes are disposable: a damaged one is thrown away and the work is tried again."""

import functools
import os
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from memvault.core.workspace import Workspace
from memvault.errors import DamagedIndex

P = ParamSpec("P")
T = TypeVar("T")

_ATTEMPTS = 3


def discard_indexes(workspace: Workspace) -> None:
    import shutil

    workspace.close()
    try:
        os.rename(workspace.state / "index", workspace.state / f"discarded-{os.urandom(16).hex()}")
    except FileNotFoundError:
        return
    for folder in workspace.state.glob("discarded-*"):
        shutil.rmtree(folder, ignore_errors=True)


def self_healing(feature: Callable[Concatenate[Workspace, P], T]) -> Callable[Concatenate[Workspace, P], T]:
    @functools.wraps(feature)
    def healed(workspace: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> T:
        for attempt in range(_ATTEMPTS):
            try:
                return feature(workspace, *args, **kwargs)
            except DamagedIndex:
                # First only reopen: another process may have replaced the files already.
                if attempt:
                    discard_indexes(workspace)
                workspace.close()
        return feature(workspace, *args, **kwargs)

    return healed
