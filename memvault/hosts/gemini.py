"""Gemini CLI: hooks and the MCP server, both in `settings.json`."""

import re
from pathlib import Path

from memvault.hosts import places
from memvault.hosts.hooks import Hooks
from memvault.hosts.host import Host, Obstacle, too_loose
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, SettingsFile

_EVENTS = {"SessionStart": "session-start", "SessionEnd": "session-end", "BeforeAgent": "prompt"}
_HOOKS = Hooks("gemini", _EVENTS, dict.fromkeys(_EVENTS.values(), 10_000))  # milliseconds
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


def _folder() -> Path:
    return places.folder("~", "GEMINI_CLI_HOME") / ".gemini"


def _settings() -> SettingsFile:
    return SettingsFile(_folder() / "settings.json", JSON, [_HOOKS, Server()])


def _obstacles() -> list[Obstacle]:
    settings = _settings()
    if settings.value("hooksConfig", "enabled") is False:
        return [Obstacle("`hooksConfig.enabled` is off", f"Remove it from {settings.path}.")]
    if "--memvault-python" in str(settings.value("hooksConfig", "disabled")):
        return [Obstacle("`hooksConfig.disabled` lists a hook of memvault's", f"Take it out of {settings.path}.")]
    return too_loose(settings.path, "Gemini CLI", tolerated="comments")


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
