"""A launchd agent, on macOS."""

import os
import plistlib
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from memvault.system.login.service import Job, Manager
from memvault.system.paths import absolute

_LABEL = "local.memvault.watch"


class Launchd(Manager):
    name = "launchd"

    def __init__(self) -> None:
        self._domain = f"gui/{os.getuid()}"
        self._service = f"{self._domain}/{_LABEL}"

    @property
    def file(self) -> Path:
        return Path(absolute("~/Library/LaunchAgents"), f"{_LABEL}.plist")

    def definition(self, job: Job) -> bytes:
        return plistlib.dumps(
            {
                "Label": _LABEL,
                "ProgramArguments": job.command,
                "EnvironmentVariables": job.environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": 60,
                "ProcessType": "Background",
                "StandardErrorPath": job.log,
            }
        )

    def program(self) -> str:
        try:
            return str(plistlib.loads(self.file.read_bytes())["ProgramArguments"][0])
        except (ValueError, LookupError, TypeError, ExpatError):
            return ""

    def register(self) -> None:
        was_loaded = self.succeeds("launchctl", "bootout", self._service)
        self.succeeds("launchctl", "enable", self._service)
        if was_loaded:  # `bootout` returns before the old job is gone, so retry for a while
            for _ in range(10):
                if self.succeeds("launchctl", "bootstrap", self._domain, str(self.file)):
                    return
                time.sleep(0.5)
        self.run("launchctl", "bootstrap", self._domain, str(self.file))

    def unregister(self) -> None:
        self.succeeds("launchctl", "bootout", self._service)
        self.file.unlink(missing_ok=True)

    def is_registered(self) -> bool:
        return self.succeeds("launchctl", "print", self._service)
