"""Starts the watcher at login, with whichever service manager this system has."""

import os
import platform
import shutil
import sys

from memvault.system.login.launchd import Launchd
from memvault.system.login.service import Job, Manager
from memvault.system.login.systemd import Systemd
from memvault.system.login.task_scheduler import TaskScheduler

__all__ = ["Job", "Manager", "manager"]


def manager() -> Manager | None:
    """Return this system's service manager, or None if it has none.

    Under WSL that is Windows's Task Scheduler, because systemd there runs only once the distribution has been started.
    """
    is_wsl = bool(os.environ.get("WSL_DISTRO_NAME")) or "microsoft" in platform.release().lower()
    if sys.platform == "darwin":
        return Launchd()
    if is_wsl and (scheduler := shutil.which("schtasks.exe") or shutil.which("schtasks")):
        return TaskScheduler(scheduler)
    return Systemd() if shutil.which("systemctl") or Systemd().file.exists() else None
