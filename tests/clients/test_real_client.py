"""The main job, with the real Claude Code client in a network namespace that has only loopback."""

import json
import subprocess
import sys

import pytest
from conftest import CLIENT, need

from support import scripted_model
from support.clients import ISOLATED, can_isolate
from support.hosts import put
from support.machine import MEMVAULT, git

pytestmark = pytest.mark.client

SESSION = "22222222-2222-4222-8222-222222222222"


@pytest.fixture(autouse=True)
def client():
    need(CLIENT, "Claude Code isn't installed; set MEMVAULT_TEST_CLAUDE to its program")
    need(can_isolate(), "the client can't be cut off from the network here")


def set_up(machine, remote, clone_url):
    settings = machine.home / ".claude" / "settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"permissions": {"defaultMode": "default", "allow": ["mcp__memvault"]}}))
    git(machine.home, "init", "--quiet", "shop")
    git(machine.home / "shop", "remote", "add", "origin", clone_url)
    machine.run("install", "--remote", remote, "--yes")


def converse(machine, prompt):
    return with_scripted_model(machine, CLIENT, "-p", prompt)


def with_scripted_model(machine, *command):
    log = machine.home / "requests.json"
    done = subprocess.run(
        [*ISOLATED, sys.executable, "-P", scripted_model.__file__, log, *command],
        cwd=machine.home / "shop",
        env=machine.env | {"TERM": "xterm-256color", "SHELL": "/bin/bash"},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    machine.wait_for_worker()
    return json.loads(log.read_text())


def test_a_session_on_one_machine_is_found_by_the_agent_on_another(new_machine, remote):
    laptop, desktop = new_machine("laptop"), new_machine("desk top")
    set_up(laptop, remote, "git@github.com:acme/shop.git")
    set_up(desktop, remote, "https://github.com/acme/shop")

    converse(laptop, "The pelican rollout moves to Thursday because of the tide tables.")
    assert git(remote, "grep", "-l", "tide tables", "HEAD")
    assert git(remote, "grep", "-l", scripted_model.ANSWER, "HEAD")

    # No command is run on the second machine: its own start hook pulls.
    requests = converse(desktop, "recall: pelican rollout")
    results = [block for block in scripted_model.blocks_of(requests[-1]) if block["type"] == "tool_result"]
    assert "moves to Thursday because of the tide tables" in json.dumps(results)

    assert [note["project"] for note in desktop.notes()] == ["github.com/acme/shop"] * 2
    assert desktop.text().count("tide tables.") == 1, "what search returned must not be captured again"


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("content", ['{"numStartups": 3}', ""])
def test_the_client_finds_the_server_when_it_has_an_old_config_file(new_machine, is_moved, content):
    machine = new_machine("laptop")
    put(machine, "profile/.config.json" if is_moved else ".claude/.config.json", content)
    machine.env |= {"CLAUDE_CONFIG_DIR": str(machine.home / "profile")} if is_moved else {}

    def servers():
        options = {"env": machine.env, "cwd": machine.home, "stdin": subprocess.DEVNULL, "timeout": 120}
        return subprocess.run([*ISOLATED, CLIENT, "mcp", "list"], capture_output=True, text=True, **options).stdout

    machine.run("install", "--host", "claude-code")
    assert "memvault: " in servers()
    machine.wait_for_worker()
    machine.run("uninstall")
    assert "No MCP servers" in servers()


def test_a_pin_and_unfinished_work_reach_the_model_on_the_other_machine(new_machine, remote):
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    for machine in (laptop, desktop):
        set_up(machine, remote, "git@github.com:acme/shop.git")
    laptop.run("remember", "Never touch the ledger table", "--pin", "--global")
    converse(laptop, "Move the prices to integer cents, starting with the cart.")

    # Nobody syncs. What the start hook's pull brings too late for the first prompt comes with the next.
    first = with_scripted_model(desktop, CLIENT, "-p", "Good morning", "--session-id", SESSION)
    second = with_scripted_model(desktop, CLIENT, "-p", "Carry on", "--resume", SESSION)
    seen = json.dumps([first, second])
    assert "Never touch the ledger table" in seen and "Goal: Move the prices to integer cents" in seen
    assert desktop.text().count("Goal:") == 0, "what a hook injected must not be captured"


def test_a_save_just_after_clear_is_linked_to_the_new_session(new_machine, remote):
    machine = new_machine("laptop")
    set_up(machine, remote, "git@github.com:acme/shop.git")
    prompts = ("Good morning", "/clear", "save: The walrus is let go")
    lines = (json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}) for prompt in prompts)
    (machine.home / "prompts").write_text("\n".join(lines) + "\n")
    streaming = '"$0" -p --verbose --input-format stream-json --output-format stream-json <"$HOME/prompts"'
    with_scripted_model(machine, "sh", "-c", streaming, CLIENT)
    (fact,) = machine.notes("--kind", "fact")
    turns = json.dumps(machine.json("show", fact["session_id"])["turns"])
    assert "walrus" in turns and "Good morning" not in turns


def test_the_summarizer_runs_the_client_once_with_no_tools_and_is_not_captured(new_machine, remote):
    machine = new_machine("laptop")
    set_up(machine, remote, "git@github.com:acme/shop.git")
    machine.capture("Finance wants every price in whole cents", "Converted.")
    (machine.home / ".local" / "bin").mkdir(parents=True)
    machine.env["PATH"] = f"{machine.home}/.local/bin:{machine.env['PATH']}"
    (machine.home / ".local" / "bin" / "claude").symlink_to(CLIENT)
    machine.run("config", "set", "summarizer", "claude")
    (request,) = with_scripted_model(machine, *MEMVAULT, "summarize")
    assert not request.get("tools") and "whole cents" in json.dumps(request["messages"])
    assert not (machine.state / "worker.lock").exists(), "no hook and no server of ours ran"
    machine.run("scan")
    assert sorted(note["kind"] for note in machine.notes()) == ["handoff", "session", "summary"]
