"""A host that an earlier release wired gets the hooks that were added since."""

import json
import shlex

import pytest

from support.doctor import expect, faults, is_fixed
from support.hosts import hide_agents, parsed, put, trust_hooks

FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
ADDED = {
    "claude-code": {"PostToolUse": "Bash", "PostToolUseFailure": "Bash", "SubagentStart": None},
    "codex": {"PostToolUse": "Bash", "SubagentStart": None},
    "gemini": {"AfterTool": "run_shell_command"},
}


@pytest.fixture
def laptop(new_machine):
    return hide_agents(new_machine("my laptop"))


def settings_of(machine, host):
    return json.loads((machine.home / FILES[host]).read_text())


def wire_as_before(machine, host, option="", **variables):
    machine.run("install", "--host", host, **variables)
    settings = settings_of(machine, host)
    settings["hooks"] = {event: groups for event, groups in settings["hooks"].items() if event not in ADDED[host]}
    for (group,) in settings["hooks"].values():
        group["hooks"][0]["command"] += option
    put(machine, FILES[host], json.dumps(settings, indent=2))
    return settings["hooks"]


@pytest.mark.parametrize("host", FILES)
def test_a_refresh_adds_them_with_the_options_that_the_host_was_wired_with(laptop, host):
    state, vault = str(laptop.home / "other state"), ' --vault "$HOME/work vault"'
    before = wire_as_before(laptop, host, vault, MEMVAULT_HOME=state)
    (laptop.home / ".cursor").mkdir()
    for _ in range(2):
        laptop.run("install", "--refresh")
        hooks = settings_of(laptop, host)["hooks"]
        assert {event: hooks.pop(event) for event in before} == before
        assert {event: group.get("matcher") for event, (group,) in hooks.items()} == ADDED[host]
        for (group,) in hooks.values():
            command = group["hooks"][0]["command"]
            assert f" --home {shlex.quote(state)}" in command and command.endswith(vault)
    assert not list((laptop.home / ".cursor").iterdir())


@pytest.mark.parametrize("host", FILES)
def test_the_doctor_misses_them_and_adds_them(laptop, host):
    laptop.run("config", "set", "backend", "off")
    wire_as_before(laptop, host)
    if host == "codex":
        trust_hooks(laptop)
    expect(laptop, f"FAIL {host}", "hooks: incomplete")
    assert is_fixed(laptop, host) == (host != "codex")
    assert set(ADDED[host]) < set(settings_of(laptop, host)["hooks"])
    assert all("Hooks need review" in line for line in faults(laptop, host))


def test_another_tools_hook_for_the_same_command_is_left_as_it_was(laptop):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit-log"}]}
    original = json.dumps({"hooks": {"PostToolUse": [theirs]}})
    file = put(laptop, FILES["claude-code"], original)
    laptop.run("install")
    assert parsed(file)["hooks"]["PostToolUse"][0] == theirs and len(parsed(file)["hooks"]["PostToolUse"]) == 2
    laptop.run("uninstall")
    assert file.read_text() == original
