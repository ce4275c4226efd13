"""A host that an update has made readable is captured only once the user agrees."""

import json

import pytest

from memvault.core.capture import consent
from support import more_transcripts as more
from support.hosts import hide_agents
from support.machine import wait_until


@pytest.fixture
def updated(new_machine):
    """An installation from before agreement was recorded, with history of one old host and two new ones."""
    machine = hide_agents(new_machine("laptop"))
    machine.run("install")
    (machine.state / consent.FILE).unlink()
    machine.transcript().talk("In Claude Code", "Hi").save()
    machine.qwen = more.Qwen(machine.home).talk("In Qwen Code", "Hi").save()
    more.Pi(machine.home, cwd="/srv/till").talk("In pi", "Hi").save()
    return machine


def hosts_in(machine):
    return {line.removeprefix("host: ") for line in machine.text().splitlines() if line.startswith("host: ")}


def hook(machine, event, **payload):
    output = machine.spawn("hook", event, stdin=-1).communicate(json.dumps(payload))[0]
    machine.wait_for_worker()
    return output


@pytest.mark.parametrize("command", ["scan", "watch --once", "install", "install --refresh", "status", "doctor --fix"])
def test_without_a_terminal_a_command_tells_and_captures_none_of_it(updated, command):
    told = "".join(updated.spawn(*command.split()).communicate())
    assert "can now read qwen (1 transcript), pi (1 transcript)" in told and "scan --host NAME" in told
    assert hosts_in(updated) <= {"claude-code"}
    assert updated.json("status")["waiting_hosts"] == {"qwen": 1, "pi": 1}


def test_the_worker_leaves_it_out_even_if_a_hook_names_it_and_sessions_are_told_until_it_is_settled(updated):
    hook(updated, "session-end", transcript_path=str(updated.qwen.path))
    assert hosts_in(updated) == {"claude-code"}
    assert "can now read qwen, pi" in hook(updated, "session-start", session_id="a")
    updated.run("scan", "--host", "qwen")
    updated.run("config", "set", "skip_hosts", "pi")
    updated.qwen.talk("Once more").save()
    assert "can now read" not in hook(updated, "session-start", session_id="b")
    assert hosts_in(updated) == {"claude-code", "qwen"} and "Once more" in updated.text()


def test_a_running_watcher_takes_it_up_once_the_user_agrees(updated):
    watcher = updated.spawn("watch", "--interval", "0.1")
    try:
        wait_until(lambda: hosts_in(updated))
        assert hosts_in(updated) == {"claude-code"}
        consent.agree(updated.state, ["pi"])
        wait_until(lambda: hosts_in(updated) == {"claude-code", "pi"})
    finally:
        watcher.terminate()
        watcher.communicate()


@pytest.mark.parametrize("command", ["scan", "install", "install --refresh"])
@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_terminal_lists_the_projects_and_asks_once(updated, monkeypatch, command, answer):
    monkeypatch.setattr("memvault.cli.new_hosts.is_interactive", lambda: True)
    told = updated.run(*command.split(), input=f"{answer}\n").stderr
    assert "  qwen: shop (1 session)\n  pi: till (1 session)\n" in told
    assert "can now read" not in updated.run("scan").output
    assert hosts_in(updated) == ({"claude-code", "qwen", "pi"} if answer == "y" else {"claude-code"})
    updated.run("scan", "--host", "pi")
    assert updated.json("config", "get", "skip_hosts") == {"skip_hosts": [] if answer == "y" else ["qwen"]}


def test_a_named_file_agrees_to_nothing_more_and_yes_agrees_to_all(updated):
    assert "qwen" not in updated.json("install", "--dry-run")["transcripts"]
    updated.run("scan", updated.qwen.path)
    updated.qwen.talk("Once more").save()
    updated.run("install", "--yes", "--host", "claude-code")
    assert hosts_in(updated) == {"claude-code", "qwen"} and "Once more" not in updated.text()
    assert "pi: till" in updated.run("install", "--yes").stderr
    assert hosts_in(updated) == {"claude-code", "qwen", "pi"} and "Once more" in updated.text()


def test_a_session_can_be_excluded_before_agreeing(updated):
    updated.run("exclude", updated.qwen.session_id)
    updated.run("scan", "--host", "qwen")
    assert "In Qwen Code" not in updated.text()


@pytest.mark.parametrize("before", [[], ["config set machine desk"], ["exclude /srv/private"], ["install --dry-run"]])
def test_a_new_installation_captures_every_host(new_machine, before):
    machine = hide_agents(new_machine("laptop"))
    more.Qwen(machine.home).talk("Hello").save()
    for command in before:
        machine.run(*command.split())
    assert "can now read" not in machine.run("install").output
    assert hosts_in(machine) == {"qwen"}


def test_a_host_that_is_skipped_before_the_first_install_stays_out(new_machine):
    machine = hide_agents(new_machine("laptop"))
    more.Qwen(machine.home).talk("Hello").save()
    machine.transcript().talk("Hello").save()
    machine.run("config", "set", "skip_hosts", "qwen", "claude-code")
    machine.run("install", "--yes")
    assert hosts_in(machine) == set()


def test_a_misspelt_host_to_skip_is_refused(machine):
    assert "'qwn', which is no host" in machine.run("config", "set", "skip_hosts", "qwn", code=2).stderr
    (machine.state / "config.yaml").write_text("skip_hosts: [qwn]\n")
    assert "'qwn', which is no host" in machine.run("scan", code=2).stderr
