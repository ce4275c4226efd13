"""Lists the places where programs keep their data on Linux, macOS and Windows."""

import os
from pathlib import Path

from memvault.system.paths import absolute


def named_by(variable: str, *names: str) -> list[Path]:
    value = os.environ.get(variable)
    return [Path(absolute(value), *names)] if value else []


def in_homes(*names: str) -> list[Path]:
    """Under WSL, the Windows home counts too if `WSLENV` shares it."""
    return [Path(absolute("~"), *names), *named_by("USERPROFILE", *names)]


def in_application_data(*names: str) -> list[Path]:
    return [
        *(named_by("XDG_CONFIG_HOME", *names) + in_homes(".config", *names)),
        *in_homes("Library", "Application Support", *names),
        *(named_by("APPDATA", *names) or in_homes("AppData", "Roaming", *names)),
    ]
