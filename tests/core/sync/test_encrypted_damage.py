"""An encrypted remote that was damaged, altered or taken back in time."""

import shutil

import pytest
from pyrage import encrypt, x25519

from support.doctor import expect, faults
from support.encrypted import KEY, blob, join, readable
from support.machine import all_objects, git
from support.plain_git import sync

LAST, EARLIER = "bundles/000004/0001.age", "bundles/000003/0001.age"


@pytest.fixture
def is_encrypted():
    return True


@pytest.fixture
def ahead(pair, remote):
    """The laptop has pushed two notes, and the desktop has pulled the first."""
    laptop, desktop = pair
    while not git(remote, "ls-tree", "HEAD", "bundles/000002"):
        laptop.write("filler.md", "So that the bundles' numbers are known\n")
        sync(laptop)
    laptop.write("first.md", "First\n")
    sync(laptop, desktop)
    laptop.write("second.md", "Second\n")
    sync(laptop)
    assert git(remote, "ls-tree", "-r", "--name-only", "HEAD", "bundles").endswith(LAST)
    return pair


def alter(remote, change):
    """Change the remote's files, and leave no trace of how they were."""
    git(remote.parent, "clone", "--quiet", remote, "host")
    change(clone := remote.parent / "host")
    git(clone, "add", "--all")
    git(clone, "commit", "--quiet", "--amend", "--no-edit")
    git(clone, "push", "--quiet", "--force")


def flipped(path, position):
    def change(clone):
        data = bytearray((clone / path).read_bytes())
        data[position] ^= 1
        (clone / path).write_bytes(data)

    return change


def for_another_key(clone):
    (clone / LAST).write_bytes(encrypt(b"Forged", [x25519.Identity.generate().to_public()]))


CHANGES = {
    "a bit of a bundle": flipped(LAST, -20),
    "a bit of a bundle that was read before": flipped(EARLIER, -20),
    "a bit of the index": flipped("index.age", -20),
    "a bit of the index's header": flipped("index.age", 40),
    "a forged bundle": for_another_key,
    "a bundle in another's place": lambda clone: shutil.copy(clone / EARLIER, clone / LAST),
    "a bundle in the index's place": lambda clone: shutil.copy(clone / LAST, clone / "index.age"),
    "no bundle": lambda clone: (clone / LAST).unlink(),
    "no index": lambda clone: (clone / "index.age").unlink(),
    "no notice": lambda clone: (clone / "memvault.yaml").unlink(),
    "plain text from another clone": lambda clone: (clone / "note.md").write_text("Plain"),
}


def state_of(machine, remote):
    return machine.files(), machine.git("for-each-ref"), git(remote, "for-each-ref"), machine.run("key").stdout


@pytest.mark.parametrize("change", CHANGES)
def test_an_altered_remote_is_named_changes_nothing_and_can_be_repaired(ahead, new_machine, remote, change):
    laptop, desktop = ahead
    desktop.run("remember", "Not pushed yet")
    alter(remote, CHANGES[change])
    before = state_of(desktop, remote)
    said = desktop.run("sync", code=1).stderr
    assert "damaged or was altered" in said and len(said.splitlines()) == 2 and state_of(desktop, remote) == before
    third = new_machine("third")
    said = third.run("init", "--remote", remote, "--encrypt", code=1, MEMVAULT_KEY=KEY).stderr
    assert "damaged or was altered" in said and not third.vault.exists()

    assert "anew" in laptop.run("sync", "--repair").stderr
    sync(desktop, laptop)
    assert laptop.files() == desktop.files() and "second.md" in desktop.files()


def test_a_repair_from_a_machine_that_is_behind_loses_nothing(ahead, remote):
    laptop, desktop = ahead
    alter(remote, CHANGES["no bundle"])
    expect(desktop, "FAIL remote", f"{LAST} is missing")
    desktop.write("third.md", "Third\n")
    desktop.run("sync", "--repair")
    assert "went back in time" in laptop.run("sync", code=1).stderr
    laptop.run("sync", "--repair")
    assert "needs no repair" in desktop.run("sync", "--repair").stderr
    assert laptop.files() == desktop.files() and {"second.md", "third.md"} <= desktop.files().keys()


def test_a_machine_that_never_had_the_notes_cannot_repair(ahead, new_machine, remote):
    alter(remote, CHANGES["no bundle"])
    third, before = new_machine("third"), git(remote, "for-each-ref")
    third.run("init", "--remote", remote, code=1, MEMVAULT_KEY=KEY)
    assert "damaged" in third.run("sync", "--repair", code=1, MEMVAULT_KEY=KEY).stderr
    assert git(remote, "for-each-ref") == before


