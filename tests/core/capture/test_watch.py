"""The watcher, and the services that start it at login."""

import os
import plistlib
import shlex
import shutil
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from memvault.core.capture.watch import Pace, watch
from memvault.system import worker_process
from support import hosts_transcripts as made
from support.doctor import expect
from support.machine import git, wait_until


@pytest.fixture
def start():
    processes = []

    def run(machine, *options):
        processes.append(machine.spawn("watch", "--interval", "0.05", *options))
        wait_until(lambda: machine.json("autostart", "status")["pid"] == processes[-1].pid)
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.communicate()


def test_once_captures_pushes_and_ends(pair, remote):
    made.Codex(pair[0].home).talk("Hello from Codex").save()
    report = pair[0].json("watch", "--once")
    assert report["scan"]["new"] == 1 and report["sync"]["pushed"]
    assert "Hello from Codex" in git(remote, "log", "--all", "--patch")
    pair[1].run("watch", "--once")
    assert len(pair[1].hits("Codex")) == 1


def test_it_follows_changes_syncs_and_is_the_only_one(pair, remote, start):
    machine = pair[0]
    watcher = start(machine, "--sync-every", "2")
    recording = made.Opencode(machine.home).talk("First words").save()  # in a folder that wasn't there at the start
    wait_until(lambda: "First words" in machine.text())
    recording.assistant("Later words").save()
    wait_until(lambda: "Later words" in git(remote, "log", "--all", "--patch"))
    assert f"already running (process {watcher.pid})" in machine.run("watch", code=1).stderr


def test_a_killed_watcher_does_not_count_as_running_or_keep_the_next_out(machine, start):
    watcher = start(machine)
    watcher.kill()
    watcher.wait()
    assert not machine.json("autostart", "status")["running"]
    start(machine)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_it_cleanly(machine, start, number):
    for index in range(20):
        made.Codex(machine.home, f"s{index}").talk("Hello").save()
    before = signal.signal(number, signal.SIG_DFL)  # a child inherits what the test runner ignores
    watcher = start(machine)
    signal.signal(number, before)
    watcher.send_signal(number)
    assert (watcher.communicate(timeout=60)[1], watcher.returncode) == ("", 0)
    machine.wait_for_worker()
    assert machine.git("status", "--porcelain") == "" and not machine.json("autostart", "status")["running"]


def run_watcher(machine, monkeypatch, *steps):
    """Runs a watcher in this process. Each pause does the next step. Returns what it yields and asks for."""
    requests, steps = [], list(steps)
    monkeypatch.setattr(worker_process, "request", lambda home, details: requests.append(details))

    def wait(seconds):
        if seconds and steps:
            steps.pop(0)()
            return False
        return bool(seconds)

    with machine.workspace() as workspace:
        return list(watch(workspace, Pace(2, 300), wait)), requests


def rest():
    pass


def test_it_does_nothing_while_nothing_changes_and_waits_for_a_pause(machine, monkeypatch):
    recording = made.Codex(machine.home).talk("Hello").save()
    writing = [lambda: recording.assistant(f"More {recording.ticks}").save()] * 3
    scans, requests = run_watcher(machine, monkeypatch, *[rest] * 20, *writing, *[rest] * 20)
    assert [(scan.new, scan.updated) for scan in scans] == [(1, 0), (0, 1)] and len(requests) == 1


def test_a_transcript_that_never_rests_is_captured_all_the_same(machine, monkeypatch):
    recording = made.Codex(machine.home).user("Hello")
    scans, _ = run_watcher(machine, monkeypatch, *[lambda: recording.assistant(f"More {recording.ticks}").save()] * 20)
    assert [scan.new for scan in scans] == [1]


def test_it_outlives_a_failure_tells_it_once_and_follows_the_settings(machine, monkeypatch):
    config = machine.state / "config.yaml"

    def spoil():
        config.write_text("exclude: [")
        made.Codex(machine.home, "public").talk("Hello").save()
        made.Codex(machine.home, "private", "/srv/private").talk("Secret").save()

    news, _ = run_watcher(
        machine, monkeypatch, spoil, rest, rest, lambda: config.write_text("exclude: [/srv/private]\n")
    )
    assert len(news) == 2 and "config.yaml" in news[0] and news[1].new == 1


FAKE = """#!/bin/sh
name=${0##*/}; echo "$name $*" >> "$HOME/calls"
case "$name $*" in
  whoami*) printf '%s\\r\\n' 'pc\\dev'; exit;;
  wslpath*) echo "$2"; exit;;
esac
[ -e "$HOME/broken" ] && { echo "Failed to connect to bus" >&2; exit 1; }
case "$*" in
  /Create*) /bin/cp "$5" "$HOME/task.xml"; echo on > "$HOME/registered";;
  "--user enable"*|bootstrap*) echo on > "$HOME/registered";;
  "--user disable"*|bootout*|/Delete*) : > "$HOME/registered";;
  *is-enabled*|print*|/Query*) [ -s "$HOME/registered" ];;
esac
"""
MANAGERS = {
    "systemd": ["systemctl"],
    "launchd": ["launchctl"],
    "Task Scheduler": ["schtasks.exe", "whoami.exe", "wslpath"],
}


@pytest.fixture
def system(new_machine, monkeypatch):
    def make(manager):
        machine = new_machine('it\'s 100% $mine & "yours"')
        machine.run("init")
        (programs := machine.home / "bin").mkdir()
        (programs / "git").symlink_to(shutil.which("git"))
        for name in MANAGERS.get(manager, []):
            (programs / name).write_text(FAKE)
            (programs / name).chmod(0o755)
        machine.env |= {"PATH": str(programs), "CODEX_HOME": str(machine.home / "codex"), "OPENAI_API_KEY": "made-up"}
        machine.env |= {"WSL_DISTRO_NAME": "Debian", "USER": "dev"} if manager == "Task Scheduler" else {}
        monkeypatch.setattr(sys, "platform", "darwin" if manager == "launchd" else "linux")
        return machine

    return make


