"""opencode: a plugin that runs the hooks, and the MCP server in one of the settings files that it merges."""

import os
from pathlib import Path

from memvault.hosts import places
from memvault.hosts.host import Host, Obstacle
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TEXT, SettingsFile
from memvault.hosts.texts import OpencodePlugin

_NAMES = ("opencode.json", "opencode.jsonc")  # where both have a setting, the second wins
_SERVER = Server("mcp", fixed={"type": "local"}, defaults={"timeout": 30_000}, is_one_list=True)


def _folder() -> Path:
    return places.folder("~/.config", "XDG_CONFIG_HOME") / "opencode"


def _server_files() -> list[SettingsFile]:
    """Return the two files that can hold the MCP server, with the one to use first."""
    plain, commented = (SettingsFile(_folder() / name, JSON, [_SERVER]) for name in _NAMES)
    is_commented = commented.is_wired() or (commented.path.exists() and not plain.path.exists())
    return [commented, plain] if is_commented else [plain, commented]


def _files() -> list[SettingsFile]:
    return [SettingsFile(_folder() / "plugins" / "memvault.js", TEXT, [OpencodePlugin()]), _server_files()[0]]


def _obstacles() -> list[Obstacle]:
    """Return an obstacle for each file of higher rank that turns the server off or replaces its command."""
    folders = [places.folder("~/.opencode"), *map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG_DIR")]))]
    paths = [folder / name for folder in folders for name in _NAMES]
    paths += map(Path, filter(None, [os.environ.get("OPENCODE_CONFIG")]))
    own = _server_files()[0].value("mcp", "memvault", "command")
    found = []
    for path in paths:
        entry = SettingsFile(path, JSON).value("mcp", "memvault")
        if isinstance(entry, dict) and (entry.get("enabled") is False or entry.get("command", own) != own):
            found.append(Obstacle(f"{path} overrides the MCP server's entry", "Remove `mcp.memvault` from it."))
    return found


HOST = Host(
    signs=lambda: [_folder(), places.folder("~/.local/share", "XDG_DATA_HOME") / "opencode"],
    files=_files,
    programs=["opencode"],
    obstacles=_obstacles,
    unused_files=lambda: _server_files()[1:],
)
