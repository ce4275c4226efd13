"""The main job, with the real Claude Code client in a network namespace that has only loopback."""

import json
import os
import subprocess
import sys

import pytest
from conftest import CLIENT, need

from support import scripted_model
from support.machine import git

pytestmark = pytest.mark.client

UNSHARE = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--net", "--map-root-user"]
ISOLATED = [*UNSHARE, "sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]


@pytest.fixture(autouse=True)
def client():
    need(CLIENT, "Claude Code isn't installed; set MEMVAULT_TEST_CLAUDE to its program")
    can_isolate = sys.platform == "linux" and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    need(can_isolate, "the client can't be cut off from the network here")


def set_up(machine, remote, clone_url):
    settings = machine.home / ".claude" / "settings.json"
    settings.parent.mkdir()
    settings.write_text(json.dumps({"permissions": {"defaultMode": "default", "allow": ["mcp__memvault"]}}))
    git(machine.home, "init", "--quiet", "shop")
    git(machine.home / "shop", "remote", "add", "origin", clone_url)
    machine.run("install", "--remote", remote, "--yes")


def converse(machine, prompt):
    log = machine.home / "requests.json"
    done = subprocess.run(
        [*ISOLATED, sys.executable, "-P", scripted_model.__file__, CLIENT, prompt, log],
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
