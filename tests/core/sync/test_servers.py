"""Sync over ssh and https, against real servers on loopback."""

import getpass
import time

import pytest

from support import git_servers
from support.machine import git


def assert_fails_and_recovers(machine, remote, words, mend):
    machine.write("waiting.md", "Not there yet")
    began = time.monotonic()
    message = machine.run("sync", code=1).stderr
    assert words in message and "Your notes are safe here" in message and time.monotonic() - began < 20
    assert words in machine.json("status")["sync"]["error"]
    machine.run("config", "set", "sync_timeout", "30")
    mend()
    machine.run("sync")
    assert git(remote, "show", "HEAD:waiting.md") == "Not there yet"


@pytest.mark.parametrize("trouble", ["Permission denied", "Host key verification failed", "timed out"])
def test_ssh(machine, new_machine, remote, tmp_path, trouble):
    key, known, authorized = (tmp_path / name for name in ("user-key", "known", "authorized"))
    public = git_servers.new_key(key)
    with git_servers.sshd(tmp_path, public) as (port, host):
        # Ssh finds ~/.ssh without HOME, so it is told to read none of it.
        files = f"-o UserKnownHostsFile={known} -o GlobalKnownHostsFile=/dev/null -o IdentitiesOnly=yes"
        ssh = {"GIT_SSH_COMMAND": f"ssh -F /dev/null -i {key} {files}"}
        machine.env |= ssh
        url = f"ssh://{getpass.getuser()}@127.0.0.1:{port}{remote}"
        machine.git("remote", "add", "origin", url)
        known.write_text("" if "Host key" in trouble else host)
        if trouble == "Permission denied":
            authorized.write_text("")
        if trouble == "timed out":
            authorized.write_text(f'command="cat >/dev/null" {public}')
            machine.run("config", "set", "sync_timeout", "2")
        assert_fails_and_recovers(
            machine, remote, trouble, lambda: (known.write_text(host), authorized.write_text(public))
        )
        desktop = new_machine("desktop")
        desktop.env |= ssh
        desktop.run("init", "--remote", url)
        assert desktop.files() == machine.files()


@pytest.mark.parametrize("trouble", ["Authentication failed", "certificate", "timed out"])
def test_https(machine, remote, tmp_path, trouble):
    with git_servers.https(tmp_path, "ada:right") as server:

        def set_up(password="right", is_trusted=True, hangs=False):
            helper = f'[credential]\nhelper = "!echo username=ada; echo password={password}; :"\n'
            trust = f"[http]\nsslCAInfo = {server.certificate}\n" if is_trusted else ""
            (machine.home / ".gitconfig").write_text(helper + trust)
            server.hangs = hangs

        machine.git("remote", "add", "origin", f"https://127.0.0.1:{server.server_port}/{remote.name}")
        set_up("wrong" if "Auth" in trouble else "right", trouble != "certificate", trouble == "timed out")
        if server.hangs:
            machine.run("config", "set", "sync_timeout", "2")
        assert_fails_and_recovers(machine, remote, trouble, set_up)