@pytest.mark.parametrize("manager", MANAGERS)
def test_enable_status_and_disable(system, monkeypatch, manager):
    machine = system(manager)
    assert machine.run("autostart", "status").stdout == "Autostart is disabled.\nThe watcher is not running.\n"
    for _ in range(2):
        state = machine.json("autostart", "enable")
        assert (state["manager"], state["enabled"], state["problem"]) == (manager, True, None)
    file = machine.home / state["file"]
    assert "CODEX_HOME" in file.read_text() and "made-up" not in file.read_text()
    (machine.home / "registered").write_text("")
    assert "won't start it" in machine.run("autostart", "status").stderr
    monkeypatch.setattr(sys, "executable", str(machine.home / "python"))
    assert machine.json("autostart", "enable")["problem"].endswith(f"is gone: {machine.home / 'python'}")
    for _ in range(2):
        assert not machine.json("autostart", "disable")["enabled"]
    assert not file.exists() and (machine.home / "registered").read_text() == ""


@pytest.mark.parametrize("manager", [*MANAGERS, "none"])
def test_a_refusal_is_an_error_and_leaves_nothing(system, manager):
    machine = system(manager)
    (machine.home / "broken").touch()
    cause = "found no systemd" if manager == "none" else "failed: Failed to connect to bus"
    assert cause in machine.run("autostart", "enable", code=1).stderr
    assert machine.json("autostart", "status")["file"] is None


@pytest.mark.parametrize("manager", MANAGERS)
def test_the_job_keeps_the_network_settings_where_only_its_owner_can_read_them(system, manager):
    machine = system(manager)
    file = machine.home / machine.json("autostart", "enable", SSH_AUTH_SOCK="/tmp/ssh-AbC123/agent.71")["file"]
    assert "SSH_AUTH_SOCK" not in file.read_text(), "that agent is gone at the next login"
    file.chmod(0o644)
    network = {
        "HTTPS_PROXY": "http://ada:p%40$s@proxy.invalid:3128",
        "all_proxy": "socks5h://proxy.invalid:1080",
        "no_proxy": "localhost,.corp.invalid",
        "SSL_CERT_FILE": "/srv/our certs/ca.pem",
        "GIT_SSL_CAINFO": "/srv/ca.pem",
        "GIT_SSH_COMMAND": 'ssh -i "$HOME/my key" -o ProxyCommand="nc %h %p"',
        "SSH_AUTH_SOCK": "/run/user/1000/keyring/ssh",
    }
    machine.env |= network
    assert "lacks this shell's HTTPS_PROXY" in machine.run("autostart", "status").stderr
    expect(machine, "WARN watcher", "GIT_SSH_COMMAND", "memvault autostart enable")
    enabled = machine.run("autostart", "enable")
    assert "p%40" not in enabled.output + (machine.home / "calls").read_text() and not enabled.stderr
    assert file.stat().st_mode & 0o077 == 0
    if manager == "launchd":
        kept = plistlib.loads(file.read_bytes())["EnvironmentVariables"]
    else:
        text = file.read_text().replace("%%", "%").replace("Environment=", "")
        kept = dict(word.split("=", 1) for word in shlex.split(text.split("\n", 2)[2]) if "=" in word)
    assert network.items() <= kept.items()


def test_systemd_accepts_the_unit(system):
    analyzer = shutil.which("systemd-analyze")
    machine = system("systemd")
    unit = machine.home / machine.json("autostart", "enable")["file"]
    assert "systemctl --user restart memvault-watch.service" in (machine.home / "calls").read_text()
    (setting,) = (line for line in unit.read_text().splitlines() if "CODEX_HOME" in line)
    assert shlex.split(setting.replace("%%", "%")) == [f"Environment=CODEX_HOME={machine.home}/codex"]
    if analyzer:
        copy = shutil.copy(unit, machine.home.parent)
        environment = {"HOME": str(machine.home.parent), "XDG_RUNTIME_DIR": str(machine.home.parent)}
        done = subprocess.run([analyzer, "--user", "verify", copy], env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


@pytest.mark.parametrize("manager", ["launchd", "Task Scheduler"])
def test_the_registered_job_runs_the_watcher(system, manager):
    machine = system(manager)
    file = machine.home / machine.json("autostart", "enable")["file"]
    if manager == "launchd":
        job = plistlib.loads(file.read_bytes())
        command, environment = job["ProgramArguments"], job["EnvironmentVariables"]
    else:
        task = ElementTree.fromstring((machine.home / "task.xml").read_bytes())
        assert task.find(".//{*}LogonTrigger/{*}UserId").text == "pc\\dev"
        words = shlex.split(task.find(".//{*}Arguments").text)
        assert words[:7] == ["--headless", "wsl.exe", "-d", "Debian", "-u", "dev", "--exec"]
        command, environment = words[7:], {}
    made.Codex(machine.home).talk("Hello from login").save()
    os.rename(machine.home / ".codex", machine.home / "codex")
    base = {key: machine.env[key] for key in ("HOME", "HF_HUB_OFFLINE")}
    watcher = subprocess.Popen(command, env=base | environment, stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: "Hello from login" in machine.text())
        assert machine.json("autostart", "status")["pid"] == watcher.pid
    finally:
        watcher.terminate()
    assert watcher.wait(60) == 0
