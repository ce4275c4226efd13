"""Where hosts keep their settings."""

import os
from pathlib import Path

from memvault.system.paths import absolute, application_data


def folder(default: str, variable: str = "") -> Path:
    return Path(absolute(os.environ.get(variable) or default))


def application(*names: str) -> Path:
    """A desktop application's folder."""
    return Path(application_data(), *names)
