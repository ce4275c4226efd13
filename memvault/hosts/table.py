"""Every host, and what goes into which of its files."""

from pathlib import Path

from memvault.hosts import claude_code, codex, droid, gemini, kimi, opencode
from memvault.hosts.hooks import Hooks
from memvault.hosts.host import Host
from memvault.hosts.places import application, folder
from memvault.hosts.servers import Server
from memvault.hosts.settings import JSON, TEXT, SettingsFile
from memvault.hosts.texts import Guidance, HookScript, Plugin
from memvault.hosts.yaml_server import YAML, YamlServer

# Cursor's prompt hook can add no context, and its conversations seldom end: `stop`, after each reply, captures them.
_CURSOR_EVENTS = {"sessionStart": "session-start", "sessionEnd": "session-end", "stop": "session-end"}
# `qwen -p` ends without `SessionEnd`, so `Stop` captures too.
_QWEN_EVENTS = {
    "SessionStart": "session-start",
    "UserPromptSubmit": "prompt",
    "SessionEnd": "session-end",
    "Stop": "session-end",
    "PostToolUseFailure": "tool-failed",
    "PostToolUse": "tool-failed",
}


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


def _cline_data() -> Path:
    return folder(str(folder("~/.cline", "CLINE_DIR") / "data"), "CLINE_DATA_DIR")


def _cline_folders() -> list[Path]:
    """Return the folders of Cline's VS Code extension and of its command line."""
    return [application("Code", "User", "globalStorage", "saoudrizwan.claude-dev"), _cline_data()]


def _cline() -> list[SettingsFile]:
    homes = [home for home in _cline_folders() if home.exists()] or _cline_folders()[:1]
    servers = [_server(home / "settings" / "cline_mcp_settings.json") for home in homes]
    # Only a tool's hook can give the model context, so this one is for capture alone.
    hook = SettingsFile(
        folder("~/.cline", "CLINE_DIR") / "hooks" / "TaskComplete.sh", TEXT, [HookScript("cline", "session-end")]
    )
    hooks = [hook] if _cline_data().exists() else []
    return [*servers, *hooks, _guidance(folder("~/Documents/Cline/Rules/memvault.md"))]


def _copilot_folder() -> Path:
    return folder("~/.copilot", "COPILOT_HOME")


def _copilot_chat() -> Path:
    return application("Code", "User", "globalStorage", "github.copilot-chat")


def _copilot() -> list[SettingsFile]:
    home = _copilot_folder()
    command = _server(home / "mcp-config.json", Server(fixed={"type": "local"}, defaults={"tools": ["*"]}))
    return [command, _guidance(home / "copilot-instructions.md")]


def _vscode_signs() -> list[Path]:
    return [_copilot_chat(), application("Code", "User", "mcp.json")]


def _vscode() -> list[SettingsFile]:
    return [_server(application("Code", "User", "mcp.json"), Server("servers", fixed={"type": "stdio"}))]


def _qwen_folder() -> Path:
    return folder("~/.qwen", "QWEN_HOME")


def _qwen() -> list[SettingsFile]:
    # Every version takes a timeout this large as milliseconds.
    hooks = Hooks("qwen", _QWEN_EVENTS, dict.fromkeys(_QWEN_EVENTS.values(), 10_000), "run_shell_command")
    return [SettingsFile(_qwen_folder() / "settings.json", JSON, [hooks, Server(defaults={"alwaysLoadTools": True})])]


def _goose_folder() -> Path:
    return folder("~/.config", "XDG_CONFIG_HOME") / "goose"


def _goose() -> list[SettingsFile]:
    fixed, defaults = {"name": "memvault", "type": "stdio"}, {"enabled": True, "timeout": 300}
    server = YamlServer("extensions", fixed, defaults, program_key="cmd", variables_key="envs")
    return [SettingsFile(_goose_folder() / "config.yaml", YAML, [server]), _guidance(_goose_folder() / ".goosehints")]


def _continue_folder() -> Path:
    return folder("~/.continue", "CONTINUE_GLOBAL_DIR")


def _continue_servers() -> list[SettingsFile]:
    """Return the two files that can hold the MCP server, with the one to use first.

    The command line reads only `config.yaml`. But a new one would replace the user's models, which are set elsewhere.
    """
    server = YamlServer(fixed={"name": "memvault"}, is_listed=True)
    files = [
        SettingsFile(_continue_folder() / "config.yaml", YAML, [server]),
        _server(_continue_folder() / "mcpServers" / "memvault.json"),
    ]
    return files if files[0].path.exists() else files[::-1]


def _pi_folder() -> Path:
    return folder("~/.pi/agent", "PI_CODING_AGENT_DIR")


def _pi() -> list[SettingsFile]:
    extension = SettingsFile(_pi_folder() / "extensions" / "memvault.js", TEXT, [Plugin("pi", "pi.js")])
    return [extension, _server(_pi_folder() / "mcp.json", Server(defaults={"exposure": "direct"}))]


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
    "opencode": opencode.named("opencode"),
    "cursor": Host(lambda: [folder("~/.cursor"), application("Cursor")], _cursor, ["cursor-agent"]),
    "windsurf": Host(lambda: [folder("~/.codeium/windsurf"), application("Windsurf"), _devin_folder()], _windsurf),
    "cline": Host(_cline_folders, _cline),
    "copilot": Host(
        lambda: [_copilot_folder(), _copilot_chat()],
        _copilot,
        shared_files=lambda: _vscode() if HOSTS["vscode"].is_present() else [],
    ),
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
    "vscode": Host(_vscode_signs, _vscode),
    "qwen": Host(lambda: [_qwen_folder()], _qwen, ["qwen"]),
    "goose": Host(lambda: [_goose_folder()], _goose),
    "continue": Host(
        lambda: [_continue_folder()],
        lambda: [_continue_servers()[0], _guidance(_continue_folder() / "rules" / "memvault.md")],
        unused_files=lambda: _continue_servers()[1:],
    ),
    "pi": Host(lambda: [_pi_folder()], _pi),
    "kimi": kimi.HOST,
    "droid": droid.HOST,
    "kilo": opencode.named("kilo"),
    "aider": Host(
        signs=list,
        files=list,
        by_hand="Aider has neither MCP nor hooks. `memvault autostart enable` captures its sessions as they go on. To "
        "give it the opening context, run `memvault context > .aider.memvault.md && aider --read .aider.memvault.md`.",
    ),
    "generic": Host(
        signs=list,
        files=list,
        by_hand="Add this to your client's MCP settings:\n{server}\nAdd this to its rules:\n{guidance}",
    ),
}
