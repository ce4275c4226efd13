"""Wiring and unwiring every host."""

import json
import sys

import pytest

from memvault.hosts import HOSTS
from support.agent import serving
from support.hosts import hide_agents, parsed, put

APP = "Library/Application Support" if sys.platform == "darwin" else ".config"
# Each host's file for MCP servers, and the key in it.
SERVERS = {
    "claude-code": (".claude.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.json", "mcp"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers"),
    "cline": (f"{APP}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json", "mcpServers"),
    "copilot": (".copilot/mcp-config.json", "mcpServers"),
    "claude-desktop": (f"{APP}/Claude/claude_desktop_config.json", "mcpServers"),
    "antigravity": (".gemini/antigravity/mcp_config.json", "mcpServers"),
    "qoder": (".qoder/settings.json", "mcpServers"),
    "vscode": (f"{APP}/Code/User/mcp.json", "servers"),
    "qwen": (".qwen/settings.json", "mcpServers"),
    "goose": (".config/goose/config.yaml", "extensions"),
    "continue": (".continue/mcpServers/memvault.json", "mcpServers"),
    "pi": (".pi/agent/mcp.json", "mcpServers"),
    "kimi": (".kimi-code/mcp.json", "mcpServers"),
    "droid": (".factory/mcp.json", "mcpServers"),
    "kilo": (".config/kilo/kilo.json", "mcp"),
}
GUIDED = {
    "windsurf": ".codeium/windsurf/memories/global_rules.md",
    "cline": "Documents/Cline/Rules/memvault.md",
    "copilot": ".copilot/copilot-instructions.md",
    "antigravity": ".gemini/GEMINI.md",
    "qoder": ".qoder/AGENTS.md",
    "goose": ".config/goose/.goosehints",
    "continue": ".continue/rules/memvault.md",
}
GOOSE = "# Mine\nextensions:\n  other:\n    command: other\ntheme: dark\n"
CODEX = """\
#:schema ./schema.json
# Mine
model = "gpt-5.5"  # for now

[mcp_servers.other]
command = 'other'

# About the projects
[projects."/srv/shop"]
trust_level = "trusted"
"""


@pytest.fixture
def fresh(new_machine):
    return hide_agents(new_machine("my laptop"))


def hosts_files(machine):
    found = (path for path in machine.home.rglob("*") if not {".memvault", "memory-vault"} & set(path.parts))
    return {str(path.relative_to(machine.home)): path.is_file() and path.read_bytes() for path in found}


def with_other_servers(machine):
    for path, key in SERVERS.values():
        theirs = f'{{\n\t// mine\n\t"{key}": {{"other": {{"command": "other"}}}},\n\t"theme": "dark" /* é */\n}}\n'
        put(machine, path, {"toml": CODEX, "yaml": GOOSE}.get(path[-4:], theirs))
    for path in GUIDED.values():
        put(machine, path, "# My rules\n\nBe brief.")


def test_the_table_names_every_host():
    assert list(HOSTS) == [*SERVERS, "aider", "generic"]


def test_every_host_that_is_present_is_wired_and_unwired_to_the_byte(fresh):
    with_other_servers(fresh)
    before = hosts_files(fresh)
    assert [host["host"] for host in fresh.json("install")["hosts"]] == list(SERVERS)
    commands = set()
    for path, key in SERVERS.values():
        servers = parsed(fresh.home / path)[key]
        assert servers["other"] == {"command": "other"} and "mine" in (fresh.home / path).read_text().lower()
        entry = servers["memvault"]
        program = entry.get("command") or entry["cmd"]
        commands.add((program, *entry["args"]) if "args" in entry else tuple(program))
    for path in GUIDED.values():
        text = (fresh.home / path).read_text()
        assert text.startswith("# My rules\n\nBe brief.\n") and text.count("<!-- memvault:begin -->") == 1
    assert fresh.json("status")["hosts"] == list(SERVERS)
    (command,) = commands
    with serving(fresh, command) as agent:
        assert str(fresh.vault) in agent.call("status")

    wired = hosts_files(fresh)
    assert not any(host["changed"] for host in fresh.json("install")["hosts"])
    assert hosts_files(fresh) == wired
    fresh.run("uninstall")
    assert {path: data for path, data in hosts_files(fresh).items() if path != "server.log"} == before


def test_what_was_changed_since_install_survives_uninstall(fresh):
    with_other_servers(fresh)
    before = hosts_files(fresh)
    fresh.run("install")

    def changed(data):
        return data.replace(b"dark", b"light").replace(b"for now", b"for good").replace(b"brief", b"kind")

    for path in [*(path for path, _ in SERVERS.values()), *GUIDED.values()]:
        put(fresh, path, changed((fresh.home / path).read_bytes()))
    fresh.run("uninstall")
    for path, _ in SERVERS.values():
        assert (fresh.home / path).read_bytes() == changed(before[path])
    for path in GUIDED.values():
        assert (fresh.home / path).read_text() == "# My rules\n\nBe kind.\n"


def test_hosts_that_were_named_but_absent_leave_nothing_behind(fresh):
    fresh.run("install", *(f"--host={name}" for name in HOSTS))
    assert fresh.json("status")["hosts"] == list(SERVERS)
    fresh.run("uninstall", "--host", "cursor")
    assert fresh.json("status")["hosts"] == [name for name in SERVERS if name != "cursor"]
    fresh.run("uninstall", "--purge")
    assert [path.name for path in fresh.home.iterdir()] == ["memory-vault"]


def test_only_hosts_that_are_present_are_wired(fresh):
    (fresh.home / ".codex").mkdir()
    (fresh.home / ".gemini" / "antigravity").mkdir(parents=True)
    report = fresh.json("install")["hosts"]
    assert [host["host"] for host in report] == ["codex", "antigravity"]
    assert "Hooks need review" in report[0]["todo"][0]
    assert "trusted_hash" not in (fresh.home / ".codex" / "config.toml").read_text()


@pytest.mark.parametrize(
    ("sign", "file"),
    [(".gemini/antigravity-cli", ".gemini/config/mcp_config.json"), (".config/devin", ".config/devin/mcp_config.json")],
)
def test_a_host_that_has_moved_its_settings_is_found_and_wired_there(fresh, sign, file):
    (fresh.home / sign).mkdir(parents=True)
    fresh.run("install")
    assert "memvault" in json.loads((fresh.home / file).read_text())["mcpServers"]
    fresh.run("uninstall")
    assert not (fresh.home / file).exists()


def test_a_dry_run_says_what_would_change_and_changes_nothing(fresh, remote):
    with_other_servers(fresh)
    fresh.transcript().user("Hello there").save()
    before = sorted(fresh.home.rglob("*")), hosts_files(fresh)
    arguments = "install", "--remote", remote, "--exclude", "/srv/client"
    planned = fresh.json(*arguments, "--dry-run")
    assert "Would wire codex" in fresh.run(*arguments, "--dry-run").stdout
    assert (sorted(fresh.home.rglob("*")), hosts_files(fresh)) == before
    assert planned["transcripts"] == {"claude-code": 1}
    done = fresh.json(*arguments)
    assert [host["changed"] for host in planned["hosts"]] == [host["changed"] for host in done["hosts"]]


def test_any_other_client_is_given_an_entry_to_paste(fresh):
    (todo,) = fresh.json("install", "--host", "generic")["hosts"][0]["todo"]
    assert json.loads(todo.split("\n")[1])["mcpServers"]["memvault"]["command"] == sys.executable
    assert hosts_files(fresh) == {}


@pytest.mark.parametrize(
    "path, content, cause",
    [
        (".codex/config.toml", "model = ", "invalid TOML"),
        (".codex/config.toml", "mcp_servers = 3\n", "should be a table"),
        (".codex/hooks.json", "{", "invalid JSON on line 1"),
        (".codex/hooks.json", b"\xff\x00\x01", "invalid JSON"),
        (".codex/config.toml/file", "", "is a folder"),
        (".copilot/copilot-instructions.md", "<!-- memvault:begin -->\nMine", "don't pair up"),
    ],
)
def test_a_host_that_fails_is_left_alone_and_the_others_are_wired(fresh, path, content, cause):
    put(fresh, path, content)
    put(fresh, ".qoder/settings.json", "{}")
    before = hosts_files(fresh)
    result = fresh.run("install", "--json", code=1)
    failed, qoder = json.loads(result.stdout)["hosts"]
    assert cause in failed["error"] and cause in result.stderr and qoder["error"] is None
    assert fresh.json("status")["hosts"] == ["qoder"]
    assert {name: data for name, data in hosts_files(fresh).items() if ".qoder" not in name}.items() <= before.items()


def test_a_read_only_file_is_not_replaced(fresh):
    target = put(fresh, "dotfiles/config.toml", CODEX)
    target.chmod(0o444)
    (fresh.home / ".codex").mkdir()
    (fresh.home / ".codex" / "config.toml").symlink_to(target)
    before = hosts_files(fresh)
    assert f"{target} is read-only" in fresh.run("install", code=1).stderr
    assert hosts_files(fresh) == before


@pytest.mark.parametrize(
    "original",
    [
        CODEX.replace("\n", "\r\n").encode(),
        CODEX.replace("\n", "\r\n", 3).encode(),
        CODEX.encode("utf-8-sig"),
        CODEX.rstrip().encode(),
        b"model = 'x' # for now",
        b'mcp_servers = { other = { command = "other" } } # for now\n',
        b'mcp_servers.other.command = "other" # for now\n[tui]\nanimations = false\n',
        b'[mcp_servers] # for now\nother = { command = "other" }\n',
        b'notes = """\n[mcp_servers.memvault]\n""" # for now\n',
        b"mcp_optional_startup_grace_ms = 0 # for now\n",
    ],
)
def test_toml_in_any_layout_keeps_its_meaning_and_comments(fresh, original):
    file = put(fresh, ".codex/config.toml", original)
    settings = parsed(file)
    fresh.run("install")
    wired = parsed(file)
    assert wired["mcp_servers"].pop("memvault")["args"][-1] == "mcp"
    assert wired == {"mcp_servers": {}, "mcp_optional_startup_grace_ms": 5000} | settings
    assert file.read_bytes().startswith(original[:3]) or b"schema" not in original
    wired_bytes = file.read_bytes()
    fresh.run("uninstall")
    assert file.read_bytes() == original

    file.write_bytes(wired_bytes.replace(b"for now", b"for good"))
    fresh.run("uninstall")
    assert {"mcp_servers": {}} | parsed(file) == {"mcp_servers": {}} | settings and b"for good" in file.read_bytes()


def test_what_the_user_added_to_our_entry_is_kept(fresh):
    entry = {"command": "memvault", "args": ["mcp", "--vault", "/srv/notes"], "env": {"A": "b"}, "trust": True}
    file = put(fresh, ".gemini/settings.json", json.dumps({"mcpServers": {"memvault": entry}}))
    fresh.run("install")
    arguments = ["-E", "-P", "-m", "memvault", "mcp", "--vault", "/srv/notes"]
    assert parsed(file)["mcpServers"]["memvault"] == entry | {"command": sys.executable, "args": arguments}


def test_opencodes_commented_file_is_used_if_it_is_the_only_one(fresh):
    file = put(fresh, ".config/opencode/opencode.jsonc", "{ // mine\n}")
    fresh.run("install")
    assert parsed(file)["mcp"]["memvault"]["type"] == "local" and not file.with_suffix(".json").exists()


def test_copilot_in_the_editor_has_a_key_of_its_own(fresh):
    (fresh.home / APP / "Code/User/globalStorage/github.copilot-chat").mkdir(parents=True)
    fresh.run("install")
    assert parsed(fresh.home / APP / "Code/User/mcp.json")["servers"]["memvault"]["type"] == "stdio"


@pytest.mark.parametrize(
    "host, variable, file",
    [
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/memvault.js"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
    ],
)
def test_a_hosts_variable_moves_its_files(fresh, host, variable, file):
    fresh.run("install", "--host", host, **{variable: str(fresh.home / "moved")})
    assert sys.executable in (fresh.home / "moved" / file).read_text()
    assert all(path.startswith("moved") for path in hosts_files(fresh))


def test_claude_code_is_allowed_just_the_tools_that_only_read(fresh):
    settings = put(fresh, ".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)", "mcp__memvault__read"]}}')
    original = settings.read_bytes()
    fresh.run("install")
    with serving(fresh) as agent:
        read_only = [f"mcp__memvault__{tool.name}" for tool in agent.tools() if tool.annotations.read_only_hint]
    assert sorted(parsed(settings)["permissions"]["allow"]) == sorted(["Bash(ls)", *read_only])
    fresh.run("uninstall")
    assert settings.read_bytes() == original


