"""Git's clean and smudge filters: git-crypt, Git LFS and a user's own."""

import shutil

import pytest

from support import teams
from support.machine import all_objects, git
from support.plain_git import commit_all, need_program, sync, user_git

ROT13 = '[filter "rot"]\nclean = tr a-z n-za-m\nsmudge = tr a-z n-za-m\n'
PICTURE = b"\x89PNG\0a picture"


def configure(machine, text):
    (machine.home / ".gitconfig").write_text(text)


def test_nothing_of_a_git_crypt_vault_is_committed_in_plain_text(pair, remote, new_machine):
    need_program("git-crypt")
    laptop, desktop = pair
    user_git(laptop, "crypt", "init")
    laptop.write(".gitattributes", "* filter=git-crypt diff=git-crypt\n.gitattributes !filter !diff\n")
    user_git(laptop, "add", "--renormalize", ".")
    commit_all(laptop)
    user_git(laptop, "push")
    laptop.transcript().talk("The quokka plan", "Noted").save()
    for command in ("scan", "sync"):
        assert "filter git-crypt" in laptop.run(command, code=1).stderr
    saved = laptop.json("remember", "The wombat rule")
    assert "filter git-crypt" in laptop.run("doctor", code=1).stdout
    assert laptop.hits("quokka") and laptop.hits("wombat")
    assert not any(word in all_objects(laptop.vault) for word in ("quokka plan", "wombat rule"))
    commit_all(laptop)
    user_git(laptop, "push")
    laptop.run("edit", saved["id"], "--text", "The wombat law")
    assert laptop.hits("law")
    laptop.run("forget", "--yes", saved["id"])
    assert "wombat" not in laptop.text()
    assert "filter git-crypt" in laptop.run("purge", "--yes", input="The quokka plan", code=1).stderr

    desktop.write("plain.md", "The numbat idea")
    assert "git-crypt" in desktop.run("sync", code=1).stderr
    assert "git-crypt" in new_machine("third").run("init", "--remote", remote, code=1).stderr
    assert "numbat" not in all_objects(remote) and "GITCRYPT" not in desktop.text()


@pytest.mark.parametrize(
    "source", ["memory-vault/deep/.gitattributes", "memory-vault/.git/info/attributes", ".config/git/attributes", "own"]
)
def test_a_filter_on_notes_is_found_wherever_it_is_set(machine, source):
    configure(machine, ROT13 + ("[core]\nattributesFile = ~/own\n" if source == "own" else ""))
    machine.write("deep/er/plan.md", "The quokka plan")
    machine.write(machine.home / source, "plan.md filter=rot\n")
    assert "filter rot on deep/er/plan.md" in machine.run("sync", code=1).stderr
    assert "quokka" not in all_objects(machine.vault)
    (machine.home / source).unlink()
    machine.run("sync")


def test_a_vault_whose_notes_are_filtered_is_still_wired_and_takes_notes(new_machine):
    machine = new_machine("laptop")
    machine.write(".gitattributes", "*.md filter=git-crypt\n")
    machine.transcript().talk("The quokka plan", "Noted").save()
    assert "filter git-crypt" in machine.run("init", code=1).stderr
    installed = machine.run("install", "--host", "claude-code", code=1)
    assert "filter git-crypt" in installed.stderr and "Wired claude-code" in installed.stdout
    assert machine.hits("quokka") and all_objects(machine.vault) == ""


def test_commits_from_before_a_filter_was_set_are_not_pushed(pair, remote):
    laptop, desktop = pair
    desktop.write(".gitattributes", "memories/** filter=rot\n")
    for machine in pair:
        machine.run("remember", f"The quokka plan of the {machine.home.name}")
    desktop.git("add", ".gitattributes")
    desktop.git("commit", "--message", "Filter")
    desktop.git("push")
    assert "filter rot" in laptop.run("sync", code=1).stderr
    laptop.git("pull", "--no-rebase")
    assert "filter rot" in laptop.run("sync", code=1).stderr
    assert "of the laptop" not in all_objects(remote)


