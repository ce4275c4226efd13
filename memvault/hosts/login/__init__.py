"""Starting the watcher at login, with the service manager that this system has."""

import os
import platform
import shutil
import sys

from memvault.hosts.login.launchd import Launchd
from memvault.hosts.login.service import Job, Manager
from memvault.hosts.login.systemd import Systemd
from memvault.hosts.login.task_scheduler import TaskScheduler

__all__ = ["Job", "Manager", "manager"]


def manager() -> Manager | None:
    """Under WSL it is Windows's: systemd there starts only once something has started the distribution."""
    is_wsl = bool(os.environ.get("WSL_DISTRO_NAME")) or "microsoft" in platform.release().lower()
    if sys.platform == "darwin":
        return Launchd()
    if is_wsl and (scheduler := shutil.which("schtasks.exe") or shutil.which("schtasks")):
        return TaskScheduler(scheduler)
    return Systemd() if shutil.which("systemctl") or Systemd().file.exists() else None
