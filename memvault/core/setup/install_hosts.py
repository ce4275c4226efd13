"""Connects hosts to this installation, and disconnects them."""

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memvault.errors import MemvaultError, explain
from memvault.files import read_if_present, write_atomic
from memvault.hosts import HOSTS, Launcher
from memvault.hosts.texts import GUIDANCE, OwnFile
from memvault.system import profiles
from memvault.system.paths import DEFAULT_HOME, absolute, bundled, private_folder

UNFINISHED = "installing"  # the file that marks an installation until it is complete
# What memvault keeps in its home. `MEMVAULT_HOME` may name a folder that holds other things too.
_STATE = (
    "vaults",
    "agreed-hosts.json",
    "health",
    "pulls",
    UNFINISHED,
    "requests",
    "routes.json",
    "running",
    "session-vaults",
    "vaults.json",
    "uncaptured",
    "config.yaml",
    "machine-id*",
    "made-folders",
    "model-calls*",
    "opened",
    "profiles.json",
    "python",
    "path",
    "wired-hosts",
    "worker.lock",
    "worker.log*",
)


@dataclass
class Wired:
    """The outcome of connecting or disconnecting one host."""

    host: str
    changed: list[str] = field(default_factory=list)
    error: str | None = None
    todo: list[str] = field(default_factory=list)  # for the user


def record_launcher(home: Path) -> None:
    """Record where Python and git are, for hooks that a host starts without a PATH."""
    private_folder(str(home))
    write_atomic(home / "python", os.fsencode(sys.executable) + b"\n")
    write_atomic(home / "path", os.fsencode(os.path.dirname(shutil.which("git") or "")) + b"\n")


def launcher_for(home: Path) -> Launcher:
    return Launcher(sys.executable, bundled("hooks"), "" if str(home) == absolute(DEFAULT_HOME) else str(home))


def present() -> list[str]:
    """Return the names of the hosts that are installed."""
    return [name for name, host in HOSTS.items() if host.is_present()]


def expected(home: Path) -> set[str]:
    """Return the hosts that were wired and not unwired since, whatever their settings say now."""
    return _read_names(home / "wired-hosts")


def wire(home: Path, hosts: Sequence[str] = (), only_wired: bool = False, dry_run: bool = False) -> list[Wired]:
    """Connect hosts, going on past one that fails. The default is those installed, or else Claude Code."""
    if only_wired:
        names = [name for name in hosts or HOSTS if HOSTS[name].is_wired()]
    else:
        names = list(hosts) or present() or ["claude-code"]
    homes = {name: _home_of(name, home) if only_wired else home for name in names}
    if not dry_run:
        record_launcher(home)
    wired = [_apply(home, name, launcher_for(own), dry_run) for name, own in homes.items()]
    for index, each in enumerate(wired if dry_run else []):  # a file that two hosts share would change only once
        each.changed = [path for path in each.changed if not any(path in other.changed for other in wired[:index])]
    if not dry_run:
        ours = {name for name, own in homes.items() if own == home and HOSTS[name].is_wired()}
        _write_names(home / "wired-hosts", expected(home) | ours)
        profiles.remember(str(home))
    return wired


def wired_elsewhere(home: Path, hosts: Sequence[str] = ()) -> dict[str, list[str]]:
    """Return the hosts that `wire` would take from other installations, by the state folder of each."""
    found: dict[str, list[str]] = {}
    for name in hosts or present():
        for folder in dict.fromkeys(HOSTS[name].homes()):
            if os.path.isdir(folder) and os.path.realpath(folder) != os.path.realpath(home):
                found.setdefault(folder, []).append(name)
    return found


def _home_of(name: str, otherwise: Path) -> Path:
    """Return the state folder that a host is wired to, unless it is gone. The shell that updates may not name it."""
    return next((Path(folder) for folder in HOSTS[name].homes() if os.path.isdir(folder)), otherwise)


def unwire(home: Path, hosts: Sequence[str] = ()) -> list[Wired]:
    """Disconnect the hosts, or all of them, and remove the empty folders that wiring created."""
    unwired = [_apply(home, name, None, dry_run=False) for name in dict.fromkeys(hosts or HOSTS)]
    if before := expected(home):
        _write_names(home / "wired-hosts", before - {host.host for host in unwired if not host.error})
    if made := _read_names(home / "made-folders"):
        for folder in sorted(made, reverse=True):
            with contextlib.suppress(OSError):  # it is in use by now
                os.rmdir(folder)
        _write_names(home / "made-folders", {folder for folder in made if os.path.isdir(folder)})
    return unwired


def remove_state(home: Path) -> None:
    """Delete memvault's own files from its state folder, and the folder too if that leaves it empty."""
    for path in (path for pattern in _STATE for path in home.glob(pattern)):
        # A vault that someone put under `vaults` is still a vault.
        for each in list(path.iterdir()) if path.name == "vaults" else [path]:
            if (each / ".git").exists():
                continue
            if each.is_dir() and not each.is_symlink():
                shutil.rmtree(each)
            else:
                each.unlink()
    for folder in (home / "vaults", home):
        if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()


def _apply(home: Path, name: str, launcher: Launcher | None, dry_run: bool) -> Wired:
    """Edit one host's settings to use `launcher`, or remove memvault from them if it is None."""
    wired = Wired(name)
    try:
        for path, changes in HOSTS[name].plan(launcher).items():
            if not dry_run:
                # Note new folders for `unwire`: one left behind would look like an installed host.
                if missing := {str(folder) for folder in path.parents if not folder.exists()}:
                    _write_names(home / "made-folders", _read_names(home / "made-folders") | missing)
                for change in changes:
                    change.apply()
            wired.changed.append(str(path))
        wired.todo = _todo(name, launcher, bool(wired.changed)) if launcher else []
    except (MemvaultError, OSError) as error:
        wired.error = explain(error)
    return wired


def _todo(name: str, launcher: Launcher, is_changed: bool) -> list[str]:
    """Return the steps that the user has to take by hand."""
    host = HOSTS[name]
    todo = [f"{obstacle.cause}. {obstacle.remedy}" for obstacle in host.obstacles()]
    for file in host.files():
        for edit in file.edits:
            if isinstance(edit, OwnFile) and edit.is_the_users(file.text()):
                todo.append(f"{file.path} is your own, and was kept. For memvault's, rename it and install again.")
    if host.by_hand and (is_changed or not host.files()):
        entry = {"command": launcher.python, "args": launcher.server[1:], "env": launcher.environment}
        todo.append(host.by_hand.format(guidance=GUIDANCE, server=json.dumps({"mcpServers": {"memvault": entry}})))
    return todo


def _read_names(file: Path) -> set[str]:
    return set(filter(None, os.fsdecode(read_if_present(file) or b"").split("\0")))


def _write_names(file: Path, names: set[str]) -> None:
    write_atomic(file, os.fsencode("\0".join(sorted(names))))
