"""Runs the watcher from login."""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from memvault.core.capture.watch import watcher_pid
from memvault.core.workspace import Workspace
from memvault.errors import MemvaultError
from memvault.files import read_if_present, write_atomic
from memvault.system import login
from memvault.system.paths import MOVING_VARIABLES, absolute
from memvault.system.variables import lasting_network_settings

_INHERITED = (*MOVING_VARIABLES, "PATH", "LANG")


@dataclass(frozen=True)
class Autostart:
    manager: str | None  # None if this system has none
    enabled: bool
    running: bool  # whether a watcher runs, even one started by hand
    pid: int | None = None
    file: str | None = None  # the job's definition, if there is one
    problem: str | None = None  # `memvault autostart enable` fixes any of them
    lacking: list[str] = field(default_factory=list)  # network variables that are set here, but not for the job


def status(workspace: Workspace) -> Autostart:
    """Return whether autostart is enabled and whether a watcher is running.

    The service manager is asked only if the job's file exists.
    """
    manager = login.manager()
    pid = watcher_pid(workspace) if workspace.home.is_dir() else None
    if not manager or not manager.file.exists():
        return Autostart(manager.name if manager else None, False, pid is not None, pid)
    enabled, program, problem = manager.is_registered(), manager.program(), None
    if not enabled:
        problem = f"{manager.file} is there, but {manager.name} won't start it"
    elif not os.access(program, os.X_OK):
        problem = f"{manager.file} names a Python that is gone: {program}"
    named = set(re.findall(r"\w+", os.fsdecode(manager.file.read_bytes())))
    lacking = [name for name in lasting_network_settings() if name not in named]
    return Autostart(manager.name, enabled, pid is not None, pid, str(manager.file), problem, lacking)


def enable(workspace: Workspace) -> Autostart:
    """Register the watcher to start at login, or point an existing job at this installation.

    If the service manager refuses, the job's file is put back as it was.
    """
    workspace.require_vault()
    manager = login.manager()
    if not manager:
        cause = "found no systemd, launchd or Task Scheduler to start the watcher"
        raise MemvaultError(cause, "Run `memvault watch --once` from cron, or do without: hooks capture too.")
    before = read_if_present(manager.file)
    if before is not None:
        manager.file.chmod(0o600)  # as a new file is, since a proxy's address may hold a password
    write_atomic(manager.file, manager.definition(_job(workspace)))
    try:
        manager.register()
    except MemvaultError:
        if before is None:
            manager.unregister()
        else:
            write_atomic(manager.file, before)
        raise
    return status(workspace)


def disable() -> bool:
    """Stop the job and remove it. Return False if there was none."""
    manager = login.manager()
    if not manager or not manager.file.exists():
        return False
    manager.unregister()
    return True


def _job(workspace: Workspace) -> login.Job:
    # The usual vault isn't named, so that the job follows a change of the setting.
    is_usual = workspace.root == Path(absolute(workspace.config.vault)).resolve()
    command = [sys.executable, "-E", "-P", "-m", "memvault", "watch"]
    environment = {name: value for name in _INHERITED if (value := os.environ.get(name))}
    return login.Job(
        command if is_usual else [*command, "--vault", str(workspace.root)],
        environment | lasting_network_settings() | {"MEMVAULT_HOME": str(workspace.home)},
        str(workspace.state / "watch.log"),
    )
