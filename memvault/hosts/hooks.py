"""Hooks in a host's JSON settings, beside those of other tools."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memvault.hosts import jsonc
from memvault.hosts.edit import Edit, Launcher

SCRIPTS = r"/hooks/(?:session-start|session-end|prompt|tool-failed|subagent-start)\.sh"
_OURS = re.compile(rf"{SCRIPTS}'? --memvault-python ")
_VAULT = re.compile(r""" --vault[ =](?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+""")  # with its value as the user quoted it


class Hook(NamedTuple):
    location: tuple[str | int, ...]  # the keys and indexes that lead to it, starting with "hooks" and its event
    entry: dict[str, Any]
    matcher: object = None  # its group's

    @property
    def event(self) -> str:
        return str(self.location[1])

    @property
    def command(self) -> str:
        return str(self.entry.get("command"))

    @property
    def is_ours(self) -> bool:
        return bool(_OURS.search(self.command))


def hooks_in(text: str) -> Iterator[Hook]:
    """Yield every hook in the settings, ours or not. Claude Code puts hooks in groups, and Cursor doesn't."""
    events = jsonc.get(text, ("hooks",))
    if not isinstance(events, dict):
        return
    for event, items in events.items():
        for number, item in _objects(items):
            if "command" in item:
                yield Hook(("hooks", event, number), item)
            for index, entry in _objects(item.get("hooks")):
                yield Hook(("hooks", event, number, "hooks", index), entry, item.get("matcher"))


def _objects(items: Any) -> list[tuple[int, dict[str, Any]]]:
    """Return the objects in a JSON list, each with its index. Anything but a list has none."""
    if not isinstance(items, list):
        return []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


@dataclass
class Hooks(Edit):
    """memvault's hooks for one host."""

    host: str
    events: Mapping[str, str]  # from the host's name for an event to ours
    timeouts: Mapping[str, int] = field(default_factory=dict)  # by our name for the event, in the host's unit
    shell: str = ""  # the host's tool for commands, the only one after which `tool-failed` runs
    is_flat: bool = False  # hooks are not in groups, as in Cursor

    name = "hooks"
    is_essential = True

    def ours(self, text: str, event: str = "") -> list[Hook]:
        return [hook for hook in hooks_in(text) if hook.is_ours and event in ("", hook.event)]

    def add(self, text: str, launcher: Launcher) -> str:
        if self.is_flat and jsonc.get(text, ("version",)) is None:
            text = jsonc.put(text, ("version",), 1)
        for event, own_event in self.events.items():
            found = self.ours(text, event)
            command = self.command(text, event, launcher)
            if found:
                first, *duplicates = found
                text = jsonc.put(_without(text, duplicates), (*first.location, "command"), command)
                continue
            entry: dict[str, Any] = {"command": command}
            if not self.is_flat:
                entry = {"hooks": [{"type": "command", **entry, "timeout": self.timeouts[own_event]}]}
            if own_event == "tool-failed":
                entry = {"matcher": self.shell, **entry}
            items = jsonc.get(text, ("hooks", event))
            text = jsonc.put(text, ("hooks", event, len(items) if isinstance(items, list) else 0), entry)
        return text

    def command(self, text: str, event: str, launcher: Launcher) -> str:
        """Return a hook's command. It keeps the vault that the user gave it, and a new one gets that of the others."""
        vault = _vault_option(self.ours(text, event) or self.ours(text))
        return shlex.join(launcher.hook(self.events[event], self.host)) + vault

    def remove(self, text: str) -> str:
        return _without(text, self.ours(text))

    def is_in(self, text: str) -> bool:
        return bool(self.ours(text))

    def is_whole(self, text: str) -> bool:
        return all(self.ours(text, event) for event in self.events)

    def commands(self, text: str) -> list[list[str]]:
        return [_words(hook.command) for hook in self.ours(text)]


def _vault_option(hooks: list[Hook]) -> str:
    return next((found[0] for hook in hooks if (found := _VAULT.search(hook.command))), "")


def _without(text: str, hooks: list[Hook]) -> str:
    for hook in reversed(hooks):
        # A group with a matcher and no hooks is invalid, and Claude Code would then ignore the whole file.
        is_last_of_group = len(hook.location) > 3 and len(jsonc.get(text, hook.location[:-1])) == 1
        text = jsonc.remove(text, hook.location[:3] if is_last_of_group else hook.location)
    return text


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()
