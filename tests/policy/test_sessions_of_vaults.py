"""What hooks and MCP tools give a session on a machine with several vaults."""

import json
import subprocess
import sys
import uuid
from unittest import mock

import pytest
from policy_steps import agent_in, hook

from support.known_fix import ERROR, FAILING, meet_the_error, names_the_fix
from support.machine import MEMVAULT
from support.vaults import BLOG, SHOP, add_work, anywhere_in, checkout, run_in, session_in, vault_of


@pytest.fixture
def shop(machine):
    machine.run("config", "set", "backend", "off")
    add_work(machine)
    return checkout(machine, SHOP)


def opening(machine, folder, *options, **payload):
    told = hook(machine, "session-start", *options, cwd=folder, source="startup", **payload)
    machine.wait_for_worker()
    return told


def test_a_work_session_gets_the_global_pins_and_no_stale_ones(machine, shop):
    machine.run("remember", "acmememory", "--project", SHOP)
    machine.run("remember", "unpinnedword", "--global")
    machine.run("remember", "blogword", "--project", BLOG, "--pin")
    pin = machine.json("remember", "firstpin", "--global", "--pin")
    for _ in range(2):  # built, then stored
        told = opening(machine, shop)
        assert "acmememory" in told and "firstpin" in told and "unpinnedword" not in told and "blogword" not in told
    assert "firstpin" in hook(machine, "subagent-start", cwd=shop)
    assert "acme" not in opening(machine, checkout(machine, BLOG))
    machine.edit(pin["path"], "\nfirstpin", "\neditedpin")
    assert "editedpin" in opening(machine, shop, session_id="running")
    machine.run("remember", "secondpin", "--global", "--pin")
    assert "secondpin" in hook(machine, "prompt", cwd=shop, session_id="running", prompt="Go on")
    assert "secondpin" in opening(machine, shop)
    machine.run("forget", pin["id"], "--yes")
    assert "editedpin" not in opening(machine, shop)
    machine.run("config", "set", "global_from_default", "false")
    assert "secondpin" not in opening(machine, shop)


def test_a_work_session_gets_the_global_instructions(machine, shop):
    machine.run("config", "set", "propose_memories", "false")
    opening(machine, shop)
    for number in range(6):
        said = f"Fix bug {number}", "Done", "Never use emojis in commit messages.", "Ok"
        session_in(machine, machine.home / f"hobby{number % 3}", *said, start=f"2026-03-0{number + 1}T09:00:00")
    machine.run("scan")
    assert "emojis" in opening(machine, shop)
    assert "emojis" not in run_in(shop, machine, "lessons", "--rules").stdout
    machine.run("lessons", "dismiss", machine.json("lessons")["lessons"][0]["id"])
    assert "emojis" not in opening(machine, shop)


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini", "opencode", "cursor"])
def test_every_hosts_hooks_use_the_vault_of_the_folder(machine, shop, host):
    machine.run("remember", "acmememory", "--project", SHOP)
    payload = {"cwd": shop, "session_id": "one", "workspace_roots": [shop], "prompt": "Hello"}
    told = "".join(hook(machine, event, "--host", host, **payload) for event in ("session-start", "prompt"))
    assert "acmememory" in told


def test_a_session_keeps_its_vault_when_it_changes_folder(machine, shop):
    blog = checkout(machine, BLOG)
    opening(machine, blog, session_id="personal")
    machine.run("remember", "acmememory about pelican migrations", "--project", SHOP, "--pin")
    assert "acme" not in hook(machine, "prompt", cwd=shop, session_id="personal", prompt="pelican migrations")
    assert "acme" not in hook(machine, "subagent-start", cwd=shop, session_id="personal")
    assert "acmememory" not in run_in(shop, machine, "search", "pelican", CLAUDE_CODE_SESSION_ID="personal").stdout
    assert "acmememory" in run_in(shop, machine, "search", "pelican").stdout


def test_a_session_started_with_a_vaults_name_is_captured_there(machine, shop):
    machine.run("remember", "acmememory", "--global", "--vault", "work")
    session = session_in(machine, machine.home / "scratch", "acmeprompt", "Ok")
    told = opening(machine, session.common["cwd"], session_id=session.session_id, variables={"MEMVAULT_VAULT": "work"})
    assert "acmememory" in told and "acmeprompt" in vault_of(machine).text() and not anywhere_in(machine, "acmeprompt")


