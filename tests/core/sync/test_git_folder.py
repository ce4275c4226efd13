"""Where the git folder lies, what its config asks for, and damage in it."""

import errno
import os
from pathlib import Path

import pytest
from conftest import need

from support.machine import CHECKOUT, all_objects, git
from support.plain_git import commit_all, sync, user_git

GITS = Path(os.environ.get("MEMVAULT_TEST_GITS") or CHECKOUT / ".cache" / "gits")


def use_git(version, *machines):
    need((GITS / version).is_dir(), f"git {version} isn't in {GITS}; .ci/run installs it")
    for machine in machines:
        machine.env["PATH"] = f"{GITS / version / 'bin'}:{machine.env['PATH']}"


def move_git_folder(machine, kind, place):
    link = machine.vault / ".git"
    if kind == "worktree":
        main = machine.vault.rename(machine.home / "main")
        git(main, "worktree", "add", "-b", "notes", machine.vault)
        return
    link.rename(machine.vault / place)
    link.symlink_to(place) if kind == "link" else link.write_text(f"gitdir: {place}\n")


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        ("link", ".git.nosync"),
        ("link", "../away.git"),
        ("file", "git [data]"),
        ("file", "../away.git"),
        ("worktree", ""),
    ],
)
def test_the_git_folder_may_lie_elsewhere(pair, remote, kind, place):
    laptop, desktop = pair
    move_git_folder(laptop, kind, place)
    laptop.capture("The quokka plan is secret", "Noted")
    desktop.write("plan.md", "From the desktop")
    laptop.run("init")
    sync(desktop, laptop, desktop)
    assert (laptop.vault / "plan.md").exists() and desktop.hits("quokka")
    assert "HEAD" not in git(remote, "ls-tree", "-r", "HEAD") and laptop.git("status", "--porcelain") == ""
    laptop.run("purge", "--yes", input="quokka plan is")
    assert "quokka" not in all_objects(laptop.vault) + git(remote, "log", "--all", "-p", "-m")
    assert laptop.json("status")["unpushed"] == 0


def test_a_git_folder_that_was_committed_is_taken_out_and_never_written_to(pair, remote):
    laptop, desktop = pair
    move_git_folder(laptop, "link", ".git.nosync")
    for name in ("config", "hooks/post-merge"):
        desktop.write(f".git.nosync/{name}", "[not valid")
    sync(desktop, laptop, laptop)
    assert not (laptop.vault / ".git/hooks/post-merge").exists()
    assert ".git.nosync" not in git(remote, "ls-tree", "HEAD") and laptop.git("status", "--porcelain") == ""


def test_the_git_folder_may_be_on_another_disk(machine, monkeypatch):
    move_git_folder(machine, "file", "../away.git")
    replace = os.replace

    def on_one_disk(source, target):
        if ("away.git" in str(source)) != ("away.git" in str(target)):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        replace(source, target)

    monkeypatch.setattr(os, "replace", on_one_disk)
    transcript = machine.capture("One", "Two")
    transcript.user("Three").save()
    machine.run("scan")
    assert len(machine.turns(transcript)) == 3 and machine.git("status", "--porcelain", "--ignored") == ""


def test_a_git_folder_that_is_gone_is_named(machine):
    move_git_folder(machine, "file", "../away.git")
    (machine.home / "away.git").rename(machine.home / "unplugged")
    for command in ("sync", "init", "doctor"):
        assert "away.git, which is missing" in machine.run(command, code=1).output


def test_a_worktree_of_a_project_is_not_made_a_vault(new_machine):
    machine = new_machine("laptop")
    code = machine.home / "code"
    git(machine.home, "init", code)
    git(code, "commit", "--allow-empty", "--message", "Begin")
    git(code, "worktree", "add", machine.vault)
    (code / "main.py").touch()
    git(code, "add", ".")
    git(code, "commit", "--message", "Code")
    assert "another project" in machine.run("init", code=1).stderr


@pytest.mark.parametrize("version", ["2.25", "2.56"])
def test_old_and_new_gits_sync_and_run_no_hook_from_the_config(new_machine, remote, version):
    laptop, desktop = machines = new_machine("laptop"), new_machine("desktop")
    use_git(version, *machines)
    events = "".join(f"event = {name}\n" for name in ("pre-push", "reference-transaction", "post-index-change"))
    for machine in machines:
        # The hook of the remote's side may run.
        hook = f'[hook "mine"]\n{events}command = "[ \\"$GIT_DIR\\" = . ] || touch ~/ran; :"\n'
        (machine.home / ".gitconfig").write_text(
            hook + '[filter "rot"]\nclean = tr a-z n-za-m\nsmudge = tr a-z n-za-m\n'
        )
        machine.run("init", "--remote", remote)
    laptop.write(".gitattributes", "*.csv filter=rot\n")
    laptop.write("list.csv", "quokka")
    desktop.capture("The wombat plan is secret")
    sync(laptop, desktop, laptop)
    laptop.run("purge", "--yes", input="wombat plan is")
    desktop.run("sync")
    assert laptop.files() == desktop.files() and not any((machine.home / "ran").exists() for machine in machines)
    laptop.write("more.md", "More")
    commit_all(laptop)
    assert (laptop.home / "ran").exists() == (version == "2.56")


@pytest.mark.parametrize("content", [b"", b"junk" * 50, None], ids=["empty", "junk", "missing"])
def test_a_damaged_index_mends_itself(machine, content):
    machine.write(".git/index", content) if content is not None else (machine.vault / ".git/index").unlink()
    machine.write("plan.md", "A plan")
    assert machine.json("sync")["committed"] == 1 and machine.git("status", "--porcelain") == ""


@pytest.mark.parametrize("what", ["HEAD", "refs/heads/master", "refs/remotes/origin/master", "commit", "blob"])
def test_the_doctor_mends_a_file_that_a_power_cut_emptied(machine, remote, what):
    machine.run("init", "--remote", remote)
    machine.write("plan.md", "A plan")
    commit_all(machine)
    if what in ("commit", "blob"):
        name = machine.git("rev-parse", "HEAD" if what == "commit" else "HEAD:plan.md")
        what = f"objects/{name[:2]}/{name[2:]}"
    (machine.vault / ".git" / what).unlink()
    machine.write(f".git/{what}", "")
    assert "doctor --fix" in machine.run("doctor", code=1).stdout
    machine.run("doctor", "--fix")
    machine.run("sync")
    assert git(remote, "show", "HEAD:plan.md") == "A plan" and not user_git(machine, "fsck", "--no-dangling").stderr


def test_a_stale_lock_on_the_remote_is_named(machine, remote):
    machine.run("init", "--remote", remote)
    lock = remote / f"{git(remote, 'symbolic-ref', 'HEAD')}.lock"
    lock.touch()
    machine.write("plan.md", "A plan")
    message = machine.run("sync", code=1).stderr
    assert "stale lock on the remote" in message and lock.name in message and "moved" not in message
    lock.unlink()
    assert machine.json("sync")["pushed"]
