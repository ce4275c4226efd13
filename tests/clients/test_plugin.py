"""Claude Code's commands, allowed tools and plugin, with the real client."""

import json
import subprocess

import pytest
from conftest import CLIENT, need
from test_real_client import converse, with_scripted_model

from support import scripted_model
from support.clients import ISOLATED, can_isolate
from support.machine import CHECKOUT, git

pytestmark = pytest.mark.client

SESSION = "33333333-3333-4333-8333-333333333333"


@pytest.fixture
def laptop(new_machine):
    need(CLIENT, "Claude Code isn't installed; set MEMVAULT_TEST_CLAUDE to its program")
    need(can_isolate(), "the client can't be cut off from the network here")
    machine = new_machine("my laptop")
    git(machine.home, "init", "--quiet", "shop")
    (machine.home / ".claude").mkdir()
    (machine.home / ".claude" / "settings.json").write_text('{"permissions": {"defaultMode": "default"}}')
    machine.transcript().talk("The pelican rollout follows the tide tables", "Yes").save()
    return machine


def plugin(machine, *arguments):
    command = [*ISOLATED, CLIENT, "plugin", *arguments]
    options = {"env": machine.env, "cwd": machine.home, "stdin": subprocess.DEVNULL, "timeout": 120}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def search_tools(request):
    return [tool["name"] for tool in request["tools"] if "memvault" in tool["name"] and tool["name"].endswith("search")]


def results(requests):
    return json.dumps([block for block in scripted_model.blocks_of(requests[-1]) if block["type"] == "tool_result"])


def test_search_needs_no_permission_and_the_commands_expand(laptop):
    laptop.run("install", "--host", "claude-code")
    assert "follows the tide tables" in results(converse(laptop, "recall: pelican rollout"))
    summary = with_scripted_model(laptop, CLIENT, "-p", "/session-summary the tides", "--session-id", SESSION)
    sent = json.dumps(summary[-1]["messages"])
    assert "Summarize this session" in sent and f"`{SESSION}`" in sent and "Managed by memvault" not in sent
    assert "Save a handoff" in json.dumps(converse(laptop, "/handoff"))
    assert "If a topic follows" in json.dumps(converse(laptop, "/session-context tides"))


@pytest.mark.parametrize("folder", [CHECKOUT, CHECKOUT / ".claude-plugin" / "memvault"], ids=["marketplace", "plugin"])
def test_it_is_valid(laptop, folder):
    assert plugin(laptop, "validate", folder).rstrip().endswith("Validation passed")


def test_the_plugin_does_what_install_does_and_nothing_twice(laptop):
    laptop.run("install", "--host", "generic")
    laptop.run("scan")
    laptop.run("remember", "Never touch the ledger table", "--pin", "--global")
    plugin(laptop, "marketplace", "add", CHECKOUT)
    plugin(laptop, "install", "memvault@memvault")

    requests = converse(laptop, "recall: pelican rollout")
    assert search_tools(requests[0]) == ["mcp__plugin_memvault_memvault__search"]
    assert json.dumps(requests[0]).count("Never touch the ledger table") == 1
    assert "follows the tide tables" in results(requests)
    assert "recall: pelican rollout" in laptop.text()
    assert "Save a handoff" in json.dumps(converse(laptop, "/memvault:handoff"))

    laptop.run("install", "--host", "claude-code")
    (request,) = converse(laptop, "Good morning")
    assert search_tools(request) == ["mcp__memvault__search"]
    assert json.dumps(request).count("Never touch the ledger table") == 1
