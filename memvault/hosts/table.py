"""Every host, and what goes into which of its files."""

from pathlib import Path

from memvault.hosts import claude_code, codex, gemini, opencode
from memvault.hosts.hooks import Hooks
from memvault.hosts.host import Host
from memvault.hosts.places import application, folder
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TEXT, SettingsFile
from memvault.hosts.texts import Guidance

# Cursor's prompt hook can add no context, and its conversations seldom end: `stop`, after each reply, captures them.
_CURSOR_EVENTS = {"sessionStart": "session-start", "sessionEnd": "session-end", "stop": "session-end"}


def _server(path: Path, server: Server | None = None) -> SettingsFile:
    return SettingsFile(path, JSON, [server or Server()])


def _guidance(path: Path) -> SettingsFile:
    return SettingsFile(path, TEXT, [Guidance()])


def _cursor() -> list[SettingsFile]:
    hooks = SettingsFile(folder("~/.cursor/hooks.json"), JSON, [Hooks("cursor", _CURSOR_EVENTS, is_flat=True)])
    return [hooks, _server(folder("~/.cursor/mcp.json"))]


def _devin_folder() -> Path:
    """Return the folder that Windsurf has used since it was renamed Devin."""
    return folder("~/.config", "XDG_CONFIG_HOME") / "devin"


def _windsurf() -> list[SettingsFile]:
    home = folder("~/.codeium/windsurf")
    servers = [_server(home / "mcp_config.json")]
    if _devin_folder().exists():
        servers.append(_server(_devin_folder() / "mcp_config.json"))
    return [*servers, _guidance(home / "memories" / "global_rules.md")]


def _cline_folders() -> list[Path]:
    """Return the folders of Cline's VS Code extension and of its command line."""
    return [application("Code", "User", "globalStorage", "saoudrizwan.claude-dev"), folder("~/.cline/data")]


def _cline() -> list[SettingsFile]:
    homes = [home for home in _cline_folders() if home.exists()] or _cline_folders()[:1]
    servers = [_server(home / "settings" / "cline_mcp_settings.json") for home in homes]
    return [*servers, _guidance(folder("~/Documents/Cline/Rules/memvault.md"))]


def _copilot_folder() -> Path:
    return folder("~/.copilot", "COPILOT_HOME")


def _copilot_chat() -> Path:
    return application("Code", "User", "globalStorage", "github.copilot-chat")


def _copilot() -> list[SettingsFile]:
    home = _copilot_folder()
    command = _server(home / "mcp-config.json", Server(fixed={"type": "local"}, defaults={"tools": ["*"]}))
    editor = _server(application("Code", "User", "mcp.json"), Server("servers", fixed={"type": "stdio"}))
    servers = [command]
    if _copilot_chat().exists() or editor.path.exists():
        servers.append(editor)
    return [*servers, _guidance(home / "copilot-instructions.md")]


def _antigravity() -> list[SettingsFile]:
    """Return Antigravity's files. Version 2 and the command line read `config`; the older editor, `antigravity`."""
    servers = [_server(folder(f"~/.gemini/{name}/mcp_config.json")) for name in ("config", "antigravity")]
    return [*servers, _guidance(folder("~/.gemini/GEMINI.md"))]


def _qoder() -> list[SettingsFile]:
    servers = [_server(folder("~/.qoder/settings.json"))]
    if application("Qoder").exists():
        servers.append(_server(application("Qoder", "SharedClientCache", "mcp.json")))
    return [*servers, _guidance(folder("~/.qoder/AGENTS.md"))]


HOSTS: dict[str, Host] = {
    "claude-code": claude_code.HOST,
    "codex": codex.HOST,
    "gemini": gemini.HOST,
    "opencode": opencode.HOST,
    "cursor": Host(lambda: [folder("~/.cursor"), application("Cursor")], _cursor, ["cursor-agent"]),
    "windsurf": Host(lambda: [folder("~/.codeium/windsurf"), application("Windsurf"), _devin_folder()], _windsurf),
    "cline": Host(_cline_folders, _cline),
    "copilot": Host(lambda: [_copilot_folder(), _copilot_chat()], _copilot),
    "claude-desktop": Host(
        lambda: [application("Claude")],
        lambda: [_server(application("Claude", "claude_desktop_config.json"))],
        by_hand="Quit Claude Desktop and start it again. It has no file for guidance, so paste this into your "
        "personal preferences, in its settings:\n{guidance}",
    ),
    "antigravity": Host(
        lambda: [folder("~/.gemini/antigravity"), folder("~/.gemini/antigravity-cli")], _antigravity, ["agy"]
    ),
    "qoder": Host(lambda: [folder("~/.qoder"), application("Qoder")], _qoder),
    "generic": Host(
        signs=list,
        files=list,
        by_hand="Add this to your client's MCP settings:\n{server}\nAdd this to its rules:\n{guidance}",
    ),
}
