"""The hooks and the plugin, fired as each wired host fires them."""

import json
import os
import shlex
import subprocess

import pytest

from memvault import __version__
from support.agent import serving
from support.hosts import hide_agents, parsed
from support.machine import CHECKOUT


@pytest.fixture
def hooked(new_machine):
    fresh = hide_agents(new_machine("my laptop"))
    fresh.run("install", *(f"--host={name}" for name in ("claude-code", "codex", "gemini", "cursor")))
    fresh.run("remember", "Never touch the ledger table", "--pin", "--project", "shop")
    (fresh.home / "shop").mkdir()
    return fresh


def fire(machine, file, event, **payload):
    (entry,) = parsed(machine.home / file)["hooks"][event]
    command = entry.get("command") or entry["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": event} | payload)
    options = {"env": machine.env | {"PATH": ""}, "cwd": machine.home, "capture_output": True, "text": True}
    done = subprocess.run(command, shell=True, input=payload, timeout=20, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout) if done.stdout else None


def test_each_hook_answers_in_its_hosts_format(hooked):
    shop = str(hooked.home / "shop")
    answer = fire(hooked, ".codex/hooks.json", "SessionStart", session_id="c", cwd=shop)["hookSpecificOutput"]
    assert answer["hookEventName"] == "SessionStart" and "ledger table" in answer["additionalContext"]

    cursor = {"conversation_id": "u", "workspace_roots": [shop], "transcript_path": None}
    assert parsed(hooked.home / ".cursor/hooks.json")["version"] == 1
    answer = fire(hooked, ".cursor/hooks.json", "sessionStart", **cursor)
    assert list(answer) == ["additional_context"] and "ledger table" in answer["additional_context"]
    assert fire(hooked, ".cursor/hooks.json", "stop", **cursor) == {}

    gemini = {"session_id": "g", "cwd": shop, "prompt": "Good morning"}
    assert fire(hooked, ".gemini/settings.json", "SessionStart", **gemini) is None
    answer = fire(hooked, ".gemini/settings.json", "BeforeAgent", **gemini)["hookSpecificOutput"]
    assert answer["hookEventName"] == "BeforeAgent" and answer["additionalContext"].count("ledger table") == 1
    assert fire(hooked, ".gemini/settings.json", "BeforeAgent", **gemini) is None
    assert fire(hooked, ".gemini/settings.json", "SessionEnd", **gemini) is None
    assert not list((hooked.state / "opened").iterdir())


def test_cursor_is_told_once_although_it_runs_claude_codes_hooks_too(hooked):
    cursor = {"conversation_id": "u", "workspace_roots": [str(hooked.home / "shop")]}
    assert fire(hooked, ".claude/settings.json", "SessionStart", **cursor) is None
    hooked.run("uninstall", "--host", "cursor")
    assert "ledger table" in fire(hooked, ".claude/settings.json", "SessionStart", **cursor)["additional_context"]


def test_the_plugins_hooks_work_alone_and_step_aside_for_the_installed_ones(hooked):
    def start():
        plugin = CHECKOUT / ".claude-plugin" / "memvault"
        (group,) = parsed(plugin / "hooks" / "hooks.json")["hooks"]["SessionStart"]
        command = shlex.split(group["hooks"][0]["command"].replace("${CLAUDE_PLUGIN_ROOT}", str(plugin)))
        payload = json.dumps({"session_id": "p", "cwd": str(hooked.home / "shop")})
        return subprocess.run(command, input=payload, env=hooked.env, capture_output=True, text=True, check=True).stdout

    assert start() == ""
    hooked.run("uninstall")
    assert "ledger table" in start()
    hooked.wait_for_worker()
    os.unlink(hooked.state / "python")
    assert "until memvault is installed" in json.loads(start())["systemMessage"]


def test_the_plugin_has_the_packages_version():
    """Claude Code updates its copy of a plugin only when this changes."""
    assert parsed(CHECKOUT / ".claude-plugin/memvault/.claude-plugin/plugin.json")["version"] == __version__


def test_the_summary_that_the_command_asks_for_can_be_saved_in_mid_session(hooked):
    details = {"title": "Cents", "tags": ["money"], "decisions": ["Integers"], "files": ["cart.py"]}
    with serving(hooked) as agent:
        hooked.wait_for_worker()
        running = hooked.transcript().talk("Move the prices to cents", "Done").save()
        agent.call("save", text="Prices are in cents.", kind="summary", session=running.session_id, **details)
    assert [note["title"] for note in hooked.notes("--kind", "summary")] == ["Cents"]
