"""One memory for every agent, with the real Codex, Gemini CLI and opencode against a scripted model."""

import json
import shlex

import pytest
from conftest import CLIENT, need
from test_real_client import converse

from support.clients import CLIENTS, MODULES, can_isolate
from support.hosts import trust_hooks
from support.machine import MEMVAULT, git
from support.scripted_models import ANSWER, tool_results

pytestmark = pytest.mark.client


def wired(machine, host):
    need(CLIENTS[host].command, f"{host} isn't in {MODULES}; .ci/run installs it, or set MEMVAULT_TEST_CLIENTS")
    need(can_isolate(), "the client can't be cut off from the network here")
    git(machine.home, "init", "--quiet", "shop")
    git(machine.home / "shop", "remote", "add", "origin", "git@github.com:acme/shop.git")
    (machine.home / ".claude").mkdir()
    CLIENTS[host].set_up(machine)
    machine.run("install")
    if host == "codex":  # how long it waits for the server, which a busy machine can outlast
        config = machine.home / ".codex" / "config.toml"
        config.write_text(config.read_text().replace("grace_ms = 5000", "grace_ms = 30000"))
    return CLIENTS[host]


@pytest.mark.parametrize("host", CLIENTS)
def test_it_recalls_what_was_said_in_claude_code_and_is_captured_in_turn(new_machine, host):
    need(CLIENT, "Claude Code isn't installed; set MEMVAULT_TEST_CLAUDE to its program")
    machine = new_machine("my laptop")
    client = wired(machine, host)
    if host == "codex":
        trust_hooks(machine)
    machine.run("remember", "Never touch the ledger table", "--pin", "--global")
    converse(machine, "The pelican rollout moves to Thursday because of the tide tables.")

    requests = client.say(machine, "Please recall: pelican rollout.")
    assert "because of the tide tables" in json.dumps(tool_results(requests[-1]))
    first = next(request for request in requests if request.get("tools"))
    assert "Never touch the ledger table" in json.dumps(first), "the start hook's context is in the first request"

    requests = client.say(machine, "And the heron migration is off.", resume=True)
    assert "Please recall: pelican rollout." in json.dumps(requests[-1]), "our context must not cost the user a prompt"

    # No scan is run: the hooks alone captured it.
    (note,) = machine.hits("heron migration", "--host", host, "--kind", "session", "--limit", 1)
    assert note["project"] == "github.com/acme/shop"
    turns = machine.json("show", note["id"])["turns"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 2
    assert [turn["text"] for turn in turns[::2]] == [
        "Please recall: pelican rollout.",
        "And the heron migration is off.",
    ]
    assert all(ANSWER in turn["text"] for turn in turns[1::2])
    captured = (machine.vault / note["path"]).read_text()
    assert "ledger table" not in captured and "tide tables" not in captured, "what memvault said isn't captured again"
    assert "heron migration is off" in json.dumps(converse(machine, "recall: heron migration")[-1]["messages"][-2:])


@pytest.mark.parametrize("host", CLIENTS)
def test_what_it_saves_is_linked_to_its_session_and_not_to_an_outer_one(new_machine, host):
    machine = new_machine("my laptop")
    client = wired(machine, host)
    if host == "codex":
        trust_hooks(machine)
    (machine.home / "saves").write_text(
        f"{shlex.join(MEMVAULT)} remember 'Typed in the shell'\n{shlex.join(MEMVAULT)} handoff save 'Next the cart'\n"
    )
    machine.env["CLAUDE_CODE_SESSION_ID"] = "the-agent-that-started-this-one"
    client.say(machine, "Please save: Said to the server. Please run: saves.")
    requests = client.say(machine, "Please save: Said after resuming.", resume=True)

    (session,) = machine.notes("--kind", "session")
    links = {note["title"]: note["session_id"] for note in machine.notes() if note["kind"] != "session"}
    titles = ("Said to the server", "Typed in the shell", "Next the cart", "Said after resuming")
    assert links == dict.fromkeys(titles, session["session_id"]), tool_results(requests[-1])


def test_codex_runs_the_hooks_just_when_doctor_says_that_they_are_trusted(new_machine):
    machine = new_machine("laptop")
    client = wired(machine, "codex")
    machine.run("remember", "Never touch the ledger table", "--pin", "--global")
    for is_trusted in (False, True):
        if is_trusted:
            trust_hooks(machine)
        assert ("ledger table" in json.dumps(client.say(machine, "Good morning"))) == is_trusted
        assert ("Hooks need review" not in machine.run("doctor").stdout) == is_trusted


@pytest.mark.parametrize("host", CLIENTS)
def test_on_a_second_machine_it_starts_from_the_work_that_was_just_pushed(pair, host):
    laptop, desktop = pair
    client = wired(desktop, host)
    if host == "codex":
        trust_hooks(desktop)
    git(laptop.home, "init", "--quiet", "shop")
    git(laptop.home / "shop", "remote", "add", "origin", "git@github.com:acme/shop.git")
    for day, goal in enumerate(("Paint the old shed", "Move the prices to cents"), 1):
        desktop.run("sync")  # so it has the first session, and not the second
        laptop.work(goal, cwd=laptop.home / "shop", start=f"2026-03-0{day}T09:00:00")
        laptop.run("sync")
    desktop.git("config", "remote.origin.uploadpack", "sleep 1; git-upload-pack")  # as over a network

    first = json.dumps(next(request for request in client.say(desktop, "Where were we?") if request.get("tools")))
    assert "Goal: Move the prices to cents" in first and "Goal: Paint the old shed" not in first
