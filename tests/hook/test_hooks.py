import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from memvault.system import worker_process
from support.machine import CHECKOUT, git, wait_until


def start(machine, event, cwd=None, **variables):
    script = CHECKOUT / "hooks" / f"session-{event}.sh"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([script], env=machine.env | variables, cwd=cwd or machine.home, **pipes)


def payload_of(transcript):
    return json.dumps(
        {"session_id": transcript.session_id, "transcript_path": str(transcript.path), "cwd": "/"}
    ).encode()


def fire(machine, event, payload=b"{}", **options):
    hook = start(machine, event, **options)
    output, errors = hook.communicate(payload, timeout=10)
    assert (hook.returncode, errors) == (0, b"")
    return output.decode()


def workers(machine):
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_worker = (
                b"memvault.worker" in (process / "cmdline").read_bytes()
                and (process / "cwd").resolve() == machine.state
            )
            parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
            # A worker's child has its command line until it becomes git.
            if is_worker and b"memvault.worker" not in Path("/proc", parent, "cmdline").read_bytes():
                found.add(int(process.name))
        except OSError:
            continue
    return found


def test_the_end_hook_captures_pushes_and_indexes(pair, remote):
    laptop, desktop = pair
    transcript = laptop.transcript().talk("The heron lands at noon", "Noted").save()
    assert fire(laptop, "end", payload_of(transcript)) == ""
    laptop.wait_for_worker()
    assert git(remote, "grep", "-l", "heron", "HEAD")
    fire(desktop, "start")
    desktop.wait_for_worker()
    status = desktop.json("status")
    assert (status["notes"], status["passages"], status["unindexed"]) == ({"session": 1}, 2, 0)


def test_a_session_whose_end_hook_never_fired_is_captured_at_the_next_start(machine):
    killed = machine.transcript().user("Take your time").save()
    fire(machine, "start", payload_of(machine.transcript()))
    machine.wait_for_worker()
    assert machine.turns(killed) == [("user", "Take your time")]


@pytest.mark.parametrize("close", [True, False])
@pytest.mark.parametrize(
    "payload", [b"", b"\xff\x00garbage", b"[1]", b'{"conversation_id": "c", "transcript_path": null, "cwd": 3}']
)
def test_any_stdin_gives_exit_0_within_a_second(machine, payload, close):
    lock = worker_process.try_lock(str(machine.state))  # no worker: the time is the hook's own
    with start(machine, "end") as hook:
        began = time.monotonic()
        hook.stdin.write(payload)
        hook.stdin.close() if close else hook.stdin.flush()
        assert (hook.wait(timeout=10), hook.stdout.read(), hook.stderr.read()) == (0, b"", b"")
        assert time.monotonic() - began < 1
    os.close(lock)
    (request,) = worker_process.waiting(str(machine.state))
    os.unlink(request)


def test_the_hook_runs_with_no_path_in_a_project_that_shadows_our_modules(machine):
    project = machine.home / "my project"
    (project / ".venv" / "bin").mkdir(parents=True)
    for name in ("yaml.py", "json.py", "memvault.py", "git.py"):
        (project / name).write_text("raise SystemExit('the wrong module')")
    transcript = machine.transcript().user("Still captured").save()
    fire(machine, "end", payload_of(transcript), cwd=project, PATH="", PYTHONPATH=str(project), GIT_DIR=str(project))
    machine.wait_for_worker()
    assert "Still captured" in machine.git("log", "-p")


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_twenty_hooks_at_once_share_one_worker_and_miss_no_session(machine):
    transcripts = [machine.transcript().user(f"Session number {number}") for number in range(20)]
    seen = set()
    with machine.workspace() as workspace, workspace.store.writing():  # so the worker can't end before the last hook
        hooks = [start(machine, "end") for _ in transcripts]
        for hook, transcript in zip(hooks, transcripts, strict=True):
            hook.stdin.write(payload_of(transcript.save()))
            hook.stdin.close()
        wait_until(lambda: seen.update(workers(machine)) or (seen and all(hook.poll() == 0 for hook in hooks)))
    wait_until(lambda: seen.update(running := workers(machine)) or not running)
    assert len(seen) == 1
    assert len(machine.notes()) == 20
    assert worker_process.waiting(str(machine.state)) == []


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_the_worker_is_detached_at_low_priority_and_its_death_loses_nothing(machine):
    transcript = machine.transcript().user("Survives").save()
    with machine.workspace() as workspace, workspace.store.writing():  # keeps the worker waiting
        fire(machine, "end", payload_of(transcript))
        (worker,) = wait_until(lambda: workers(machine))
        assert os.getsid(worker) != os.getsid(0)
        assert os.getpriority(os.PRIO_PROCESS, worker) >= 10
        os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not workers(machine))
    fire(machine, "start")
    machine.wait_for_worker()
    assert machine.turns(transcript) == [("user", "Survives")]


@pytest.mark.parametrize(
    "event, also", [("session-end", {"yaml", "sqlite3", "subprocess"}), ("session-start", set()), ("prompt", set())]
)
def test_a_hook_imports_nothing_heavy(machine, event, also):
    machine.capture("Something to tell")
    command = [sys.executable, "-X", "importtime", "-m", "memvault", "hook", event, "--host", "claude-code"]
    payload = json.dumps({"session_id": "s", "cwd": "/home/dev/shop", "prompt": "Something"})
    imported = subprocess.run(
        command, env=machine.env, input=payload, capture_output=True, text=True, check=True
    ).stderr
    names = {line.split("|")[-1].strip() for line in imported.splitlines()}
    assert "memvault.hook.main" in names
    assert not names & {"click", "filelock", "git", "numpy", "whoosh", "mcp", *also}


def test_a_background_failure_is_shown_by_status_and_to_the_next_session(pair, remote):
    laptop, _ = pair
    remote.rename(remote.with_name("away"))
    laptop.transcript().user("Written offline").save()
    fire(laptop, "end")
    laptop.wait_for_worker()
    assert "git fetch failed" in laptop.run("status").stdout
    context = json.loads(fire(laptop, "start"))["hookSpecificOutput"]
    assert context["hookEventName"] == "SessionStart" and "git fetch failed" in context["additionalContext"]
    laptop.wait_for_worker()

    remote.with_name("away").rename(remote)
    fire(laptop, "end")
    laptop.wait_for_worker()
    assert git(remote, "grep", "-l", "Written offline", "HEAD")
    assert "failed" not in fire(laptop, "start")


def test_a_broken_config_or_a_missing_vault_never_fails_the_hook(machine):
    (machine.state / "config.yaml").write_text("exclud: [/srv]\n")
    machine.transcript().user("Perhaps excluded").save()
    fire(machine, "end")
    machine.wait_for_worker()
    assert "Did you mean `exclude`" in fire(machine, "start")
    assert "Perhaps excluded" not in machine.text()


def test_a_sessions_own_project_variable_names_that_session_only(machine):
    named, other = (machine.transcript().user("Hello there") for _ in range(2))
    other.save()
    fire(machine, "start", payload_of(named), MEMVAULT_PROJECT="client-work")
    machine.wait_for_worker()
    named.save()
    machine.run("scan")
    assert [machine.json("show", each.session_id)["project"] for each in (named, other)] == ["client-work", "shop"]
