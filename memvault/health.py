"""How each background step last went, for `status` and the next session's hook to show."""

import json
import os
import time

from memvault.system.paths import private_folder

STEPS = ("capture", "sync", "index", "vectors", "summaries", "context")


def read(home: str, step: str) -> dict[str, str]:
    """The keys `vault`, `last_success`, `error` and `error_at`, where known."""
    try:
        with open(os.path.join(home, "health", f"{step}.json"), encoding="utf-8") as file:
            stored = json.load(file)
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}


def record(home: str, vault: str, step: str, error: str = "") -> None:
    previous = read(home, step)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = {"vault": vault, "last_success": now}
    if error:
        last_success = previous.get("last_success", "") if previous.get("vault") == vault else ""
        entry.update(last_success=last_success, error=error, error_at=now)
    try:
        path = os.path.join(private_folder(home, "health"), f"{step}.json")
        with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
            json.dump(entry, file)
        os.replace(file.name, path)
    except OSError:
        pass  # a full disk must not hide the error that is being recorded


def failures(home: str) -> list[str]:
    """For the agent to pass on."""
    subjects = {"capture": "capture failed", "sync": "sync failed", "held-back": "sync holds back a file"}
    errors = {subject: read(home, step).get("error") for step, subject in subjects.items()}
    return [
        f"Tell the user that memvault's {what} (see `memvault status`): {why}" for what, why in errors.items() if why
    ]


def seconds_since(home: str, step: str) -> float:
    try:
        return abs(time.time() - os.path.getmtime(os.path.join(home, "health", f"{step}.json")))
    except OSError:
        return float("inf")
