"""Remotes, disks and other programs that get in the way."""

import errno
import os
import resource
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from memvault.vault.git import repository
from memvault.vault.git.remote import Remote
from support.encrypted import both_transports, readable
from support.machine import git, wait_until


def failed_sync(machine):
    message = machine.run("sync", code=1).stderr
    assert machine.json("status")["sync"]["error"].split("\n")[0] in message
    return message


@both_transports
def test_when_the_remote_moves_during_a_sync_it_tries_again(pair, monkeypatch):
    laptop, desktop = pair
    desktop.capture("Got in first")
    laptop.capture("Came second")
    push, results = Remote.push, []

    def after_the_other_machine(self, *arguments):
        assert desktop.spawn("sync").wait() == 0
        results.append(push(self, *arguments))
        return results[-1]

    monkeypatch.setattr(Remote, "push", after_the_other_machine)
    laptop.run("sync")
    assert results == [False, True] and len(laptop.notes()) == 2


def test_an_edit_during_the_fetch_follows_a_rename_and_is_pushed(pair, monkeypatch):
    laptop, desktop = pair
    laptop.write("plan.md", "---\nid: plan\n---\nfirst\nsecond\nthird\n")
    for machine in pair:
        machine.run("sync")
    (desktop.vault / "plan.md").rename(desktop.vault / "old plan.md")
    desktop.run("sync")
    fetch = Remote.fetch

    def while_the_user_types(self):
        laptop.edit("plan.md", "third", "3rd")
        return fetch(self)

    with monkeypatch.context() as patched:
        patched.setattr(Remote, "fetch", while_the_user_types)
        laptop.run("sync")
    desktop.run("sync")
    assert laptop.files() == desktop.files() and "plan.md" not in desktop.files()
    assert desktop.files()["old plan.md"].endswith(b"second\n3rd\n")


def test_a_clash_with_a_canvas_edited_during_the_fetch_is_told_and_pushed(pair, monkeypatch):
    laptop, desktop = pair
    laptop.write("board.canvas", "first")
    for machine in pair:
        machine.run("sync")
    desktop.write("board.canvas", "from the desktop")
    desktop.run("sync")
    fetch = Remote.fetch
    monkeypatch.setattr(Remote, "fetch", lambda self: (laptop.write("board.canvas", "typed"), fetch(self))[1])
    synced = laptop.json("sync")
    assert synced["pushed"] and len(synced["conflicts"]) == 1 and laptop.git("status", "--porcelain") == ""


def test_a_file_that_git_ignores_gives_way_to_an_incoming_folder(pair):
    laptop, desktop = pair
    laptop.write(".git/info/exclude", "drafts\n")
    laptop.write("drafts", "Only here\n")
    desktop.write("drafts/plan.md", "A plan\n")
    for machine in (desktop, laptop):
        machine.run("sync")
    assert (laptop.vault / "drafts/plan.md").exists()
    assert [file.read_text() for file in laptop.vault.glob("drafts (conflict *")] == ["Only here\n"]


@pytest.mark.parametrize("path", ["記" * 90 + ".md", "記" * 90 + "/note.md"], ids=["file", "folder"])
def test_a_name_that_only_a_mac_can_hold_stays_in_git_and_blocks_nothing(pair, remote, path):
    laptop, desktop = pair
    blob = desktop.git("rev-parse", "HEAD:Start.md").strip()
    desktop.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
    tree = desktop.git("write-tree").strip()
    commit = desktop.git("commit-tree", tree, "-p", "HEAD", "-m", "From a Mac").strip()
    desktop.git("push", "--quiet", "origin", f"{commit}:{desktop.git('symbolic-ref', 'HEAD').strip()}")
    for name in ("first", "second"):
        laptop.write(f"{name}.md", "Written here\n")
        assert laptop.json("sync")["pushed"]
    laptop.run("redact")
    laptop.run("sync", "--restore")
    assert {path, "first.md", "second.md"} <= set(git(remote, "ls-tree", "-rz", "--name-only", "HEAD").split("\0"))


@both_transports
def test_a_refused_push_is_a_visible_failure_and_is_made_up_later(pair, remote):
    laptop, _ = pair
    hook = remote / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho 'quota exceeded' >&2\nexit 1\n")
    hook.chmod(0o755)
    laptop.write("waiting.md", "Not there yet")
    assert "quota exceeded" in failed_sync(laptop)
    status = laptop.json("status")
    assert (status["unpushed"], status["unpushed_notes"]) == (1, ["waiting.md"]) and status["sync"]["last_success"]
    hook.unlink()
    laptop.run("sync")
    status = laptop.json("status")
    assert (status["unpushed"], status["sync"]["error"]) == (0, None)


def test_a_remote_that_wants_a_password_never_prompts(machine):
    class Unauthorised(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *_):
            pass

    asker = machine.home / "ask"
    asker.write_text(f"#!/bin/sh\ntouch '{machine.home}/asked'\n")
    asker.chmod(0o755)
    machine.env |= {"GIT_ASKPASS": str(asker), "SSH_ASKPASS": str(asker)}
    with HTTPServer(("127.0.0.1", 0), Unauthorised) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        machine.git("remote", "add", "origin", f"http://127.0.0.1:{server.server_port}/vault.git")
        assert "Username" in failed_sync(machine)
        server.shutdown()
    assert not (machine.home / "asked").exists()


