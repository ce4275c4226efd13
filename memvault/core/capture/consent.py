"""Which hosts a sweep reads. One that an update has made readable waits until the user agrees."""

import json
from collections.abc import Iterable
from pathlib import Path

from memvault import config
from memvault.errors import UsageError
from memvault.files import write_atomic
from memvault.system.paths import private_folder
from memvault.system.state import load_state
from memvault.transcripts import READERS

FILE = "agreed-hosts.json"
# What every installation read before agreement was recorded. Never add to this.
_ALWAYS_READ = ("claude-code", "codex", "gemini", "opencode", "cursor", "copilot")


def is_first_use(home: Path) -> bool:
    """Return True if no version has set up a vault or captured anything with this state folder."""
    return not any((home / name).exists() for name in (FILE, "python", "health/capture.json"))


def begin(home: Path) -> None:
    """On a new installation, agree to every host that this version can read."""
    if is_first_use(home):
        agree(home, undecided(home))


def agree(home: Path, hosts: Iterable[str]) -> list[str]:
    """Have sweeps read these hosts, even any that the user declined at first. Return those that are new."""
    new = [host for host in hosts if host in READERS and host not in _agreed(home)]
    if new:
        write_atomic(Path(private_folder(str(home)), FILE), json.dumps(sorted({*_agreed(home), *new})).encode())
    if set(new) & set(_skipped(home)):
        config.save(home, "skip_hosts", [host for host in _skipped(home) if host not in new])
    return new


def decline(home: Path, hosts: Iterable[str]) -> None:
    config.save(home, "skip_hosts", [*_skipped(home), *hosts])


def swept(home: Path) -> list[str]:
    """Return the hosts whose transcripts are captured without being named."""
    wanted = _agreed(home) - set(_skipped(home))
    return [host for host in READERS if host in wanted]


def undecided(home: Path) -> list[str]:
    """Return the hosts that the user has neither agreed to nor skipped."""
    decided = _agreed(home) | set(_skipped(home))
    return [host for host in READERS if host not in decided]


def require_hosts(names: Iterable[str]) -> None:
    """Raise if a name in `skip_hosts` is no host's, since a misspelt one would let that host's sessions in."""
    for name in names:
        if name not in READERS:
            raise UsageError(f"`skip_hosts` has {name!r}, which is no host", f"Use any of: {', '.join(READERS)}.")


def _agreed(home: Path) -> set[str]:
    return {*_ALWAYS_READ, *load_state(home / FILE, set, set[str]())}


def _skipped(home: Path) -> list[str]:
    names = config.load(home).skip_hosts
    require_hosts(names)
    return names
