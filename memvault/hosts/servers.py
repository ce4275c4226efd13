"""The MCP server's entry in a host's settings. Keys that the user added to it are kept."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from memvault.hosts import jsonc, toml
from memvault.hosts.edit import Edit, Launcher


@dataclass
class Server(Edit):
    key: str = "mcpServers"
    fixed: Mapping[str, Any] = field(default_factory=dict)  # set again at every install
    defaults: Mapping[str, Any] = field(default_factory=dict)  # the user may change these
    is_toml: bool = False
    is_one_list: bool = False  # `command` holds the arguments too, as in opencode
    program_key: str = "command"
    variables_key: str = "env"

    name = "MCP server"
    is_essential = True

    def entry(self, text: str) -> dict[str, Any]:
        get = toml.get if self.is_toml else jsonc.get
        found = get(text, (self.key, "memvault"))
        return found if isinstance(found, dict) else {}

    def add(self, text: str, launcher: Launcher) -> str:
        old = self.entry(text)
        program, *arguments = launcher.server
        # What follows `mcp` is the user's, such as --vault.
        words = next(iter(self.commands(text)), [])
        if "mcp" in words[1:]:
            arguments += words[words.index("mcp", 1) + 1 :]
        entry = old | dict(self.fixed)
        if self.is_one_list:
            entry["command"] = [program, *arguments]
        else:
            entry |= {self.program_key: program, "args": arguments}
        key = self.variables_key
        variables = old[key] if isinstance(old.get(key), dict) else {}
        variables = {name: value for name, value in variables.items() if name != "MEMVAULT_HOME"} | launcher.environment
        if variables or key in entry:
            entry[key] = variables
        entry |= {name: value for name, value in self.defaults.items() if name not in entry}
        return self.put(text, entry)

    def put(self, text: str, entry: dict[str, Any]) -> str:
        put = toml.put if self.is_toml else jsonc.put
        return put(text, (self.key, "memvault"), entry)

    def remove(self, text: str) -> str:
        remove = toml.remove if self.is_toml else jsonc.remove
        return remove(text, (self.key, "memvault"))

    def is_in(self, text: str) -> bool:
        return bool(self.entry(text))

    def is_switched_off(self, text: str) -> bool:
        return self.entry(text).get("disabled") is True or self.entry(text).get("enabled") is False

    def variables(self, text: str) -> dict[str, str]:
        found = self.entry(text).get(self.variables_key)
        return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}

    def commands(self, text: str) -> list[list[str]]:
        words: list[str] = []
        for key in (self.program_key, "args"):
            value = self.entry(text).get(key) or []
            words += map(str, value if isinstance(value, list) else [value])
        return [words] if words else []
