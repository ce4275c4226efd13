"""The doctor's checks of hosts, tested by breaking their wiring."""

import json
import sys

import pytest

from memvault.core.doctor import mcp_client
from memvault.core.setup import install_hosts
from support.doctor import HOOKED, change, expect, faults, is_fixed, set_in
from support.hosts import hide_agents, put, trust_hooks
from support.machine import CHECKOUT


@pytest.fixture
def wired(new_machine):
    """Quicker, for the checks of hosts: it has no vault."""
    machine = hide_agents(new_machine("my laptop"))
    with machine.active():
        install_hosts.wire(machine.state, [*HOOKED, "windsurf"])
    trust_hooks(machine)
    return machine


def test_a_host_that_is_not_wired_is_left_to_the_user(wired):
    wired.run("uninstall", "--host", "claude-code")
    (wired.home / ".claude").mkdir()
    expect(wired, "WARN claude-code", "not wired", "memvault install --host claude-code")
    assert not is_fixed(wired, "claude-code")


@pytest.mark.parametrize(
    "host, path, old, new, status, words",
    [
        ("claude-code", ".claude/settings.json", '"SessionEnd"', '"Other"', "FAIL", "hooks: incomplete"),
        ("claude-code", ".claude/settings.json", "mcp__memvault__read", "Read", "WARN", "allowed tools: missing"),
        ("claude-code", ".claude.json", '"memvault": {', '"other": {', "FAIL", "MCP server: missing"),
        ("claude-code", ".claude.json", sys.executable, "/srv/gone/python", "FAIL", "/srv/gone/python"),
        ("claude-code", ".claude/commands/handoff.md", "300", "500", "WARN", "/handoff"),
        ("codex", ".codex/config.toml", sys.executable, "/srv/gone/python", "FAIL", "/srv/gone/python"),
        ("gemini", ".gemini/settings.json", str(CHECKOUT / "hooks"), "/srv/gone/hooks", "FAIL", "/srv/gone/hooks"),
        ("gemini", ".gemini/settings.json", '"-E",', "", "WARN", "differs"),
        ("cursor", ".cursor/hooks.json", sys.executable, "/srv/gone/python", "FAIL", "/srv/gone/python"),
        ("opencode", ".config/opencode/plugins/memvault.js", sys.executable, "/srv/gone/python", "FAIL", "plugin"),
        ("windsurf", ".codeium/windsurf/memories/global_rules.md", "handoff", "note", "WARN", "guidance"),
    ],
)
def test_broken_wiring_is_found_and_fixed(wired, host, path, old, new, status, words):
    change(wired, path, old, new)
    expect(wired, f"{status} {host}", words, path, f"memvault install --host {host}")
    assert is_fixed(wired, host)


def test_settings_that_were_overwritten_whole(wired):
    put(wired, ".gemini/settings.json", '{"theme": "dark"}')
    assert [line.partition(":")[0] for line in faults(wired, "gemini")] == ["FAIL gemini"] * 2
    assert is_fixed(wired, "gemini") and "dark" in (wired.home / ".gemini/settings.json").read_text()


@pytest.mark.parametrize(
    "host, path, old, new, status, words",
    [
        ("claude-code", ".claude/settings.json", '"hooks": {', '"hooks": ', "FAIL", "invalid JSON"),
        ("claude-code", ".claude/settings.json", '"hooks": {', '"disableAllHooks": true, "hooks": {', "FAIL", "off"),
        ("claude-code", ".claude/settings.json", '"hooks": {', '"cleanupPeriodDays": 0, "hooks": {', "FAIL", "is 0"),
        ("claude-code", ".claude/settings.json", '"hooks": {', '"hooks": { // mine', "FAIL", "has comments"),
        ("claude-code", ".claude.json", '"mcp"', '"mcp", "--vault", "/srv/gone"', "FAIL", "the vault /srv/gone"),
        ("codex", ".codex/config.toml", "sha256:", "sha256:0", "WARN", "Hooks need review"),
        ("codex", ".codex/config.toml", "trusted_hash", "enabled = false\ntrusted_hash", "FAIL", "/hooks in Codex"),
        ("codex", ".codex/config.toml", "[mcp_", "[features]\nhooks = false\n[mcp_", "FAIL", "features.hooks"),
        ("codex", ".codex/config.toml", "command =", "enabled = false\ncommand =", "WARN", "turned off"),
        ("codex", ".codex/hooks.json", '"timeout": 3', '"timeout": 3,', "FAIL", "trailing commas"),
        (
            "gemini",
            ".gemini/settings.json",
            '"hooks": {',
            '"hooksConfig": {"enabled": false}, "hooks": {',
            "FAIL",
            "off",
        ),
        ("gemini", ".gemini/settings.json", '"mcp"', '"mcp", // mine', "FAIL", "which has trailing commas"),
        (
            "cursor",
            ".cursor/mcp.json",
            '"args"',
            '"env": {"MEMVAULT_HOME": "/srv/other"}, "args"',
            "WARN",
            "/srv/other",
        ),
    ],
)
def test_what_is_the_users_to_change_is_found_and_left_alone(wired, host, path, old, new, status, words):
    change(wired, path, old, new)
    broken = (wired.home / path).read_bytes()
    expect(wired, f"{status} {host}", words)
    assert not is_fixed(wired, host) and (wired.home / path).read_bytes() == broken


