"""Sessions go from machine to machine and from agent to agent, with the real clients against a strict model."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
from conftest import CLIENT, need

from memvault.system import worker_process
from support import scripted_model, scripted_models
from support.clients import CLIENTS, ISOLATED, can_isolate
from support.hosts import put, trust_hooks
from support.machine import MEMVAULT, wait_until
from support.resuming import clone

pytestmark = pytest.mark.client

MODELS = {"claude-code": scripted_model} | dict.fromkeys(CLIENTS, scripted_models)


def set_up(machine, remote, path, *hosts):
    """Give a machine a checkout, the clients on its PATH, and memvault."""
    need(CLIENT and all(CLIENTS[host].command for host in hosts), "a client isn't installed; .ci/run does that")
    need(can_isolate(), "the clients can't be cut off from the network here")
    machine.checkout = clone(machine, path)
    machine.env |= {"PATH": f"{machine.home}/bin:{machine.env['PATH']}", "TERM": "xterm-256color", "SHELL": "/bin/bash"}
    for name, command in {"claude": [CLIENT], **{host: CLIENTS[host].command for host in hosts}}.items():
        put(machine, f"bin/{name}", f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        (machine.home / "bin" / name).chmod(0o755)
    for host in hosts:
        CLIENTS[host].set_up(machine)
        machine.env |= CLIENTS[host].variables
    put(machine, ".claude/settings.json", json.dumps({"permissions": {"defaultMode": "default", "allow": ["Bash"]}}))
    machine.run("install", "--remote", remote, "--yes")
    if "codex" in hosts:
        trust_hooks(machine)
    return machine


def isolated(machine, host, *command):
    return [*ISOLATED, sys.executable, "-P", MODELS[host].__file__, str(machine.home / "requests.json"), *command]


def run(machine, host, *command):
    """Run a command against the model, and return the conversation in its last real request."""
    options = {"cwd": machine.checkout, "env": machine.env, "capture_output": True, "text": True, "timeout": 180}
    done = subprocess.run(isolated(machine, host, *command), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    machine.wait_for_worker()
    requests = [each for each in json.loads((machine.home / "requests.json").read_text()) if each.get("tools")]
    return json.dumps([requests[-1].get(key) for key in ("messages", "input", "contents")]) if requests else done.stdout


def go_on(machine, ref, host, prompt):
    """Resume a session and say something in it. Return what `resume` answered, and what the model got."""
    answer = json.loads(run(machine, host, *MEMVAULT, "resume", ref, "--host", host, "--print", "--json"))
    program, *arguments = answer["command"]
    words = {
        "claude-code": [*arguments, "-p", prompt],
        "codex": ["exec", *arguments, prompt],
        "gemini": [*arguments, "-m", "gemini-2.5-pro", "-p", prompt],
        "opencode": ["run", *arguments, prompt],
    }
    seen = run(machine, host, program, *words[host])
    machine.run("scan")
    machine.run("sync")
    return answer, seen


def begin(machine):
    """Capture a session with every kind of call, and return its id."""
    transcript = machine.transcript(cwd=machine.checkout).user("The pelican rollout moves to Thursday.")
    transcript.block({"type": "thinking", "thinking": "Hmm, tides.", "signature": ""})
    file = str(machine.checkout / "tides.py")
    transcript.tool("Read", "LOW = 1", file_path=file).tool("Edit", "", file_path=file, old_string="1", new_string="2")
    transcript.tool("Write", "", file_path=f"{file}i", content="LOW: int")
    transcript.tool("Bash", "1 failed: barnacle", True, command=f"pytest {file}")
    transcript.tool("mcp__tracker__find issue", "TIDE-7", query="tides").assistant("The walrus agrees.")
    transcript.user("/review the lot").call("never-answered", "Bash", command="sleep 900").save()
    machine.run("scan")
    machine.run("sync")
    return transcript.session_id


def places(machine, word):
    """Return how many turns search finds with a word."""
    return len(machine.hits(word))


def test_a_conversation_goes_back_and_forth_between_claude_code_and_codex_on_two_machines(new_machine, remote):
    laptop = set_up(new_machine("laptop"), remote, "shop", "codex")
    desktop = set_up(new_machine("desk top"), remote, "src/the shop", "codex")
    run(laptop, "claude-code", "claude", "-p", f"Good morning, the pelican is in {laptop.checkout}/birds.py")
    (first,) = laptop.notes("--kind", "session")

    answer, seen = go_on(laptop, first["id"], "claude-code", "The heron comes second.")
    assert (answer["session_id"], answer["rebuilt"]) == (first["session_id"], False) and "pelican" in seen

    (desktop.home / "x").write_text("echo limpet")
    _, seen = go_on(desktop, first["id"], "codex", "The osprey comes third. Please run: x.")
    assert f"{desktop.checkout}/birds.py" in seen and "heron comes second" in seen and "is rebuilt" in seen

    _, seen = go_on(laptop, first["id"], "claude-code", "The puffin comes fourth.")
    order = [seen.index(word) for word in ("is rebuilt", "heron comes", "osprey comes", "limpet", "puffin comes")]
    assert order == sorted(order) and '"tool_result"' in seen and seen.count("is rebuilt") == 1

    _, seen = go_on(desktop, first["id"], "claude-code", "The gannet comes fifth.")
    assert "puffin comes fourth" in seen
    _, seen = go_on(laptop, first["id"], "codex", "The curlew comes sixth.")
    assert all(f"{word} comes" in seen for word in ("heron", "osprey", "puffin", "gannet"))

    for machine in (laptop, desktop):
        machine.stop_retries()
        shutil.rmtree(machine.state)
        machine.run("scan")
        machine.run("sync")
        words = ("pelican", "heron", "osprey", "limpet", "puffin", "gannet", "curlew")
        assert {word: places(machine, word) for word in words} == dict.fromkeys(words, 1)
        assert "is rebuilt" not in machine.text()


@pytest.mark.parametrize("host", MODELS)
def test_every_kind_of_call_reaches_the_model_and_only_the_new_turns_are_captured(new_machine, remote, host):
    laptop = set_up(new_machine("laptop"), remote, "shop")
    # Claude Code names a folder's sessions in another way once its path is long.
    desktop = set_up(new_machine("desktop"), remote, f"{'dé🦆per ' * 22 + 'x'}/shop", *{host} & set(CLIENTS))
    ref = begin(laptop)
    answer, seen = go_on(desktop, ref, host, "And the heron migration is off.")
    for text in ("pelican rollout", "barnacle", "TIDE-7", "walrus agrees", "review the lot", "sleep 900"):
        assert text in seen
    history = seen[seen.index("is rebuilt") : seen.index("sleep 900")]  # the start context quotes the note as it is
    assert str(laptop.checkout) not in history and "/shop/tides.py" in history and "Hmm, tides" not in seen

    again, seen = go_on(desktop, ref, host, "So is the osprey count.")
    assert (again["session_id"], again["rebuilt"]) == (answer["session_id"], False) and "walrus agrees" in seen
    copy = desktop.json("show", answer["session_id"])
    assert [turn["text"] for turn in copy["turns"][::2]] == [
        "And the heron migration is off.",
        "So is the osprey count.",
    ]
    assert copy["resumed_from"] == laptop.json("show", ref)["id"]
    assert [places(desktop, word) for word in ("barnacle", "heron", "osprey")] == [1, 1, 1]


def test_a_fork_of_a_resumed_copy_does_not_capture_the_rebuilt_turns_either(new_machine, remote):
    laptop, desktop = (set_up(new_machine(name), remote, "shop") for name in ("laptop", "desktop"))
    answer, _ = go_on(desktop, begin(laptop), "claude-code", "And the heron migration is off.")
    run(desktop, "claude-code", *answer["command"], "--fork-session", "-p", "Unless the osprey returns.")
    desktop.run("scan")
    assert [places(desktop, word) for word in ("barnacle", "osprey")] == [1, 1]


@pytest.mark.parametrize("host", MODELS)
def test_it_starts_the_interactive_display_with_the_history_on_screen(new_machine, remote, host):
    need(shutil.which("tmux"), "tmux isn't installed")
    laptop = set_up(new_machine("laptop"), remote, "shop")
    desktop = set_up(new_machine("desktop"), remote, "shop", *{host} & set(CLIENTS))
    ref = begin(laptop)
    desktop.env["GEMINI_MODEL"] = "gemini-2.5-pro"  # or it asks another model to choose one
    settings = desktop.home / ".claude.json"
    accepted = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["made-up-for-the-test"]},
        "projects": {str(desktop.checkout): {"hasTrustDialogAccepted": True}},
    }
    settings.write_text(json.dumps(json.loads(settings.read_text()) | accepted))
    if host == "codex":
        with (desktop.home / ".codex" / "config.toml").open("a") as file:
            file.write(f'\n[projects."{desktop.checkout}"]\ntrust_level = "trusted"\n')

    def tmux(*arguments):
        command = ["tmux", "-S", "terminal", *arguments]
        return subprocess.run(command, cwd=desktop.home, env=desktop.env, capture_output=True, text=True).stdout

    def wait_for(text):
        def is_shown():
            time.sleep(0.5)
            screen = tmux("capture-pane", "-p", "-J", "-S", "-500")
            if "Use existing model" in screen:  # Codex advertises its newest
                tmux("send-keys", "2")
            return text in screen

        wait_until(is_shown, 120)

    # It is started outside the checkout, and the model's script gives it no input unless that is put back.
    command = isolated(desktop, host, "sh", "-c", 'exec "$@" <&1', "sh", *MEMVAULT, "resume", ref, "--host", host)
    own_processes = "unshare", "--pid", "--kill-child", "--mount-proc"  # Codex's daemon would outlive the test
    command[len(ISOLATED) : len(ISOLATED)] = own_processes
    tmux("new-session", "-d", "-x", "160", "-y", "120", *command)
    try:
        wait_for("The walrus agrees.")
        wait_for("The pelican rollout moves to Thursday.")
        tmux("send-keys", "-l", "And the heron migration is off.")
        wait_for("And the heron migration is off.")
        tmux("send-keys", "Enter")
        wait_for(MODELS[host].ANSWER)
    finally:
        print(tmux("capture-pane", "-p", "-J", "-S", "-500"))
        os.kill(int(tmux("display-message", "-p", "#{pane_pid}")), signal.SIGKILL)
    wait_until(lambda: not tmux("list-panes"))
    for request in worker_process.waiting(str(desktop.state)):  # its worker was killed with the client
        os.unlink(request)
    desktop.run("scan")
    assert [places(desktop, word) for word in ("barnacle", "heron")] == [1, 1]
