"""The vaults that this machine has besides the default one. Hooks import this, so it needs only `json` and `os`."""

import os

from memvault.system.state import load_state

DEFAULT = "default"  # the name of the vault that takes whatever no route claims
FOLDERS_FILE = "vaults.json"
ROUTES_FILE = "routes.json"  # this machine's copy of the routes; it exists only once there has been a second vault


def folders(home: str) -> dict[str, str]:
    """Return the folder of each named vault, by name."""
    return load_state(os.path.join(home, FOLDERS_FILE), dict, {})


def name_of(home: str, root: str) -> str:
    """Return the name of the vault in a folder. Any vault that has no name acts as the default one."""
    return next((name for name, folder in folders(home).items() if folder == root), DEFAULT)


def has_routes(home: str) -> bool:
    return os.path.exists(os.path.join(home, ROUTES_FILE))
