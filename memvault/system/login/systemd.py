"""A systemd user unit."""

import os
import re
from pathlib import Path

from memvault.system.login.service import Job, Manager
from memvault.system.paths import absolute

_UNIT = "memvault-watch.service"
_SYSTEMCTL = ("systemctl", "--user")
# The command runs through `env`, because systemd allows fewer characters in a program's name than in its arguments.
_TEMPLATE = """\
[Unit]
Description=memvault: capture coding agents' sessions

[Service]
ExecStart=/usr/bin/env {command}
{environment}
Restart=on-failure
RestartSec=60
KillMode=mixed
Nice=10

[Install]
WantedBy=default.target
"""


class Systemd(Manager):
    name = "systemd"

    @property
    def file(self) -> Path:
        return Path(absolute(os.environ.get("XDG_CONFIG_HOME") or "~/.config"), "systemd", "user", _UNIT)

    def definition(self, job: Job) -> bytes:
        command = " ".join(_quoted(word).replace("$", "$$") for word in job.command)
        environment = "\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.environment.items())
        return os.fsencode(_TEMPLATE.format(command=command, environment=environment))

    def program(self) -> str:
        found = re.search(r'^ExecStart=\S+ "((?:[^"\\]|\\.)*)"', os.fsdecode(self.file.read_bytes()), re.MULTILINE)
        return _unescaped(found[1]) if found else ""

    def register(self) -> None:
        self.run(*_SYSTEMCTL, "daemon-reload")
        self.run(*_SYSTEMCTL, "enable", _UNIT)
        self.run(*_SYSTEMCTL, "restart", _UNIT)

    def unregister(self) -> None:
        self.succeeds(*_SYSTEMCTL, "disable", "--now", _UNIT)
        (self.file.parent / "default.target.wants" / _UNIT).unlink(missing_ok=True)
        self.file.unlink(missing_ok=True)
        self.succeeds(*_SYSTEMCTL, "daemon-reload")

    def is_registered(self) -> bool:
        is_linked = (self.file.parent / "default.target.wants" / _UNIT).exists()
        return is_linked or self.succeeds(*_SYSTEMCTL, "is-enabled", _UNIT)


def _quoted(word: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%").replace("\n", "\\n") + '"'


def _unescaped(word: str) -> str:
    """Undo backslash escapes and the doubling of `%` and `$`."""
    return re.sub(r"\\(.)|([%$])\2", lambda pair: pair[1] or pair[2], word)
