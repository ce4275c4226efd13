"""Finds other memory tools' hooks, with which a session would be recorded twice or told everything twice."""

import re
from collections.abc import Iterator
from pathlib import Path

from memvault.core.doctor.findings import Finding, command, passed, warning
from memvault.errors import MemvaultError
from memvault.hosts import HOSTS, claude_code
from memvault.hosts.hooks import SCRIPTS, Hook, Hooks, hooks_in
from memvault.hosts.settings import JSON, SettingsFile
from memvault.text import one_line

_TOOLS = (
    "agentmemory",
    "basic-memory",
    "byterover",
    "claude-mem",
    "claude-memory",
    "claude-subconscious",
    "cognee",
    "engram",
    "episodic-memory",
    "hindsight",
    "mcp-memory-service",
    "mem0",
    "membank",
    "mempalace",
    "memsearch",
    "sessionmem",
    "supermemory",
)
_NAME = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(_TOOLS)})(?![a-z0-9])", re.I)
_BY_HAND = re.compile(rf"memvault['\"]? hook |memvault[^ ]*{SCRIPTS}")


def others(project: Path) -> Iterator[Finding]:
    """Yield a warning for each other memory tool, and for each file that calls memvault a second time."""
    found: dict[tuple[Path, str], Finding] = {}
    own = [SettingsFile(project / ".claude" / name, JSON) for name in ("settings.json", "settings.local.json")]
    for files in [[*host.files(), *(own if name == "claude-code" else [])] for name, host in HOSTS.items()]:
        hooks = [(file.path, hook) for file in files for hook in _hooks_of(file)]
        first = next((path for path, hook in hooks if hook.is_ours), None)
        for path, hook in hooks:
            remedy = f"Remove the hooks like `{one_line(hook.command, 100)}` from {path}."
            is_repeat = path != first if hook.is_ours else _BY_HAND.search(hook.command)
            if first and is_repeat:
                found.setdefault((path, ""), warning("other tools", f"{path} calls memvault a second time", remedy))
            elif not hook.is_ours and (tool := _tool_of(hook)):
                found.setdefault((path, tool), warning("other tools", _doubling(f"{tool} has hooks in {path}"), remedy))
    for plugin in claude_code.enabled_plugins():
        if _NAME.search(plugin):
            remedy = f"Run {command('claude', 'plugin', 'disable', plugin)}."
            found[Path(), plugin] = warning("other tools", _doubling(f"Claude Code has the plugin {plugin}"), remedy)
    yield from found.values() or [passed("other tools", "no hooks of another known memory tool")]


def _doubling(fact: str) -> str:
    return f"{fact}, so sessions may be recorded twice and given two sets of memories"


def _hooks_of(file: SettingsFile) -> list[Hook]:
    try:
        has_hooks = not file.edits or any(isinstance(edit, Hooks) for edit in file.edits)
        return list(hooks_in(file.text())) if has_hooks else []
    except (MemvaultError, OSError):
        return []  # the host's own check reports it


def _tool_of(hook: Hook) -> str:
    """Return the name of the memory tool that a hook runs, or an empty string."""
    words = f"{hook.command} {hook.entry.get('args', '')}".replace(str(Path.home()), "~").replace("_", "-")
    if named := _NAME.search(words):
        return named[0].lower()
    # claude-memory's scripts have common names, and may be in any folder.
    is_like_it = re.search(r"/hooks/session-(?:start|end)\.sh['\"]?$", hook.command)
    return "claude-memory" if is_like_it and claude_code.server_file().value("mcpServers", "claude-memory") else ""
