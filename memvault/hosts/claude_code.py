"""Claude Code: hooks and permissions in `settings.json`, the MCP server in `.claude.json`, and slash commands."""

import os
from pathlib import Path

from memvault.hosts import jsonc, places
from memvault.hosts.edit import Edit, Launcher
from memvault.hosts.hooks import Hooks
from memvault.hosts.host import Host, Obstacle, too_loose
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TEXT, SettingsFile
from memvault.hosts.texts import OwnFile

EVENTS = {
    "SessionStart": "session-start",
    "SessionEnd": "session-end",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool-failed",  # `failing | tail` counts as a success
    "SubagentStart": "subagent-start",
}
READ_ONLY_TOOLS = ("search", "read", "context", "graph", "status")
COMMANDS = ("session-summary", "session-context", "handoff")

_RULES = [f"mcp__memvault__{tool}" for tool in READ_ONLY_TOOLS]
_ALLOW = ("permissions", "allow")
# SessionEnd gets 1.5 s unless a timeout is set, which a busy machine can use up before Python has started.
_HOOKS = Hooks(
    "claude-code", EVENTS | {"PostToolUseFailure": "tool-failed"}, dict.fromkeys(EVENTS.values(), 10), "Bash"
)
# Without `alwaysLoad` the client hides the tools behind a tool search, and the first request can miss them.
_SERVER = Server(fixed={"type": "stdio"}, defaults={"env": {}, "alwaysLoad": True})


class _Permissions(Edit):
    """Lets the agent use the read-only tools without asking."""

    name = "allowed tools"

    def add(self, text: str, launcher: Launcher) -> str:
        return _allow(text, _RULES)

    def give_back(self, text: str, original: str) -> str:
        return _allow(text, [rule for rule in _RULES if rule in _allowed(original)])

    def remove(self, text: str) -> str:
        for index, rule in reversed(list(enumerate(_allowed(text)))):
            if rule in _RULES:
                text = jsonc.remove(text, (*_ALLOW, index))
        return text

    def is_in(self, text: str) -> bool:
        """Return True only if all our rules are there, because the user may have added one or two by hand."""
        return all(rule in _allowed(text) for rule in _RULES)


def _allow(text: str, rules: list[str]) -> str:
    for rule in rules:
        allowed = _allowed(text)
        if rule not in allowed:
            text = jsonc.put(text, (*_ALLOW, len(allowed)), rule)
    return text


def _allowed(text: str) -> list[object]:
    allowed = jsonc.get(text, _ALLOW)
    return allowed if isinstance(allowed, list) else []


def _folder() -> Path:
    return places.folder("~/.claude", "CLAUDE_CONFIG_DIR")


def _settings() -> SettingsFile:
    return SettingsFile(_folder() / "settings.json", JSON, [_HOOKS, _Permissions()])


def _server_files() -> list[SettingsFile]:
    """Return the two files that can list the MCP servers, with the one that Claude Code reads first.

    That is the old `.config.json` unless it is missing or empty. `.claude.json` is by default beside the folder.
    """
    old = _folder() / ".config.json"
    new = (_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    paths = [old, new] if os.path.isfile(old) and os.path.getsize(old) else [new, old]
    return [SettingsFile(path, JSON, [_SERVER]) for path in paths]


def server_file() -> SettingsFile:
    """Return the file from which Claude Code reads its MCP servers."""
    return _server_files()[0]


def enabled_plugins() -> list[str]:
    """Return the plugins that are turned on, each as `name@marketplace`."""
    plugins = _settings().value("enabledPlugins")
    return [name for name, is_on in plugins.items() if is_on] if isinstance(plugins, dict) else []


def has_our_plugin() -> bool:
    return any(name.startswith("memvault@") for name in enabled_plugins())


def _command(name: str) -> SettingsFile:
    source = (".claude-plugin", "memvault", "commands", f"{name}.md")
    return SettingsFile(_folder() / "commands" / f"{name}.md", TEXT, [OwnFile(f"/{name}", source)])


def _obstacles() -> list[Obstacle]:
    settings = _settings()
    found = too_loose(settings.path, "Claude Code", tolerated="a byte order mark")
    if settings.value("disableAllHooks") is True:
        found.append(Obstacle("`disableAllHooks` turns the hooks off", f"Remove it from {settings.path}."))
    if settings.value("cleanupPeriodDays") == 0:
        cause = "`cleanupPeriodDays` is 0, which makes Claude Code ignore its whole settings file"
        found.append(Obstacle(cause, f"Set it to 1 or more in {settings.path}."))
    return found


def _retention_days() -> float:
    days = _settings().value("cleanupPeriodDays")
    return days if isinstance(days, int) and days > 0 else 30


HOST = Host(
    signs=lambda: [_folder(), server_file().path],
    files=lambda: [_settings(), server_file(), *map(_command, COMMANDS)],
    programs=["claude"],
    obstacles=_obstacles,
    retention_days=_retention_days,
    unused_files=lambda: _server_files()[1:],
)
