"""Gemini CLI: hooks and the MCP server, both in `settings.json`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from memvault.hosts import places
from memvault.hosts.hooks import Hooks
from memvault.hosts.host import Host, Obstacle, too_loose
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, SettingsFile

_EVENTS = {
    "SessionStart": "session-start",
    "SessionEnd": "session-end",
    "BeforeAgent": "prompt",
    "AfterTool": "tool-failed",
}
_HOOKS = Hooks("gemini", _EVENTS, dict.fromkeys(_EVENTS.values(), 10_000), "run_shell_command")  # milliseconds
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


def _folder() -> Path:
    return places.folder("~", "GEMINI_CLI_HOME") / ".gemini"


def _settings() -> SettingsFile:
    return SettingsFile(_folder() / "settings.json", JSON, [_HOOKS, Server()])


def _system_settings() -> SettingsFile:
    """Return the administrator's settings, which override the user's."""
    folder = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
    return SettingsFile(places.folder(f"{folder}/settings.json", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"), JSON)


def _obstacles() -> list[Obstacle]:
    found = [obstacle for settings in (_settings(), _system_settings()) for obstacle in _turned_off_in(settings)]
    switches = SettingsFile(_folder() / "mcp-server-enablement.json", JSON)
    if switches.value("memvault", "enabled") is False:
        found.append(Obstacle(f"{switches.path} turns the MCP server off", "Run `gemini mcp enable memvault`."))
    return found or too_loose(_settings().path, "Gemini CLI", tolerated="comments")


def _turned_off_in(settings: SettingsFile) -> Iterator[Obstacle]:
    """Yield an obstacle for each setting in one file that turns off our hooks or our server."""
    if settings.value("hooksConfig", "enabled") is False:
        yield Obstacle("`hooksConfig.enabled` is off", f"Remove it from {settings.path}.")
    elif "--memvault-python" in str(settings.value("hooksConfig", "disabled")):
        yield Obstacle("`hooksConfig.disabled` lists a hook of memvault's", f"Take it out of {settings.path}.")
    allowed, excluded = settings.value("mcp", "allowed"), settings.value("mcp", "excluded")
    if isinstance(allowed, list) and allowed and "memvault" not in allowed:
        yield Obstacle("`mcp.allowed` doesn't list memvault", f"Add it in {settings.path}.")
    if isinstance(excluded, list) and "memvault" in excluded:
        yield Obstacle("`mcp.excluded` lists memvault", f"Take it out of {settings.path}.")


def _retention_days() -> float | None:
    """Return the days after which Gemini CLI deletes a transcript, or None if it never does."""
    settings = _settings()
    if settings.value("general", "sessionRetention", "enabled") is False:
        return None
    age = re.fullmatch(r"([0-9]{1,6})([hdwm])", str(settings.value("general", "sessionRetention", "maxAge")))
    return int(age[1]) * _DAYS[age[2]] if age else 30


HOST = Host(
    signs=lambda: [_settings().path, _folder() / "tmp"],  # not the folder itself, which Antigravity makes too
    files=lambda: [_settings()],
    programs=["gemini"],
    obstacles=_obstacles,
    retention_days=_retention_days,
)
