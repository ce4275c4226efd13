"""The MCP server's entry in a YAML file, written as one line so that the rest of the file stays as it is."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from memvault.errors import Unparsable
from memvault.hosts.servers import Server
from memvault.hosts.settings import Syntax

if TYPE_CHECKING:
    import yaml


def _load(text: str) -> Any:
    import yaml

    try:
        found = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Unparsable(f"invalid YAML: {' '.join(str(error).split())}") from None
    return {} if found is None else found


YAML = Syntax("", _load)


@dataclass
class YamlServer(Server):
    is_listed: bool = False  # the servers are a list of entries with a `name`, and not a mapping

    def entry(self, text: str) -> dict[str, Any]:
        found = self._servers(text).get("memvault")
        return found if isinstance(found, dict) else {}

    def put(self, text: str, entry: dict[str, Any]) -> str:
        if entry == self.entry(text):
            return text
        line = f"{'-' if self.is_listed else 'memvault:'} {json.dumps(entry, ensure_ascii=False)}\n"
        rest = self.remove(text)
        rest += "\n" if rest and not rest.endswith("\n") else ""
        key, servers = self._nodes(rest)
        if not key or not servers:
            edited = f"{rest}{self.key}:\n  {line}"
        elif self._servers(rest):
            start = _line_start(rest, servers.start_mark.index)
            edited = rest[:start] + " " * servers.start_mark.column + line + rest[start:]
        else:  # `key:`, `key: []` or the like
            end = rest.index("\n", servers.end_mark.index) + 1
            edited = f"{rest[: key.end_mark.index]}:{rest[servers.end_mark.index : end]}  {line}{rest[end:]}"
        return self._checked(text, edited, entry)

    def remove(self, text: str) -> str:
        key, servers = self._nodes(text)
        if not self.entry(text) or not key or not servers:
            return text
        item = servers.value[list(self._servers(text)).index("memvault")]
        first, last = (item, item) if self.is_listed else item
        if len(servers.value) == 1:  # a key with no value is invalid to some hosts
            first = key
        while isinstance(last.value, list) and last.value and not last.flow_style:
            last = last.value[-1][1] if isinstance(last.value[-1], tuple) else last.value[-1]
        rest = text[last.end_mark.index :].partition("\n")[2]
        return self._checked(text, text[: _line_start(text, first.start_mark.index)] + rest, {})

    def _servers(self, text: str) -> dict[object, Any]:
        """Return the entries by name, or by position for those of a list that aren't ours."""
        found = _load(text).get(self.key) or ([] if self.is_listed else {})
        if not isinstance(found, list if self.is_listed else dict):
            raise Unparsable(f"`{self.key}` should be a {'list' if self.is_listed else 'mapping'}")
        if isinstance(found, dict):
            return found
        is_ours = [isinstance(each, dict) and each.get("name") == "memvault" for each in found]
        return {"memvault" if is_ours[index] else index: each for index, each in enumerate(found)}

    def _nodes(self, text: str) -> "tuple[yaml.Node, yaml.Node] | tuple[None, None]":
        """Return where the key of the servers and its value are in the text."""
        import yaml

        pairs = top.value if (top := yaml.compose(text, yaml.SafeLoader)) else []
        return next(((key, value) for key, value in pairs if key.value == self.key), (None, None))

    def _checked(self, before: str, after: str, entry: dict[str, Any]) -> str:
        """Return the edited text, or raise if anything but our entry has changed."""

        def others(text: str) -> object:
            servers = [each for name, each in self._servers(text).items() if name != "memvault"]
            return _load(text) | {self.key: servers}

        with suppress(Unparsable):
            if self.entry(after) == entry and others(after) == others(before):
                return after
        raise Unparsable(
            f"`{self.key}` can't be changed without changing other settings. Give each entry its own lines"
        )


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1