def test_the_plugin_counts_as_wiring(wired):
    wired.run("uninstall", "--host", "claude-code")
    put(wired, ".claude/settings.json", '{"enabledPlugins": {"memvault@memvault": true}}')
    assert not faults(wired, "claude-code")
    (wired.state / "python").write_text("/srv/gone/python\n")
    expect(wired, "FAIL claude-code", "the plugin finds memvault through")
    assert is_fixed(wired, "claude-code")


def hooks(command):
    return json.dumps({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}})


@pytest.mark.parametrize(
    "command, words",
    [
        ("~/codebases/claude-memory/hooks/session-start.sh", "claude-memory has hooks"),
        ("python -m basic_memory.hook", "basic-memory has hooks"),
        ("memvault hook session-start", "calls memvault a second time"),
        ("~/bin/log-memory-use.sh", None),
        ("/srv/tools/hooks/session-start.sh", None),
    ],
)
def test_other_memory_tools_hooks(wired, monkeypatch, command, words):
    file = put(wired, "shop/.claude/settings.local.json", hooks(command))
    monkeypatch.chdir(wired.home / "shop")
    if words:
        expect(wired, "WARN other tools", words, command, file)
    assert is_fixed(wired, "other tools") == (not words)


def test_another_memory_tool_as_a_plugin_or_in_a_folder_of_any_name(wired):
    set_in(
        wired, ".claude/settings.json", enabledPlugins={"claude-mem@some": True, "mem0@some": False, "lsp@some": True}
    )
    expect(wired, "WARN other tools", "claude plugin disable claude-mem@some")
    put(wired, ".claude/settings.json", hooks("/srv/tools/hooks/session-start.sh"))
    change(wired, ".claude.json", '"mcpServers": {', '"mcpServers": {"claude-memory": {"command": "node"},')
    expect(wired, "WARN other tools", "claude-memory has hooks")


@pytest.mark.parametrize(
    "script, of_server, of_hooks",
    [
        ("echo 'No module named memvault' >&2; exit 1", "it ended: No module named", "no capture: No module named"),
        (f'echo Welcome; exec "{sys.executable}" "$@"', "other than MCP: Welcome", None),
        (f'[ "$5" != mcp ] || exec sleep 9; exec "{sys.executable}" "$@" >/dev/null', "didn't answer", "not be told"),
    ],
)
def test_the_canary_finds_what_looks_right_and_does_not_work(new_machine, monkeypatch, script, of_server, of_hooks):
    machine = hide_agents(new_machine("laptop"))
    machine.run("install")
    (python := put(machine, "python", f"#!/bin/sh\n{script}\n")).chmod(0o755)
    for path in (".claude.json", ".claude/settings.json"):
        change(machine, path, sys.executable, str(python))
    monkeypatch.setattr(mcp_client, "ANSWER_SECONDS", 2)
    checks = json.loads(machine.run("doctor", "--json", code=1).stdout)["checks"]
    server, hook = [check for check in checks if check["check"] == "canary"]
    assert server["status"] == "FAIL" and of_server in server["message"]
    assert hook["status"] == ("FAIL" if of_hooks else "PASS") and (of_hooks or "") in hook["message"]
