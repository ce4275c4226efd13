"""The sessions that are open on this machine, as their hooks saw them. `running_session` reads these records.

A record says which process runs a session, and which other agents' variables that process had inherited.
Hooks import this, so it needs only `json` and `os`.
"""

import os
import time

from memvault.system.ancestors import programs_above
from memvault.system.paths import private_folder
from memvault.system.state import load_state, name_for, save_state

# The variable that names the session in a host's shell. opencode's comes from our plugin.
SESSION_VARIABLES = {
    "claude-code": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "opencode": "MEMVAULT_OPENCODE_SESSION",
    "cursor": "CURSOR_CONVERSATION_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
}
# The variable that shows only that a host is somewhere above this process.
HOST_VARIABLES = {"gemini": "GEMINI_CLI", "opencode": "OPENCODE", "cursor": "CURSOR_AGENT", "copilot": "COPILOT_CLI"}
VARIABLES = (*SESSION_VARIABLES.values(), *HOST_VARIABLES.values())

_FOLDER = "running"
_KEPT_SECONDS = 14 * 24 * 3600  # a host that is killed runs no end hook
# With these, Gemini CLI runs several sessions at once for an editor, so its process identifies none of them.
_SHARED_PROCESS_FLAGS = {"--acp", "--experimental-acp"}


def agents_in_environment() -> dict[str, str]:
    """Return each host whose variables this process has, with the session that they name, or "" if none."""
    agents = {host: "" for host, variable in HOST_VARIABLES.items() if os.environ.get(variable)}
    for host, variable in SESSION_VARIABLES.items():
        if session_id := os.environ.get(variable):
            agents[host] = session_id
    return agents


def add(home: str, host: str, session_id: str, folder: str, with_process: bool) -> None:
    """Record the session whose hook this process is."""
    record: dict[str, object] = {"session": session_id, "host": host, "inherited": agents_in_environment()}
    record["folder"] = folder and os.path.realpath(folder)
    process = next(programs_above(), None) if with_process else None
    if process and _SHARED_PROCESS_FLAGS.isdisjoint(process.words):
        record["process"] = process.identity
    private_folder(home, _FOLDER)
    save_state(_path(home, session_id), record)
    for modified, old in _files(home):
        if time.time() - modified > _KEPT_SECONDS:
            os.unlink(old)


def remove(home: str, session_id: str) -> None:
    if has(home, session_id):
        os.unlink(_path(home, session_id))


def has(home: str, session_id: str) -> bool:
    return os.path.exists(_path(home, session_id))


def inherited_by(home: str, session_id: str) -> dict[str, str] | None:
    """Return `agents_in_environment` as the session's hook saw it, or None if the session has no record."""
    return load_state(_path(home, session_id), lambda record: dict(record["inherited"]), None)


def by_process(home: str, host: str) -> dict[str, str]:
    """Return the latest session of each of a host's processes, by the process's identity."""
    records = (record for record in _records(home) if record.get("host") == host and "process" in record)
    return {str(record["process"]): str(record.get("session", "")) for record in records}


def of_nearest_process(home: str) -> tuple[str, str]:
    """Return the host and the latest session of the nearest process above this one that has a session, or two "".

    Another agent may be in between, unless this process has just the agents' variables that the session's hook had.
    """
    latest = {record.get("process"): record for record in _records(home)}
    record = next((latest[each.identity] for each in programs_above() if each.identity in latest), {}) if latest else {}
    is_direct = record.get("inherited") == agents_in_environment()
    return (str(record.get("host")), str(record.get("session"))) if is_direct else ("", "")


def in_folder(home: str, folder: str) -> list[tuple[str, str]]:
    """Return the host and id of each session that is open in a folder."""
    wanted = os.path.realpath(folder)
    return [(str(each["host"]), str(each["session"])) for each in _records(home) if each.get("folder") == wanted]


def _records(home: str) -> list[dict[str, object]]:
    """Return every record, oldest first."""
    return [load_state(path, dict, {}) for _, path in sorted(_files(home))]


def _files(home: str) -> list[tuple[float, str]]:
    """Return the time and path of each record."""
    folder = os.path.join(home, _FOLDER)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = []
    for name in names:
        path = os.path.join(folder, name)
        try:
            found.append((os.path.getmtime(path), path))
        except FileNotFoundError:  # its session has just ended
            continue
    return found


def _path(home: str, session_id: str) -> str:
    return os.path.join(home, _FOLDER, f"{name_for(session_id)}.json")