@pytest.mark.parametrize("how", ["reset", "old files in a new commit", "emptied", "then pushed to"])
def test_a_remote_that_went_back_in_time(ahead, remote, how):
    laptop, desktop = ahead
    branch = git(remote, "symbolic-ref", "HEAD")
    if how == "emptied":
        git(remote, "update-ref", "-d", branch)
    elif how == "old files in a new commit":
        git(remote, "update-ref", branch, git(remote, "commit-tree", "HEAD~^{tree}", "-p", "HEAD", "-m", "Revert"))
    else:
        git(remote, "update-ref", branch, "HEAD~")
    for number in range(2 if how == "then pushed to" else 0):  # by a machine that never saw the lost push
        desktop.write(f"desktop-{number}.md", "Pushed since\n")
        sync(desktop)
    before = state_of(laptop, remote)
    for command in (["sync"], ["init", "--remote", remote, "--encrypt"], ["key", "--replace", "--yes"]):
        assert "went back in time" in laptop.run(*command, code=1).stderr
    assert state_of(laptop, remote) == before and "went back in time" in laptop.run("status").stdout

    laptop.run("sync", "--repair")
    sync(desktop, laptop)
    assert laptop.files() == desktop.files() and "second.md" in desktop.files()


def test_going_back_to_before_a_purge_or_a_new_key_brings_neither_back(ahead, remote):
    laptop, _ = ahead
    secret, branch = "marmalade7sandwich", git(remote, "symbolic-ref", "HEAD")
    laptop.write("leak.md", secret)
    sync(laptop)
    old = git(remote, "rev-parse", "HEAD")
    laptop.run("purge", "--yes", input=secret)
    git(remote, "update-ref", branch, old)
    assert "went back in time" in laptop.run("sync", code=1).stderr and laptop.holds(secret) == []
    assert "purge --resume" in laptop.run("sync", "--repair", code=1).stderr
    laptop.run("purge", "--resume", "--yes")
    assert laptop.holds(secret) == [] and secret not in all_objects(readable(remote))

    new = laptop.json("key", "--replace", "--yes")["key"]
    git(remote, "update-ref", branch, old)
    for key in ("", KEY):
        assert "went back in time" in laptop.run("sync", code=1, MEMVAULT_KEY=key).stderr
    assert laptop.json("key")["key"] == new
    laptop.run("sync", "--repair", code=1, MEMVAULT_KEY=KEY)
    laptop.run("purge", "--resume", "--yes")
    assert laptop.json("key")["key"] == new and secret not in all_objects(readable(remote, new))
    git(remote, "update-ref", branch, old)
    laptop.run("sync", "--repair")
    assert secret not in all_objects(readable(remote, new))


@pytest.mark.parametrize("is_online", [True, False])
def test_after_a_purge_no_machine_keeps_the_old_ciphertext(ahead, remote, is_online):
    laptop, desktop = ahead
    laptop.write("leak.md", "marmalade7sandwich")
    sync(laptop, desktop)
    old = git(remote, "rev-parse", "HEAD:bundles/000005/0001.age")
    away = remote if is_online else remote.rename(remote.with_name("away"))
    laptop.run("purge", "--yes", input="marmalade7sandwich", code=0 if is_online else 1)
    if is_online:
        sync(desktop)
        assert old not in git(remote, "rev-list", "--objects", "--all")
    assert blob(away, old)
    for machine in ahead if is_online else [laptop]:
        for copy in machine.state.glob("vaults/*/encrypted/*"):
            assert old not in git(copy, "cat-file", "--batch-all-objects", "--batch-check")


def test_doctor_names_a_branch_that_something_else_pushed_and_sync_ignores_it(ahead, new_machine, remote):
    laptop, desktop = ahead
    git(remote, "fetch", "--quiet", laptop.vault, "HEAD:refs/heads/main-copy", "HEAD:refs/heads/aaa")
    assert "aaa, main-copy" in faults(laptop, "encryption")[0]
    sync(desktop)
    assert "second.md" in desktop.files()
    join(third := new_machine("third"), remote)
    assert third.files() == desktop.files()


@pytest.mark.parametrize("damage", ["deleted", "emptied objects", "emptied refs"])
def test_the_local_copy_of_the_remote_is_disposable(ahead, damage):
    laptop, desktop = ahead
    (copy,) = desktop.state.glob("vaults/*/encrypted/*")
    if damage == "deleted":
        shutil.rmtree(copy)
    for file in copy.glob(".git/objects/??/*" if "objects" in damage else ".git/refs/remotes/origin/*"):
        file.unlink()
        file.touch()
    sync(desktop)
    assert desktop.files() == laptop.files()
