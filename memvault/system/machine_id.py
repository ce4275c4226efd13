"""The id under which this installation writes sessions. A copy of the home folder on another machine gets its own."""

import contextlib
import json
import os
from pathlib import Path

from memvault.files import write_atomic, write_temporary
from memvault.system.machine import host_name
from memvault.system.paths import private_folder
from memvault.system.state import load_state
from memvault.text import digest


def machine_id(home: Path) -> str:
    """Return this installation's id, creating it on first use.

    The id changes only if its file is a copy and is also in another place. Neither sign is enough alone: host names
    change with the network or the container, and a backup that is restored is a copy too.
    """
    file = Path(private_folder(str(home))) / "machine-id"
    stored, stat = _read_or_create(file), file.stat()
    record = file.with_suffix(".json")
    now = {"stored": stored, "inode": str(stat.st_ino), "changed": str(stat.st_ctime_ns), "place": _place(home)}
    last: dict[str, str] = load_state(record, dict, {})
    now["id"] = last.get("id", stored) if last.get("stored") == stored else stored
    # Some file systems number their files anew at each mount, and `chown` sets the time. Only a copy does both.
    if last.get("stored") == stored and all(last.get(key) != now[key] for key in ("inode", "changed", "place")):
        now["id"] = digest(*now.values(), length=32)  # not random, so that processes that start together agree
    if now != last:
        with contextlib.suppress(OSError):
            write_atomic(record, json.dumps(now).encode())
    return now["id"]


def _place(home: Path) -> str:
    """Return a digest of the folder's path, the host's name and the system's own id, where it has one."""
    system = b""
    with contextlib.suppress(OSError):
        system = Path("/etc/machine-id").read_bytes()
    return digest(home.resolve(), host_name(), system)


def _read_or_create(file: Path) -> str:
    if not file.exists():
        candidate = write_temporary(file.parent, os.urandom(16).hex().encode(), like=file)
        try:
            os.link(candidate, file)  # the first of several processes wins
        except FileExistsError:
            pass
        finally:
            candidate.unlink()
    return file.read_text().strip()