def test_a_filter_on_attachments_is_honoured_both_ways(pair, remote):
    laptop, desktop = pair
    for machine in pair:
        configure(machine, ROT13)
    laptop.write("files/.gitattributes", "list.csv filter=rot\n")
    for text in ("quokka", "wombat"):
        laptop.write("files/list.csv", text)
        sync(laptop, desktop)
        assert desktop.files() == laptop.files()
    for machine in pair:
        machine.write("files/list.csv", f"numbat of the {machine.home.name}")
    sync(laptop, desktop, laptop)
    assert desktop.files() == laptop.files() and "of the laptop" in laptop.text() and "of the desktop" in laptop.text()
    assert not any(word in all_objects(remote) for word in ("quokka", "wombat", "numbat"))
    assert "files/list.csv went through a git filter" in laptop.run("purge", "--yes", input="numbat").stderr


@pytest.mark.parametrize("config", ["", '[filter "rot"]\nclean = false\n'], ids=["undefined", "failing"])
def test_an_attachment_whose_filter_does_not_work_is_held_back(machine, config):
    configure(machine, config)
    machine.write(".gitattributes", "*.csv filter=rot\n")
    machine.write("list.csv", "quokka")
    assert "list.csv: its git filter rot" in machine.run("sync").stderr
    assert "quokka" not in all_objects(machine.vault)


def test_git_lfs_files_arrive_whole_or_not_at_all(pair, remote):
    need_program("git-lfs")
    laptop, desktop = pair
    for machine in pair:
        machine.git("remote", "set-url", "origin", remote.as_uri())
    user_git(laptop, "lfs", "install", "--skip-repo")
    user_git(laptop, "lfs", "track", "*.png")
    laptop.write("a picture.png", PICTURE)
    laptop.run("sync")
    assert git(remote, "show", "HEAD:a picture.png").startswith("version https://git-lfs")
    assert "git lfs install" in desktop.run("sync", code=1).stderr and "a picture.png" not in desktop.files()
    user_git(desktop, "lfs", "install", "--skip-repo")
    desktop.run("sync")
    assert desktop.files()["a picture.png"] == PICTURE
    pointer = git(remote, "show", "HEAD:a picture.png") + "\n"

    desktop.write("a picture.png", PICTURE * 2)
    sync(desktop, laptop)
    (laptop.vault / "a picture.png").unlink()
    laptop.run("sync", "--restore")
    assert laptop.files() == desktop.files() and user_git(laptop, "status", "--porcelain").stdout == ""
    laptop.write("a picture.png", pointer)
    assert "a picture.png" in laptop.json("sync")["held_back"]
    assert "pointers stand in place of a picture.png" in laptop.run("doctor").stdout
    laptop.write("a picture.png", PICTURE * 2)
    (desktop.vault / "a picture.png").unlink()
    sync(desktop, laptop)
    assert "a picture.png" not in laptop.files() and not (laptop.vault / "dev").exists()


def test_a_team_that_filters_its_notes_gets_none_in_plain_text(ada, team, tmp_path):
    git(tmp_path, "clone", team, "clone")
    (tmp_path / "clone" / ".gitattributes").write_text("*.md filter=git-crypt\n")
    for step in (["add", "."], ["commit", "--message", "Encrypt"], ["push"]):
        git(tmp_path / "clone", *step)
    teams.remember(ada, "The quokka plan")
    assert "filter git-crypt" in ada.run("sync", code=1).stderr and "quokka" not in all_objects(team)


def test_a_gcrypt_remote_is_warned_of(machine, remote):
    need_program("git-remote-gcrypt")
    machine.git("remote", "add", "origin", f"gcrypt::{remote}")
    shutil.rmtree(remote)  # so that gpg never starts its agent
    assert "drops another machine's commits" in machine.run("sync", code=1).stderr
    assert "can lose commits" in machine.run("doctor", code=1).stdout
