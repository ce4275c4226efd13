"""Hosts that have a second settings file, which takes precedence over the usual one."""

import json

import pytest

from support.doctor import expect, faults, is_fixed
from support.hosts import hide_agents, parsed, put


@pytest.fixture
def laptop(machine):
    machine.run("config", "set", "backend", "off")
    return hide_agents(machine)


@pytest.mark.parametrize(("folder", "usual"), [(".claude", ".claude.json"), ("work", "work/.claude.json")])
def test_claude_codes_old_config_file_is_checked_and_wired_and_both_are_cleaned(laptop, folder, usual):
    laptop.env |= {"CLAUDE_CONFIG_DIR": str(laptop.home / folder)} if folder == "work" else {}
    old = put(laptop, f"{folder}/.config.json", "")
    laptop.run("install", "--host", "claude-code")
    assert old.read_text() == "" and not faults(laptop, "claude-code"), "Claude Code ignores an empty one"
    old.write_text('{"numStartups": 3}')
    expect(laptop, "FAIL claude-code", "MCP server: missing", old)
    assert is_fixed(laptop, "claude-code") and "memvault" in parsed(old)["mcpServers"]
    laptop.run("uninstall")
    assert old.read_text() == '{"numStartups": 3}' and not (laptop.home / usual).exists()


def test_both_of_opencodes_files_are_cleaned(laptop):
    laptop.run("install", "--host", "opencode")
    plain = laptop.home / ".config/opencode/opencode.json"
    put(laptop, ".config/opencode/opencode.jsonc", plain.read_text())
    laptop.run("uninstall")
    assert not list(laptop.home.glob(".config/opencode/*.json*"))


OFF = {"mcp": {"memvault": {"enabled": False}}}


@pytest.mark.parametrize(
    ("host", "path", "variable", "settings"),
    [
        ("opencode", ".opencode/opencode.json", "", OFF),
        ("opencode", "mine.json", "OPENCODE_CONFIG", {"mcp": {"memvault": {"type": "local", "command": ["gone"]}}}),
        ("opencode", "mine/opencode.jsonc", "OPENCODE_CONFIG_DIR", OFF),
        ("gemini", ".gemini/mcp-server-enablement.json", "", {"memvault": {"enabled": False}}),
        ("gemini", "system.json", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", {"hooksConfig": {"enabled": False}}),
        ("gemini", "system.json", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", {"mcp": {"allowed": ["other"]}}),
        ("gemini", "system.json", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", {"mcp": {"excluded": ["memvault"]}}),
    ],
)
def test_a_file_that_overrides_the_wiring_is_named_and_left_alone(laptop, host, path, variable, settings):
    file = put(laptop, path, json.dumps(settings))
    laptop.env |= {variable: str(file.parent if variable.endswith("DIR") else file)} if variable else {}
    assert str(file) in laptop.run("install", "--host", host).stdout
    expect(laptop, f"FAIL {host}", file)
    assert parsed(file) == settings


def test_codex_passes_the_network_settings_to_a_server_that_was_wired_without_them(laptop):
    entry = '[mcp_servers.memvault]\ncommand = "python"\nenv_vars = ["MEMVAULT_TAGS", "HTTPS_PROXY", "MINE"]\n'
    file = put(laptop, ".codex/config.toml", entry)
    laptop.run("install", "--refresh")
    names = parsed(file)["mcp_servers"]["memvault"]["env_vars"]
    assert {"MINE", "all_proxy", "SSL_CERT_FILE", "GIT_SSH_COMMAND"} < set(names) and len(set(names)) == len(names)
