"""A plain `git pull` merges notes as memvault does."""

import sys

import pytest

from support.plain_git import commit_all, sync, user_git


@pytest.fixture
def diverged(pair):
    """Return a function that appends a line on each machine, and gives the laptop, which has yet to pull."""
    laptop, desktop = pair
    laptop.write("my plan.md", "first\n")
    sync(laptop, desktop)

    def change(start="first\n"):
        for machine in pair:
            machine.write("my plan.md", f"{start}from the {machine.home.name}\n")
        desktop.run("sync")
        commit_all(laptop)
        return laptop

    return change


def move_python(machine):
    driver = machine.git("config", "merge.memvault.driver")
    machine.git("config", "merge.memvault.driver", driver.replace(sys.executable, "/moved/python"))


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_lines_that_both_sides_appended_are_both_kept(diverged, how):
    laptop = diverged()
    user_git(laptop, "pull", how)
    assert laptop.files()["my plan.md"] == b"first\nfrom the desktop\nfrom the laptop\n"


def test_a_real_clash_gets_gits_markers(diverged):
    laptop = diverged(start="")
    assert user_git(laptop, "pull", "--no-rebase", check=False).returncode == 1
    assert all(words in laptop.text() for words in ("<<<<<<<", "from the laptop", "from the desktop"))


def test_the_driver_finds_a_python_that_has_moved(diverged):
    laptop = diverged()
    move_python(laptop)
    user_git(laptop, "pull", "--no-rebase")


def test_without_memvault_gits_own_merge_keeps_both_sides(diverged):
    laptop = diverged()
    move_python(laptop)
    (laptop.state / "python").unlink()
    assert user_git(laptop, "pull", "--no-rebase", check=False).returncode == 1
    assert all(words in laptop.text() for words in ("<<<<<<<", "from the laptop", "from the desktop"))


def test_a_sync_gives_the_driver_to_a_vault_that_lacks_it_and_commits_nothing_of_it(machine):
    machine.git("config", "--remove-section", "merge.memvault")
    machine.write(".git/info/attributes", "Start.md merge=union\n")
    assert machine.json("sync")["committed"] == 0 and machine.git("config", "merge.memvault.driver")
    assert machine.git("check-attr", "merge", "a/b.md", "Start.md").split()[2::3] == ["memvault", "union"]
