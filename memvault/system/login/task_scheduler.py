"""A task in Windows's Task Scheduler that starts the watcher inside WSL."""

import getpass
import os
import shlex
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

from memvault.errors import MemvaultError
from memvault.files import write_atomic
from memvault.system.login.service import Job, Manager
from memvault.system.paths import absolute

# The task is defined in XML, because `/SC ONLOGON` needs an administrator, and ends a task after three days
# or on battery.
_TEMPLATE = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>memvault: capture coding agents' sessions</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Author"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>conhost.exe</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


class TaskScheduler(Manager):
    """The job is a script on the Linux side, so that no path or value has to survive Windows's quoting."""

    name = "Task Scheduler"

    def __init__(self, schtasks: str) -> None:
        self._schtasks = schtasks
        self._distribution = os.environ.get("WSL_DISTRO_NAME", "")
        self._task = ("/TN", f"memvault watch {self._distribution}".strip())

    @property
    def file(self) -> Path:
        return Path(absolute("~/.config/memvault/watch.sh"))

    def definition(self, job: Job) -> bytes:
        lines = [f"export {name}={shlex.quote(value)}" for name, value in job.environment.items()]
        lines.append(f"exec {shlex.join(job.command)} >/dev/null 2>>{shlex.quote(job.log)}")
        return os.fsencode("".join(f"{line}\n" for line in lines))

    def program(self) -> str:
        try:
            words = shlex.split(os.fsdecode(self.file.read_bytes()))
            return words[words.index("exec") + 1]
        except (ValueError, IndexError):
            return ""

    def register(self) -> None:
        if not self._distribution:
            raise MemvaultError(
                "WSL_DISTRO_NAME isn't set", "Run this in a terminal of the distribution, without sudo."
            )
        inside = ["-d", self._distribution, "-u", getpass.getuser(), "--exec", "/bin/sh", str(self.file)]
        arguments = subprocess.list2cmdline(["--headless", "wsl.exe", *inside])  # so that no window opens
        task = _TEMPLATE.format(user=escape(self.run("whoami.exe")), arguments=escape(arguments))
        xml = self.file.with_suffix(".xml")
        write_atomic(xml, task.encode("utf-16"))
        try:
            self.run(self._schtasks, "/Create", *self._task, "/XML", self.run("wslpath", "-w", str(xml)), "/F")
        finally:
            xml.unlink()
        self.succeeds(self._schtasks, "/End", *self._task)
        self.run(self._schtasks, "/Run", *self._task)

    def unregister(self) -> None:
        self.succeeds(self._schtasks, "/End", *self._task)
        self.succeeds(self._schtasks, "/Delete", *self._task, "/F")
        self.file.unlink(missing_ok=True)

    def is_registered(self) -> bool:
        return self.succeeds(self._schtasks, "/Query", *self._task)
