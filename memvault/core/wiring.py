"""Connects hosts to this installation, and disconnects them."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memvault.errors import MemvaultError, explain
from memvault.files import write_atomic
from memvault.hosts import HOSTS, Launcher
from memvault.locations import DEFAULT_HOME, absolute, bundled, private_folder

# What memvault keeps in its home. `MEMVAULT_HOME` may name a folder that holds other things too.
_STATE = (
    "vaults",
    "health",
    "requests",
    "uncaptured",
    "config.yaml",
    "machine-id",
    "model-calls*",
    "python",
    "path",
    "worker.lock",
    "worker.log*",
)


@dataclass
class Wired:
    host: str
    changed: list[str] = field(default_factory=list)
    error: str | None = None


def record_launcher(home: Path) -> None:
    """Lets hooks find Python and git when the host gives them no PATH."""
    private_folder(str(home))
    write_atomic(home / "python", os.fsencode(sys.executable) + b"\n")
    write_atomic(home / "path", os.fsencode(os.path.dirname(shutil.which("git") or "")) + b"\n")


def wire(home: Path, hosts: Sequence[str] = (), only_wired: bool = False) -> list[Wired]:
    """Goes on past a host that fails."""
    record_launcher(home)
    own_home = "" if str(home) == absolute(DEFAULT_HOME) else str(home)
    launcher = Launcher(sys.executable, bundled("hooks"), own_home)
    names = [name for name in hosts or HOSTS if not only_wired or HOSTS[name].is_wired()]
    return [_apply(name, launcher) for name in names]


def unwire(hosts: Sequence[str] = ()) -> list[Wired]:
    return [_apply(name, None) for name in hosts or HOSTS]


def remove_state(home: Path) -> None:
    for path in (path for pattern in _STATE for path in home.glob(pattern)):
        # A vault that someone put under `vaults` is still a vault.
        for each in list(path.iterdir()) if path.name == "vaults" else [path]:
            if not (each / ".git").exists():
                shutil.rmtree(each) if each.is_dir() and not each.is_symlink() else each.unlink()
    for folder in (home / "vaults", home):
        if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()


def _apply(name: str, launcher: Launcher | None) -> Wired:
    try:
        changed = HOSTS[name].wire(launcher) if launcher else HOSTS[name].unwire()
    except (MemvaultError, OSError) as error:
        return Wired(name, error=explain(error))
    return Wired(name, [str(path) for path in changed])