def test_a_remote_that_never_answers_times_out_and_blocks_no_save(machine):
    machine.run("config", "set", "sync_timeout", "4")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        machine.git("remote", "add", "origin", f"http://127.0.0.1:{silent.getsockname()[1]}/vault.git")
        syncing = machine.spawn("sync")
        with silent.accept()[0] as connection:
            machine.capture("Saved while the network hangs")
            assert syncing.poll() is None
            assert "timed out" in syncing.communicate(timeout=30)[1] and syncing.returncode == 1
            connection.settimeout(5)
            wait_until(lambda: connection.recv(1 << 16) == b"")  # git's helper was ended too
    machine.git("remote", "remove", "origin")
    machine.run("sync")
    assert machine.hits("network hangs")


def test_a_lock_that_another_program_holds_is_respected_and_an_old_one_is_not(machine, monkeypatch):
    monkeypatch.setattr(repository, "_LOCK_WAIT", 0.1)
    lock = machine.vault / ".git" / "index.lock"
    lock.touch()
    machine.write("waiting.md", "Still here")
    for _ in range(2):
        message = failed_sync(machine)
        assert str(lock) in message and "Close the other git program" in message and lock.exists()
    os.utime(lock, (time.time() - 3600,) * 2)
    machine.run("sync")
    assert "waiting.md" in machine.git("ls-files")


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_another_tools_half_done_work_stops_sync_and_markers_are_never_committed(pair, remote, operation):
    laptop, desktop = pair
    for machine in pair:
        machine.write("plan.md", f"From the {machine.home.name}\n")
        machine.run("scan")
    desktop.run("sync")
    laptop.git("pull", "--rebase" if operation == "rebase" else "--no-rebase", check=False)
    assert "<<<<<<<" in laptop.text()
    assert f"{operation} --abort" in failed_sync(laptop)
    laptop.transcript().user("Captured meanwhile").save()
    laptop.run("scan", code=1)
    laptop.git(operation, "--abort")
    laptop.run("sync")
    assert "<<<<<<<" not in git(remote, "log", "-p", "-m")
    assert all(words in laptop.text() for words in ("From the laptop", "From the desktop", "Captured meanwhile"))


def test_markers_left_in_a_file_hold_it_back(machine):
    machine.write("plan.md", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n")
    assert "plan.md: it holds git conflict markers" in machine.run("sync").stderr
    assert "plan.md" not in machine.git("ls-files")


def test_a_full_disk_loses_nothing_and_names_the_remedy(machine, monkeypatch):
    transcript = machine.capture("One", "Two")
    before = machine.files()
    transcript.user("Three").save()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "Free some disk space" in machine.run("scan", code=1).stderr
    assert machine.files() == before
    machine.run("scan")
    assert len(machine.turns(transcript)) == 3


def test_writes_that_the_system_cuts_short_lose_nothing(machine):
    transcript = machine.capture("One", "Two")
    before = machine.files()
    transcript.user("word " * 100_000).save()
    limited = machine.spawn("scan", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    assert "Free some disk space" in limited.communicate()[1] and machine.files() == before
    machine.run("scan")
    assert machine.turns(transcript)[2][1].count("word") == 100_000


@both_transports
def test_many_processes_write_at_once(pair, remote):
    laptop, desktop = pair
    desktop.capture("From the other machine")
    desktop.run("sync")
    transcripts = [laptop.transcript().talk(f"Question {number}", f"Answer {number}").save() for number in range(6)]
    commands = [["scan", each.path] for each in transcripts[:3]] + [
        ["scan"],
        ["scan"],
        ["sync"],
        ["sync"],
        ["search", "x"],
    ]
    for process in [laptop.spawn(*command) for command in commands]:
        errors = process.communicate(timeout=120)[1]
        assert process.returncode == 0, errors
    laptop.run("sync")
    assert [len(laptop.turns(each)) for each in transcripts] == [2] * 6
    assert len(git(readable(remote), "ls-tree", "-r", "HEAD", "sessions").splitlines()) == 7
    laptop.git("fsck", "--strict")


def test_gits_defaults_for_new_repositories_do_not_reach_the_vault(new_machine, remote):
    machine = new_machine("laptop")
    machine.env |= {"GIT_DEFAULT_HASH": "sha256", "GIT_DEFAULT_REF_FORMAT": "reftable"}
    machine.run("init", "--remote", remote)
    machine.capture("On a machine with new defaults")
    machine.run("sync")
    assert git(remote, "rev-parse", "HEAD") == machine.git("rev-parse", "HEAD")
    assert not (machine.vault / ".git" / "reftable").exists()


def test_a_repository_with_other_hashes_is_refused_by_name(new_machine):
    machine = new_machine("laptop")
    git(machine.home, "init", "--quiet", "--object-format=sha256", machine.vault)
    machine.write("mine.md", "My note\n")
    assert "SHA-256" in machine.run("init", code=1).stderr
    (machine.vault / ".git").rename(machine.home / "old.git")
    machine.run("init")
    assert machine.git("show", "HEAD:mine.md") == "My note"


def test_the_guard_runs_though_a_conditional_include_names_other_hooks(new_machine):
    machine = new_machine("laptop")
    (machine.home / "hooks.gitconfig").write_text("[core]\nhooksPath = /srv/hooks\n")
    (machine.home / ".gitconfig").write_text('[includeIf "gitdir:memory-vault/"]\npath = hooks.gitconfig\n')
    machine.run("init")
    assert machine.git("config", "--local", "core.hooksPath") == ".git/hooks"
