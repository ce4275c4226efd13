"""Codex: hooks in `hooks.json`, which run only once the user trusts them, and the MCP server in `config.toml`."""

import hashlib
import json
import re
from pathlib import Path

from memvault.hosts import places, toml
from memvault.hosts.claude_code import EVENTS
from memvault.hosts.edit import Edit, Launcher
from memvault.hosts.hooks import Hook, Hooks
from memvault.hosts.host import Host, Obstacle, too_loose
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TOML, SettingsFile
from memvault.system.paths import MOVING_VARIABLES
from memvault.system.variables import NETWORK_VARIABLES

# Codex strips a server's environment. The sweep that the server starts needs these to find transcripts and to push.
_PASSED_ON = ["MEMVAULT_VAULT", "MEMVAULT_PROJECT", "MEMVAULT_TAGS", *NETWORK_VARIABLES, *MOVING_VARIABLES]
_GRACE = "mcp_optional_startup_grace_ms"
_LONGEST_END = 3  # seconds
_HOOKS = Hooks("codex", EVENTS, dict.fromkeys(EVENTS.values(), 10) | {"session-end": _LONGEST_END}, "Bash")
_TRUST = Obstacle(
    "Codex skips hooks until you trust them",
    'Start `codex` and accept memvault\'s hooks under "Hooks need review".',
    is_fatal=False,
)


class _Server(Server):
    """The server's entry. `add` also gives the network variables to an older `env_vars` that lacks them."""

    def add(self, text: str, launcher: Launcher) -> str:
        text = super().add(text, launcher)
        entry = self.entry(text)
        names = entry["env_vars"]
        if isinstance(names, list) and "MEMVAULT_TAGS" in names and "GIT_SSH_COMMAND" not in names:
            entry["env_vars"] = [*names, *(name for name in NETWORK_VARIABLES if name not in names)]
        return toml.put(text, (self.key, "memvault"), entry)


_SERVER = _Server("mcp_servers", defaults={"env_vars": _PASSED_ON, "startup_timeout_sec": 30}, is_toml=True)


class _StartupWait(Edit):
    """Makes Codex wait longer for the MCP server.

    By default it waits one second, then starts the turn without the tools, and Python takes longer than that.
    Marking the server `required` would work too, but then a broken memvault would keep Codex from starting.
    """

    name = "wait for the server"

    def add(self, text: str, launcher: Launcher) -> str:
        if _GRACE in toml.load(text):
            return text
        schema = re.match(r"#:schema.*\n", text)  # editors look for it on the first line
        start = schema.end() if schema else 0
        return f"{text[:start]}{_GRACE} = 5000 # added by memvault\n{text[start:]}"

    def remove(self, text: str) -> str:
        return re.sub(rf"^{_GRACE} *=.*# added by memvault\r?\n", "", text, count=1, flags=re.MULTILINE)


def _folder() -> Path:
    return places.folder("~/.codex", "CODEX_HOME")


def _files() -> list[SettingsFile]:
    return [
        SettingsFile(_folder() / "hooks.json", JSON, [_HOOKS]),
        SettingsFile(_folder() / "config.toml", TOML, [_StartupWait(), _SERVER]),
    ]


def trust_needed() -> dict[str, str]:
    """Return, for each of our hooks, its key under `hooks.state` and the hash that Codex stores there on trust."""
    file = _files()[0]
    ours = _HOOKS.ours(file.text()) if file.is_wired() else []
    needed = {}
    for hook in ours:
        group, position = hook.location[2], hook.location[-1]
        needed[f"{file.path}:{_snake_case(hook.event)}:{group}:{position}"] = _hash(hook)
    return needed


def _obstacles() -> list[Obstacle]:
    """Return what keeps our hooks from running. Trust is only read here: giving it is the user's decision."""
    hooks, config = _files()
    needed = trust_needed()
    if unreadable := too_loose(hooks.path, "Codex"):
        return unreadable
    if config.value("features", "hooks") is False:
        return [Obstacle("`features.hooks` is off", f"Remove it from {config.path}.")]
    states = {key: _state(key, config) for key in needed}
    if any(state.get("enabled") is False for state in states.values()):
        return [Obstacle("a hook of memvault's is turned off", "Turn it on with /hooks in Codex.")]
    are_trusted = all(states[key].get("trusted_hash") == needed[key] for key in needed)
    return [] if needed and are_trusted else [_TRUST]


def _state(key: str, config: SettingsFile) -> dict[str, object]:
    """Return what Codex has stored about a hook. Its key may have the folder's symbolic links resolved."""
    keys = key, key.replace(str(_folder()), str(_folder().resolve()), 1)
    states = (config.value("hooks", "state", each) for each in keys)
    return next((state for state in states if isinstance(state, dict)), {})


def _hash(hook: Hook) -> str:
    """Return the hash that Codex computes for a hook."""
    identity = {"event_name": _snake_case(hook.event), "hooks": [{"async": False} | hook.entry]}
    if isinstance(hook.matcher, str):
        identity["matcher"] = hook.matcher
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _snake_case(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()


HOST = Host(signs=lambda: [_folder()], files=_files, programs=["codex"], obstacles=_obstacles)
