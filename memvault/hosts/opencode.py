"""opencode and its fork Kilo: a plugin that runs the hooks, and the MCP server in one of the files that they merge."""

import os
from functools import partial
from pathlib import Path

from memvault.hosts import places
from memvault.hosts.host import Host, Obstacle
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TEXT, SettingsFile
from memvault.hosts.texts import Plugin

_ENDINGS = (".json", ".jsonc")  # where both files have a setting, the second wins
_SERVER = Server("mcp", {"type": "local"}, {"timeout": 30_000}, is_one_list=True, variables_key="environment")


def _folder(host: str) -> Path:
    return places.folder("~/.config", "XDG_CONFIG_HOME") / host


def _server_files(host: str) -> list[SettingsFile]:
    """Return the two files that can hold the MCP server, with the one to use first."""
    plain, commented = (SettingsFile(_folder(host) / f"{host}{ending}", JSON, [_SERVER]) for ending in _ENDINGS)
    is_commented = commented.is_wired() or (commented.path.exists() and not plain.path.exists())
    return [commented, plain] if is_commented else [plain, commented]


def _files(host: str) -> list[SettingsFile]:
    plugin = SettingsFile(_folder(host) / "plugins" / "memvault.js", TEXT, [Plugin(host, "opencode.js")])
    return [plugin, _server_files(host)[0]]


def _obstacles(host: str) -> list[Obstacle]:
    """Return an obstacle for each file of higher rank that turns the server off or replaces its command."""
    variable = f"{host.upper()}_CONFIG"
    folders = [places.folder(f"~/.{host}"), *map(Path, filter(None, [os.environ.get(f"{variable}_DIR")]))]
    paths = [folder / f"{host}{ending}" for folder in folders for ending in _ENDINGS]
    paths += map(Path, filter(None, [os.environ.get(variable)]))
    own = _server_files(host)[0].value("mcp", "memvault", "command")
    found = []
    for path in paths:
        entry = SettingsFile(path, JSON).value("mcp", "memvault")
        if isinstance(entry, dict) and (entry.get("enabled") is False or entry.get("command", own) != own):
            found.append(Obstacle(f"{path} overrides the MCP server's entry", "Remove `mcp.memvault` from it."))
    return found


def named(host: str) -> Host:
    return Host(
        signs=lambda: [_folder(host), places.folder("~/.local/share", "XDG_DATA_HOME") / host],
        files=partial(_files, host),
        programs=[host],
        obstacles=partial(_obstacles, host),
        unused_files=lambda: _server_files(host)[1:],
    )
