"""Where memvault's own files are. Hooks import this, so it uses `os.path` and not pathlib."""

import os
import sys

DEFAULT_HOME = "~/.memvault"
DEFAULT_VAULT = "~/memory-vault"
# The variables that relocate hosts' transcripts.
HOST_VARIABLES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_DB", "CURSOR_CONFIG_DIR", "COPILOT_HOME"),
    *("CLINE_DIR", "CLINE_DATA_DIR", "AIDER_CHAT_HISTORY_FILE", "QWEN_HOME", "QWEN_RUNTIME_DIR", "GOOSE_PATH_ROOT"),
    *("CONTINUE_GLOBAL_DIR", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "KIMI_CODE_HOME"),
    *("FACTORY_HOME_OVERRIDE", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
)
# A process that doesn't inherit the shell's environment must be given these. None holds a key or a token.
MOVING_VARIABLES = (
    *HOST_VARIABLES,
    *("XDG_CACHE_HOME", "USERPROFILE", "APPDATA"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT"),
)


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def state_home() -> str:
    return absolute(os.environ.get("MEMVAULT_HOME") or DEFAULT_HOME)


def application_data() -> str:
    """Return the folder in which desktop applications keep their settings on this system."""
    if sys.platform == "darwin":
        return absolute("~/Library/Application Support")
    return absolute(os.environ.get("XDG_CONFIG_HOME") or "~/.config")


def private_folder(home: str, *names: str) -> str:
    """Create a folder of the local state that only its owner can read, and return its path."""
    path = home
    os.makedirs(path, mode=0o700, exist_ok=True)
    for name in names:
        path = os.path.join(path, name)
        os.makedirs(path, mode=0o700, exist_ok=True)
    return path


def bundled(name: str) -> str:
    """Return the path of the shipped folder `hooks` or `vault`.

    It is inside the package in a wheel, and beside it in a checkout.
    """
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    inside = os.path.join(package, "bundled", name)
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(package), name)


def add_git_to_path(home: str) -> None:
    """Add the folders where git may be to PATH, since a host may give its hooks no PATH at all.

    Relative entries are dropped, because they would run programs from the user's project.
    """
    try:
        with open(os.path.join(home, "path")) as file:
            recorded = file.read().strip()
    except OSError:
        recorded = ""
    usual = ["/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin"]
    folders = [*os.environ.get("PATH", "").split(os.pathsep), recorded, *usual]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(folder for folder in folders if os.path.isabs(folder)))
