"""Droid: the MCP server in `mcp.json`, and each hook in whichever of two files Droid reads its event from."""

from pathlib import Path

from memvault.hosts import places
from memvault.hosts.edit import Launcher
from memvault.hosts.hooks import Hook, Hooks
from memvault.hosts.host import Host
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, SettingsFile

_EVENTS = {"SessionStart": "session-start", "UserPromptSubmit": "prompt", "SessionEnd": "session-end"}
_TIMEOUTS = dict.fromkeys(_EVENTS.values(), 10)
_OPENING, _CLOSING = '{"hooks": ', "\n}"


class _BareHooks(Hooks):
    """Hooks in a file that has the events at its top level. They are edited as if they were under `hooks`."""

    def ours(self, text: str, event: str = "") -> list[Hook]:
        return self._plain().ours(_OPENING + text + _CLOSING, event)

    def add(self, text: str, launcher: Launcher) -> str:
        return _unwrapped(self._plain().add(_OPENING + text + _CLOSING, launcher))

    def remove(self, text: str) -> str:
        return _unwrapped(self._plain().remove(_OPENING + text + _CLOSING))

    def _plain(self) -> Hooks:
        return Hooks(self.host, self.events, self.timeouts)


def _unwrapped(text: str) -> str:
    return text[len(_OPENING) : -len(_CLOSING)] if text.startswith(_OPENING) else JSON.empty


def _folder() -> Path:
    return places.folder("~", "FACTORY_HOME_OVERRIDE") / ".factory"


def _hook_files() -> list[SettingsFile]:
    """Return both files, each with its share of our hooks. An event in `hooks.json` hides it in `settings.json`."""
    own = SettingsFile(_folder() / "hooks.json", JSON)
    taken = {event: name for event, name in _EVENTS.items() if own.value(event) is not None}
    rest = {event: name for event, name in _EVENTS.items() if event not in taken}
    return [
        SettingsFile(_folder() / "settings.json", JSON, [Hooks("droid", rest, _TIMEOUTS)]),
        SettingsFile(own.path, JSON, [_BareHooks("droid", taken, _TIMEOUTS)]),
    ]


def _files() -> list[SettingsFile]:
    return [*_hook_files(), SettingsFile(_folder() / "mcp.json", JSON, [Server(fixed={"type": "stdio"})])]


HOST = Host(signs=lambda: [_folder()], files=_files, programs=["droid"])
