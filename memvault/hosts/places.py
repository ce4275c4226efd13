"""Where hosts keep their settings."""

import os
from pathlib import Path

from memvault.system.paths import absolute, application_data


def folder(default: str, variable: str = "") -> Path:
    """Return the path that an environment variable names, or `default` if it isn't set."""
    return Path(absolute(os.environ.get(variable) or default))


def application(*names: str) -> Path:
    """Return a path in the folder where desktop applications keep their settings."""
    return Path(application_data(), *names)
