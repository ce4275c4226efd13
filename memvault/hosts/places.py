"""Where hosts keep their settings."""

import os
import sys
from pathlib import Path

from memvault.system.paths import absolute


def folder(default: str, variable: str = "") -> Path:
    return Path(absolute(os.environ.get(variable) or default))


def application(*names: str) -> Path:
    """A desktop application's folder."""
    if sys.platform == "darwin":
        return folder("~/Library/Application Support").joinpath(*names)
    if sys.platform == "win32":
        return folder("~/AppData/Roaming", "APPDATA").joinpath(*names)
    return folder("~/.config", "XDG_CONFIG_HOME").joinpath(*names)
