"""Records how each background step last went, for `status` and the next session's hook to show."""

import os
import time

from memvault.system import named_vaults
from memvault.system.paths import private_folder
from memvault.system.state import load_state, save_state

STEPS = ("capture", "sync", "index", "vectors", "summaries", "context", "retention")
_TOLD = {
    "capture": "capture failed",
    "sync": "sync failed",
    "held-back": "sync holds back a file",
    "transcripts": "capture can't read all of the transcripts",
    "new-hosts": "capture waits for a decision",
    "index": "indexing failed",
    "vectors": "indexing by meaning failed",
    "summaries": "summaries failed",
    "retention": "retention waits for a decision",
}


def read(home: str, step: str, vault: str = "") -> dict[str, str]:
    """Return what is known of a step's last run: `vault`, `last_success`, `error` and `error_at`."""
    return load_state(_file(home, step, vault), dict, {})


def record(home: str, vault: str, step: str, error: str = "", is_minor: bool = False) -> None:
    """Record that a step has just succeeded, or failed with `error`. A minor failure isn't told to sessions."""
    previous = read(home, step, vault)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = {"vault": vault, "last_success": now}
    if error:
        last_success = previous.get("last_success", "") if previous.get("vault") == vault else ""
        entry.update(last_success=last_success, error=error, error_at=now, **({"minor": "yes"} if is_minor else {}))
    try:
        private_folder(home, "health")
        save_state(_file(home, step, vault), entry)
    except OSError:
        pass  # a full disk must not hide the error that is being recorded


def troubles(home: str, vault: str = "") -> list[tuple[str, str, dict[str, str]]]:
    """Return each current failure that the user should hear of: its step, what went wrong, and the step's record."""
    found: dict[str, tuple[str, str, dict[str, str]]] = {}
    for step, problem in _TOLD.items():
        entry = read(home, step, vault)
        if entry.get("error") and not entry.get("minor"):
            found.setdefault(entry["error"], (step, problem, entry))  # one cause often fails several steps
    return list(found.values())


def failures(home: str, vault: str = "") -> list[str]:
    """Return a message for each current failure, worded for the agent to pass on to the user."""
    return [
        f"Tell the user that memvault's {problem} (see `memvault status`): {entry['error']}"
        for _, problem, entry in troubles(home, vault)
    ]


def seconds_since(home: str, step: str, vault: str = "") -> float:
    """Return the seconds since a step last ran, or infinity if it never has."""
    try:
        return abs(time.time() - os.path.getmtime(_file(home, step, vault)))
    except OSError:
        return float("inf")


def _file(home: str, step: str, vault: str) -> str:
    """Return a step's file. A named vault has its own, so that one vault's success hides no other's failure."""
    name = named_vaults.name_of(home, vault) if vault and step != "new-hosts" else named_vaults.DEFAULT
    return os.path.join(home, "health", f"{step}.json" if name == named_vaults.DEFAULT else f"{name}.{step}.json")