def test_a_session_without_its_vault_is_told_so_and_sees_nothing_personal(machine, shop):
    machine.run("remember", "globalpin", "--global", "--pin")
    machine.run("remember", "unpinnedword", "--global")
    machine.run("vaults", "remove", "work")
    killed, session = session_in(machine, shop, "acmekilled", "Ok"), session_in(machine, shop, "acmeprompt", "Ok")
    told = opening(machine, shop, session_id=session.session_id, transcript_path=session.path)
    assert "memvault vaults add work" in told and "globalpin" in told
    assert "unpinnedword" not in told and "acmekilled" not in told and killed.session_id not in machine.text()
    with agent_in(machine, shop) as agent:
        assert "vaults add work" in agent.call("search", fails=True, query="unpinnedword")
        assert "vaults add work" in agent.call("save", fails=True, text="acmesave", kind="fact", project="global")


def test_an_uncaptured_transcript_of_another_vault_is_not_digested(machine, shop):
    blog = checkout(machine, BLOG)
    own, stray = session_in(machine, blog), session_in(machine, shop, "acmekilled", "Ok")
    stray.path.rename(own.path.with_name(stray.path.name))
    assert "acmekilled" not in opening(machine, blog, session_id=own.session_id, transcript_path=own.path)


def test_tools_save_by_project_and_follow_a_route_that_is_added_meanwhile(machine):
    machine.run("config", "set", "backend", "off")
    shop, work = checkout(machine, SHOP), vault_of(machine)
    pin = machine.json("remember", "globalpin", "--global", "--pin")
    personal = machine.json("remember", "blogmemory", "--project", BLOG)
    with agent_in(machine, shop) as agent:
        assert "blogmemory" in agent.call("search", query="blogmemory")
        add_work(machine)
        agent.call("read", fails=True, ids=personal["id"])
        assert "globalpin" in agent.call("read", ids=pin["id"]) and "globalpin" in agent.call("context")
        agent.call("forget", fails=True, ids=pin["id"])
        agent.call("save", text="acmeown", kind="fact")
        agent.call("save", text="acmeglobal", kind="fact", project="global")
        assert "vault default" in agent.call("save", text="blogsaved", kind="fact", project="blog")
    with agent_in(machine, checkout(machine, BLOG)) as agent:
        assert "acmeown" not in agent.call("save", text="acmeown again", kind="fact", project=SHOP)
    assert all(
        word in work.text() and not anywhere_in(machine, word) for word in ("acmeown", "acmeglobal", "own again")
    )
    assert "blogsaved" in machine.text() and "blog" not in work.text()


def test_a_hook_within_a_turn_reads_only_the_sessions_record(machine, shop):
    opening(machine, shop, session_id="one")
    command = [sys.executable, "-X", "importtime", *MEMVAULT[1:], "hook", "tool-failed"]
    done = subprocess.run(command, input='{"session_id": "one"}', env=machine.env, capture_output=True, text=True)
    assert "hook.session_vault" in done.stderr and "memvault.config" not in done.stderr


def test_a_work_sessions_opening_is_stored_like_any_other(machine, shop):
    machine.run("remember", "globalpin", "--global", "--pin")
    command = [sys.executable, "-X", "importtime", *MEMVAULT[1:], "hook", "session-start"]

    def is_stored():
        payload = json.dumps({"session_id": str(uuid.uuid4()), "cwd": str(shop)})
        done = subprocess.run(command, input=payload, env=machine.env, capture_output=True, text=True)
        machine.wait_for_worker()
        assert "globalpin" in done.stdout
        return "core.context.build" not in done.stderr

    assert any(is_stored() for _ in range(5))  # a file that has only just changed isn't trusted


def test_a_known_fix_stays_in_its_vault(machine, shop):
    machine.run("vaults", "add", "work", "--folder", "/home/dev/shop")
    with mock.patch.dict(machine.env, MEMVAULT_VAULT="work"):
        ids = meet_the_error(machine, "/home/dev/shop")
    failure = {"tool_name": "Bash", "tool_input": {"command": FAILING}, "error": f"Exit code 2\n{ERROR}"}
    for _ in range(2):  # worked out, then stored
        for folder, is_told in (("/home/dev/shop", True), ("/home/other/shop", False)):
            told = hook(machine, "tool-failed", cwd=folder, hook_event_name="PostToolUseFailure", **failure)
            assert names_the_fix(told, ids) if is_told else not told
        opening(machine, shop)
