"""Lists the places where programs keep their data on Linux, macOS and Windows."""

import os
from pathlib import Path

from memvault.system import profiles
from memvault.system.paths import absolute, state_home
from memvault.system.state import load_state

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")


def named_by(variable: str, *names: str) -> list[Path]:
    """Return the path `names` under the folder in an environment variable, and under each that it has named before."""
    value = os.environ.get(variable)
    return ([Path(absolute(value), *names)] if value else []) + remembered(variable, *names)


def remembered(variable: str, *names: str) -> list[Path]:
    """Return the path `names` under each folder that memvault has seen an environment variable name."""
    return [Path(absolute(value), *names) for value in profiles.known(state_home()).get(variable, ())]


def in_homes(*names: str) -> list[Path]:
    """Return the path `names` under each home folder. WSL has the Windows home too, if `WSLENV` shares it."""
    return [Path(absolute("~"), *names), *named_by("USERPROFILE", *names)]


def in_application_data(*names: str) -> list[Path]:
    """Return the path `names` under each folder where Linux, macOS or Windows keeps applications' settings."""
    return [
        *(named_by("XDG_CONFIG_HOME", *names) + in_homes(".config", *names)),
        *in_homes("Library", "Application Support", *names),
        *(named_by("APPDATA", *names) or in_homes("AppData", "Roaming", *names)),
    ]


def in_editors(*names: str) -> list[Path]:
    """Return the path `names` under the user's folder of VS Code and of its forks, and of its remote server."""
    local = [path for editor in _EDITORS for path in in_application_data(editor, "User", *names)]
    return local + in_homes(".vscode-server", "data", "User", *names)


def project_folders() -> list[Path]:
    """Return the checkouts in which memvault has seen a session of any host."""
    lists = sorted(Path(state_home()).glob("vaults/*/folders.json"))
    return [Path(folder) for file in lists for folder in load_state(file, dict, dict[str, object]())]
