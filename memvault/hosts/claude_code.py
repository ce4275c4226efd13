"""Claude Code: hooks in `settings.json`, and the MCP server in `.claude.json`."""

import os
import re
import shlex
from pathlib import Path

from memvault.hosts import jsonc
from memvault.hosts.host import Host, Launcher, SettingsFile
from memvault.locations import absolute

_SCRIPTS = {"SessionStart": "session-start.sh", "SessionEnd": "session-end.sh", "UserPromptSubmit": "prompt.sh"}
_OURS = re.compile(r"/hooks/(?:session-start|session-end|prompt)\.sh'? --memvault-python ")
_SERVER = ("mcpServers", "memvault")
# SessionEnd gets 1.5 s unless a timeout is set, which a busy machine can use up before Python has started.
_TIMEOUT = 10


def _config_folder() -> Path:
    return Path(absolute(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def _settings_files() -> list[SettingsFile]:
    folder = _config_folder()
    state = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    return [
        SettingsFile(folder / "settings.json", _add_hooks, _remove_hooks),
        SettingsFile(state, _add_server, lambda text: jsonc.remove(text, _SERVER)),
    ]


def _our_hooks(text: str, event: str) -> list[jsonc.Location]:
    groups = jsonc.get(text, ("hooks", event))
    return [
        ("hooks", event, number, "hooks", index)
        for number, group in enumerate(groups if isinstance(groups, list) else [])
        if isinstance(group, dict) and isinstance(group.get("hooks"), list)
        for index, hook in enumerate(group["hooks"])
        if isinstance(hook, dict) and _OURS.search(str(hook.get("command")))
    ]


def _add_hooks(text: str, launcher: Launcher) -> str:
    for event, script in _SCRIPTS.items():
        home = ["--home", launcher.home] if launcher.home else []
        command = shlex.join(["/bin/sh", f"{launcher.hooks}/{script}", "--memvault-python", launcher.python, *home])
        if found := _our_hooks(text, event):
            text = jsonc.put(text, (*found[0], "command"), command)
        else:
            groups = jsonc.get(text, ("hooks", event))
            group = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT}]}
            text = jsonc.put(text, ("hooks", event, len(groups) if isinstance(groups, list) else 0), group)
    return text


def _remove_hooks(text: str) -> str:
    for event in _SCRIPTS:
        for location in reversed(_our_hooks(text, event)):
            text = jsonc.remove(text, location)
    return text


def _add_server(text: str, launcher: Launcher) -> str:
    old = jsonc.get(text, _SERVER)
    old = old if isinstance(old, dict) else {}
    environment = {key: value for key, value in (old.get("env") or {}).items() if key != "MEMVAULT_HOME"}
    server = {
        "type": "stdio",
        "command": launcher.python,
        # The server starts in the project's folder: -E and -P keep its modules from shadowing ours.
        "args": ["-E", "-P", "-m", "memvault", "mcp"],
        "env": environment | ({"MEMVAULT_HOME": launcher.home} if launcher.home else {}),
        # Otherwise the client hides the tools behind a tool search, and the first request can miss them.
        "alwaysLoad": old.get("alwaysLoad", True),
    }
    return jsonc.put(text, _SERVER, old | server)


HOST = Host(lambda: [_config_folder() / "projects"], _settings_files)
