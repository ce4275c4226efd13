"""The agreement to push covers the addresses that a push really goes to."""

import pytest

from memvault.core.sync.run import sync
from support import teams
from support.machine import all_objects, bare_repository

REDIRECTS = {
    "pushurl": ("remote.origin.pushurl", "{new}"),
    "insteadOf": ("url.{new}.insteadOf", "{old}"),
    "pushInsteadOf": ("url.{new}.pushInsteadOf", "{old}"),
    "second url": ("remote.origin.url", "{new}"),
}


def redirect(machine, how, old, new):
    setting = (word.format(old=old, new=new) for word in REDIRECTS[how])
    machine.git("config", "--file", machine.home / ".gitconfig", "--add", *setting)


def sync_unasked(machine):
    with machine.workspace() as workspace:
        return sync(workspace)


@pytest.mark.parametrize("how", REDIRECTS)
def test_a_new_push_address_needs_a_new_agreement(machine, remote, tmp_path, how):
    machine.run("init", "--remote", remote)
    other = bare_repository(tmp_path / "other.git")
    redirect(machine, how, remote, other)
    machine.write("plan.md", "The quokka plan")
    assert not sync_unasked(machine).pushed and not machine.json("status")["push_agreed"]
    assert all_objects(other) == ""
    assert str(other) in machine.run("sync").stderr and "quokka" in all_objects(other)
    assert machine.json("status")["push_agreed"]


def test_an_agreement_that_names_only_the_url_holds_until_the_remote_changes(machine, remote, tmp_path):
    redirect(machine, "insteadOf", "short:vault", remote)
    machine.git("remote", "add", "origin", "short:vault")
    machine.git("config", "memvault.agreed", "short:vault")
    machine.git("remote", "set-url", "--push", "origin", tmp_path / "other.git")
    assert not machine.json("status")["push_agreed"]
    machine.git("config", "--unset", "remote.origin.pushurl")
    assert sync_unasked(machine).pushed
    (machine.home / ".gitconfig").unlink()
    redirect(machine, "insteadOf", "short:vault", tmp_path / "other.git")
    assert not machine.json("status")["push_agreed"]


def test_a_new_remote_does_not_inherit_the_push_address_of_the_old(machine, remote, tmp_path):
    old = bare_repository(tmp_path / "old.git")
    machine.git("remote", "add", "origin", old)
    machine.git("remote", "set-url", "--push", "origin", old)
    machine.run("init", "--remote", remote)
    assert all_objects(remote) and not all_objects(old)


def test_a_server_that_a_synced_file_names_for_git_lfs_needs_an_agreement(machine, remote):
    machine.run("init", "--remote", remote)
    machine.write(".lfsconfig", "[lfs]\nurl = https://127.0.0.1:1/files\n")
    assert not sync_unasked(machine).pushed


@pytest.mark.parametrize("how", ["pushurl", "insteadOf"])
def test_a_team_at_a_new_address_gets_nothing_until_it_is_added_again(ada, team, tmp_path, how):
    other = bare_repository(tmp_path / "other.git")
    redirect(ada, how, team, other)
    teams.remember(ada, "The quokka plan")
    assert str(other) in ada.run("sync", code=1).stderr and all_objects(other) == ""
    (ada.home / ".gitconfig").unlink()
    redirect(ada, "insteadOf", team, other)
    teams.join(ada, team, "Ada")
    assert "quokka" in all_objects(other)