def test_a_command_of_the_users_own_is_neither_replaced_nor_removed(fresh):
    own = put(fresh, ".claude/commands/handoff.md", "Mine")
    assert f"{own} is your own" in fresh.run("install").stdout
    assert sorted(path.name for path in own.parent.iterdir()) == [
        "handoff.md",
        "session-context.md",
        "session-summary.md",
    ]
    fresh.run("uninstall")
    assert {path.name: path.read_text() for path in own.parent.iterdir()} == {"handoff.md": "Mine"}


@pytest.mark.parametrize("is_refreshed", [False, True])
def test_the_wiring_of_the_first_release_is_recognised_refreshed_and_undone(fresh, is_refreshed):
    def hook(script):
        command = f"/bin/sh '/srv/old place/hooks/{script}.sh' --memvault-python /srv/old/python"
        return [{"hooks": [{"type": "command", "command": command, "timeout": 10}]}]

    hooks = {
        "SessionStart": hook("session-start"),
        "SessionEnd": hook("session-end"),
        "UserPromptSubmit": hook("prompt"),
    }
    entry = {"type": "stdio", "command": "/srv/old/python", "args": ["-E", "-P", "-m", "memvault", "mcp"], "env": {}}
    original = '{\n  "model": "opus"\n}\n'
    settings = put(fresh, ".claude/settings.json", json.dumps({"model": "opus", "hooks": hooks}, indent=2) + "\n")
    put(fresh, ".claude/settings.json.memvault-backup", original)
    state = put(fresh, ".claude.json", json.dumps({"mcpServers": {"memvault": entry | {"alwaysLoad": True}}}))
    (fresh.home / ".codex").mkdir()
    if is_refreshed:
        said = fresh.run("install", "--refresh").stdout
        assert "codex        not wired  sessions are recorded" in said and "even if their agent isn't wired" in said
        assert "/srv/old" not in settings.read_text() + state.read_text()
        assert settings.read_text().count("--memvault-python") == 6
    fresh.run("uninstall")
    assert settings.read_text() == original and [path.name for path in settings.parent.iterdir()] == ["settings.json"]
    assert not state.exists() or json.loads(state.read_text()) == {}


def test_uninstall_keeps_a_rule_that_the_user_had_allowed(fresh):
    own = {"permissions": {"allow": ["mcp__memvault__search"]}}
    settings = put(fresh, ".claude/settings.json", json.dumps(own))
    fresh.run("install", "--host", "claude-code")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model": "x"}))
    fresh.run("uninstall")
    assert json.loads(settings.read_text()) == own | {"model": "x"}
