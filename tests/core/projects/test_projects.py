import shutil

import pytest

from memvault.vault.git.checkout import normalise_remote
from support.machine import git
from support.made_up import github_token


def clone(machine, name, url=None):
    folder = machine.home / name
    git(machine.home, "init", "--quiet", name)
    git(folder, "commit", "--quiet", "--allow-empty", "-m", "Start")
    if url:
        git(folder, "remote", "add", "origin", url)
    return folder


def projects(machine, *folders):
    transcripts = [machine.transcript(cwd=folder).user("Hello there").save() for folder in folders]
    machine.run("scan")
    return [machine.json("show", transcript.session_id)["project"] for transcript in transcripts]


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/shop.git",
        "https://github.com/Acme/shop/",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git@github.com-work:acme/shop",
        f"https://bob:{github_token()}@github.com/acme/shop.git",
    ],
    ids=range(5),
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert normalise_remote(url) == "github.com/acme/shop"


@pytest.mark.parametrize("url, name", [("git@github.com:acme/shop.git", "github.com/acme/shop"), (None, "store")])
def test_worktrees_and_subfolders_are_one_project(machine, url, name):
    main = clone(machine, "store", url)
    (main / "src").mkdir()
    git(main, "worktree", "add", "--quiet", "../fix-auth")
    assert projects(machine, main, main / "src", machine.home / "fix-auth", main / "deleted" / "folder") == [name] * 4


@pytest.mark.parametrize("seen_before", [False, True])
def test_a_deleted_working_directory_keeps_its_project(machine, seen_before):
    main = clone(machine, "store", "https://github.com/acme/shop")
    git(main, "worktree", "add", "--quiet", "../fix-auth")
    if seen_before:
        projects(machine, main)
        shutil.rmtree(main)
    shutil.rmtree(machine.home / "fix-auth")
    assert projects(machine, machine.home / "fix-auth" / "src") == ["github.com/acme/shop"]


def test_two_owners_of_one_name_are_two_projects(machine):
    folders = [clone(machine, f"{owner}/api", f"git@github.com:{owner}/api.git") for owner in ("alice", "bob")]
    assert projects(machine, *folders) == ["github.com/alice/api", "github.com/bob/api"]
    assert [
        len(machine.notes("--project", name)) for name in ("alice/api", "api", "https://github.com/bob/api.git")
    ] == [1, 2, 1]


def test_a_home_kept_in_git_is_not_every_folders_project(machine):
    git(machine.home, "init", "--quiet")
    (machine.home / "scratch").mkdir()
    assert projects(machine, machine.home / "scratch", r"C:\Users\dev\shop") == ["scratch", "shop"]


def test_files_are_relative_to_the_repository(machine):
    main = clone(machine, "store")
    (main / "src").mkdir()
    transcript = (
        machine.transcript(cwd=main / "src").user("Edit").tool("Write", file_path=f"{main}/src/a.py", content="x")
    )
    transcript.tool("Write", "denied", is_error=True, file_path=f"{main}/b.py", content="x").save()
    machine.run("scan")
    assert "files:\n  - src/a.py\nbranch" in machine.text()


def test_a_named_project_applies_to_the_named_transcripts_only(machine):
    named, flagged, other = (machine.transcript().user("Hello there").save() for _ in range(3))
    machine.run("scan", named.path, MEMVAULT_PROJECT="by-variable")
    machine.run("scan", flagged.path, "--project", "by-flag")
    machine.run("scan", MEMVAULT_PROJECT="by-variable")
    shown = [machine.json("show", transcript.session_id)["project"] for transcript in (named, flagged, other)]
    assert shown == ["by-variable", "by-flag", "shop"]
