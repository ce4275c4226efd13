"""Codex: hooks in `hooks.json`, which run only once the user trusts them, and the MCP server in `config.toml`."""

import hashlib
import json
import re
from pathlib import Path

from memvault.hosts import places
from memvault.hosts.claude_code import EVENTS
from memvault.hosts.hooks import Hook, Hooks
from memvault.hosts.host import Host, Obstacle
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TOML, SettingsFile

# Codex strips a server's environment. The sweep that the server starts needs these to find transcripts and to push.
_PASSED_ON = [
    "MEMVAULT_VAULT",
    "MEMVAULT_PROJECT",
    "MEMVAULT_TAGS",
    "SSH_AUTH_SOCK",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "COPILOT_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HF_HUB_OFFLINE",
]
_LONGEST_END = 3  # seconds
_HOOKS = Hooks("codex", EVENTS, {"session-start": 10, "prompt": 10, "session-end": _LONGEST_END})
_SERVER = Server("mcp_servers", defaults={"env_vars": _PASSED_ON, "startup_timeout_sec": 30}, is_toml=True)
_TRUST = Obstacle(
    "Codex skips hooks until you trust them",
    'Start `codex` and accept memvault\'s hooks under "Hooks need review".',
    is_fatal=False,
)


def _folder() -> Path:
    return places.folder("~/.codex", "CODEX_HOME")


def _files() -> list[SettingsFile]:
    return [
        SettingsFile(_folder() / "hooks.json", JSON, [_HOOKS]),
        SettingsFile(_folder() / "config.toml", TOML, [_SERVER]),
    ]


def _obstacles() -> list[Obstacle]:
    """Trust is only read here. Giving it is the user's decision."""
    hooks, config = _files()
    if config.value("features", "hooks") is False:
        return [Obstacle("`features.hooks` is off", f"Remove it from {config.path}.")]
    ours = _HOOKS.ours(hooks.text()) if hooks.is_wired() else []
    states = [_state(hook, hooks.path, config) for hook in ours]
    if any(state.get("enabled") is False for state in states):
        return [Obstacle("a hook of memvault's is turned off", "Turn it on with /hooks in Codex.")]
    is_trusted = all(state.get("trusted_hash") == _hash(hook) for hook, state in zip(ours, states, strict=True))
    return [] if ours and is_trusted else [_TRUST]


def _state(hook: Hook, path: Path, config: SettingsFile) -> dict[str, object]:
    place = f"{_snake_case(hook.event)}:{hook.location[2]}:{hook.location[-1]}"
    states = (config.value("hooks", "state", f"{file}:{place}") for file in (path, path.parent.resolve() / path.name))
    return next((state for state in states if isinstance(state, dict)), {})


def _hash(hook: Hook) -> str:
    """As Codex computes it, for a hook with no matcher."""
    identity = {"event_name": _snake_case(hook.event), "hooks": [{"async": False} | hook.entry]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _snake_case(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()


HOST = Host(signs=lambda: [_folder()], files=_files, programs=["codex"], obstacles=_obstacles)
