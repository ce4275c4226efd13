"""Points a hook at its session's vault. Only a machine with routes imports this.

The choice is made as a session starts and again when the routes change, so later hooks only read a record.
"""

import os

from memvault.core.capture import session_vaults
from memvault.system import named_vaults


def enter(home: str, host: str, event: str, payload: dict[str, object]) -> str:
    """Set MEMVAULT_VAULT to the session's vault. If it has none on this machine, return why."""
    session_id, cwd = (value if isinstance(value := payload.get(key), str) else "" for key in ("session_id", "cwd"))
    record, stamp = session_vaults.recall(home, session_id), _stamp(home)
    if record.get("stamp") != stamp or event == "session-start":
        started_in = os.environ.get("CLAUDE_PROJECT_DIR") if host == "claude-code" else ""
        folder = record.get("folder") or started_in or cwd or os.getcwd()
        record = _chosen(home, folder, record) | {"stamp": stamp}
        try:
            if session_id:
                session_vaults.remember(home, session_id, record)
        except OSError:
            pass  # the next hook chooses again
    if record["root"]:
        os.environ["MEMVAULT_VAULT"] = record["root"]
    else:
        os.environ.pop("MEMVAULT_VAULT", None)
    return record["problem"]


def _chosen(home: str, folder: str, earlier: dict[str, str]) -> dict[str, str]:
    """Return a session's record. Its `root` is empty for the vault of the settings."""
    from pathlib import Path

    from memvault import config
    from memvault.core.vaults import Vaults, absent, locate, only_vault
    from memvault.errors import MemvaultError

    project, given = os.environ.get("MEMVAULT_PROJECT", ""), os.environ.get("MEMVAULT_VAULT", "")
    record = {"folder": folder, "project": project, "vault": earlier.get("vault", ""), "root": "", "problem": ""}
    try:
        configured = config.load(Path(home)).vault
        vaults = Vaults(Path(home), locate(Path(home), configured, configured)[1])
        if given in vaults.names:
            name = given
        else:
            root, default = locate(Path(home), configured, given)
            name, vaults = named_vaults.name_of(home, str(root)), Vaults(Path(home), default)
            record["root"] = str(default) if given else ""
        if found := vaults.routes_at(folder, project):
            name = only_vault(found, folder)
        elif name == named_vaults.DEFAULT:
            name = record["vault"] or name
        record["vault"] = name
        if name != named_vaults.DEFAULT:
            if not vaults.folder_of(name).is_dir():
                raise absent(name)
            record["root"] = str(vaults.folder_of(name))
    except MemvaultError as error:
        record["problem"] = f"{error.cause}. {error.remedy}"
    return record


def _stamp(home: str) -> str:
    """Return a text that changes when the routes, the vaults or the settings do."""
    files = (os.path.join(home, name) for name in (named_vaults.ROUTES_FILE, named_vaults.FOLDERS_FILE, "config.yaml"))
    return " ".join(str(os.stat(file).st_mtime_ns) if os.path.exists(file) else "" for file in files)
