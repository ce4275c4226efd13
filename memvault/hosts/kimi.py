"""Kimi Code: hooks as `[[hooks]]` tables in `config.toml`, and the MCP server in `mcp.json`."""

import json
import re
from pathlib import Path
from typing import Any

from memvault.errors import Unparsable
from memvault.hosts import places, toml
from memvault.hosts.edit import Launcher
from memvault.hosts.hooks import Hook, Hooks
from memvault.hosts.host import Host
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TOML, SettingsFile

# `kimi -p` ends without `SessionEnd`, so `Stop` captures too.
_EVENTS = {
    "SessionStart": "session-start",
    "UserPromptSubmit": "prompt",
    "Stop": "session-end",
    "SessionEnd": "session-end",
}
_TABLE = re.compile(r"(?:^\r?\n)?^[ \t]*\[\[[ \t]*hooks[ \t]*\]\].*\n(?:[ \t]*[^\s#\[].*(?:\n|\Z))*", re.MULTILINE)
_NONE_YET = re.compile(r"^hooks[ \t]*=[ \t]*\[\s*\][ \t]*\r?\n", re.MULTILINE)


class _Hooks(Hooks):
    def ours(self, text: str, event: str = "") -> list[Hook]:
        listed = (Hook(("hooks", str(entry.get("event"))), entry) for entry in _entries(text))
        return [hook for hook in listed if hook.is_ours and event in ("", hook.event)]

    def add(self, text: str, launcher: Launcher) -> str:
        wanted = {event: self.command(text, event, launcher) for event in self.events}
        if sorted((hook.event, hook.command) for hook in self.ours(text)) == sorted(wanted.items()):
            return text
        text = _NONE_YET.sub("", self.remove(text))
        for event, command in wanted.items():
            text += "\n" if text else ""
            text += f'[[hooks]]\nevent = "{event}"\ncommand = {json.dumps(command, ensure_ascii=False)}\ntimeout = 10\n'
        toml.load(text)  # raises if the user's hooks are an inline list
        return text

    def remove(self, text: str) -> str:
        ours = [hook.entry for hook in self.ours(text)]
        removed = _TABLE.sub(lambda table: "" if "--memvault-python" in table[0] else table[0], text)
        expected = toml.load(text) | {"hooks": [entry for entry in _entries(text) if entry not in ours]}
        if ours and {"hooks": []} | toml.load(removed) != expected:
            raise Unparsable("`hooks` can't be changed without changing other settings")
        return removed if ours else text


def _entries(text: str) -> list[dict[str, Any]]:
    found = toml.get(text, ["hooks"])
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def _folder() -> Path:
    return places.folder("~/.kimi-code", "KIMI_CODE_HOME")


def _files() -> list[SettingsFile]:
    hooks = SettingsFile(_folder() / "config.toml", TOML, [_Hooks("kimi", _EVENTS)])
    return [hooks, SettingsFile(_folder() / "mcp.json", JSON, [Server()])]


# Not by its command: another tool is called `kimi` too.
HOST = Host(signs=lambda: [_folder()], files=_files)
