"""An encrypted remote in ordinary use: what the host sees, joining, moving, compaction and recovery."""

import random
import re
import subprocess
import sys

import pytest

from memvault.vault.git.encrypted import bundles, log
from support import git_servers
from support.doctor import faults
from support.encrypted import KEY, blob, bundles_in, join, readable
from support.machine import CHECKOUT, all_objects, bare_repository, git
from support.plain_git import commit_all, need_program, sync, user_git


@pytest.fixture
def is_encrypted():
    return True


def push_notes(machine, number, name="note"):
    for each in range(number):
        machine.write(f"{name}-{each}.md", f"Number {each}\n")
        sync(machine)


def assert_only_ciphertext(remote):
    """Every object, reachable or not, is an age file, the fixed notice, a tree of fixed names or a fixed commit."""
    listing = git(remote, "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    for name, kind, _ in map(str.split, listing):
        if kind == "blob":
            assert blob(remote, name).startswith(b"age-encryption.org/v1\n") or blob(remote, name) == log.NOTICE
        elif kind == "tree":
            for entry in git(remote, "ls-tree", "--name-only", name).splitlines():
                assert re.fullmatch(r"bundles|\d{6}|\d{4}\.age|index\.age|memvault\.yaml", entry)
        else:
            who = "memvault <memvault@localhost> 946684800 +0000"
            text = re.sub(r"(tree|parent) \w{40}\n", "", git(remote, "cat-file", kind, name))
            assert text == f"author {who}\ncommitter {who}\n\nEncrypted"
    assert listing and git(remote, "for-each-ref", "--format=%(refname)") == git(remote, "symbolic-ref", "HEAD")


def test_the_host_learns_no_text_name_project_message_author_or_branch(new_machine, remote):
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    (laptop.home / ".gitconfig").write_text("[user]\nname = Quillfeather\nemail = quill@example.invalid\n")
    laptop.run("init")
    laptop.git("branch", "-M", "skunkworks")
    laptop.env["GIT_TRACE_PACKET"] = str(packets := laptop.home / "packets")
    join(laptop, remote)
    laptop.capture("The marmalade launch is on Friday")
    laptop.write("acquisition.md", "We buy Wombat Limited\n")
    sync(laptop)
    join(desktop, remote)
    desktop.run("remember", "Lanterns need oil", "--project", "orchard")
    sync(desktop, laptop)
    assert laptop.files() == desktop.files() and "marmalade" in all_objects(readable(remote))

    assert_only_ciphertext(remote)
    on_disk = b"".join(file.read_bytes() for file in remote.rglob("*") if file.is_file()).decode(errors="replace")
    seen = (all_objects(remote) + on_disk + packets.read_text()).lower()
    words = "marmalade acquisition wombat lanterns orchard quillfeather skunkworks sessions/"
    ids = laptop.git("rev-list", "--objects", "--no-object-names", "--all").split()
    assert [word for word in (*words.split(), *ids, KEY.lower(), laptop.json("status")["vault"]) if word in seen] == []


@pytest.mark.parametrize("flags", [["--encrypt"], []], ids=["with the flag", "without"])
def test_a_second_machine_joins_with_the_key_and_keeps_its_own_notes(pair, new_machine, remote, flags):
    laptop, _ = pair
    laptop.capture("From the laptop")
    sync(laptop)
    third = new_machine("third")
    third.write("mine.md", "Written before joining\n")
    third.run("init", "--remote", remote, *flags, MEMVAULT_KEY=KEY)
    sync(third, laptop)
    assert third.files() == laptop.files() and "mine.md" in laptop.files() and third.hits("laptop")
    assert "age-encryption.org" not in all_objects(third.vault)
    assert_only_ciphertext(remote)


def test_install_imports_history_and_pushes_it_only_when_agreed(new_machine, remote):
    machine = new_machine("laptop")
    machine.transcript().talk("An old session").save()
    arguments = "install", "--host", "claude-code", "--remote", remote, "--encrypt"
    said = machine.run(*arguments).stdout
    key = machine.run("key").stdout.strip()
    assert said.count(key) == 1 and "Nothing was pushed" in said and git(remote, "for-each-ref") == ""
    said = machine.run(*arguments, "--yes").output
    assert key not in said and "encrypted" in said and "An old session" in all_objects(readable(remote, key))


def test_status_and_doctor_say_that_it_is_encrypted(pair, remote):
    laptop, _ = pair
    laptop.run("remember", "Not pushed yet")
    status = laptop.json("status")
    assert (status["remote"], status["encrypted"], status["push_agreed"]) == (str(remote), True, True)
    assert f"{remote} (encrypted, 1 commit unpushed)" in laptop.run("status").stdout
    assert "1 commit to push" in faults(laptop, "remote")[0]
    sync(laptop)
    assert faults(laptop, "remote") == faults(laptop, "encryption") == faults(laptop, "git") == []


def test_a_plain_vault_moves_with_its_history_and_each_machine_follows(new_machine, remote, tmp_path):
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    for machine in (laptop, desktop):
        join(machine, remote, is_encrypted=False)
    push_notes(laptop, 2)
    desktop.write("late.md", "Went to the old remote only\n")
    sync(desktop)
    old, head = git(remote, "for-each-ref"), laptop.git("rev-parse", "HEAD")
    assert "new, empty repository" in laptop.run("init", "--remote", remote, "--encrypt", code=1).stderr
    assert laptop.json("status")["encrypted"] is False

    new = bare_repository(tmp_path / "new.git")
    with laptop.workspace() as server:  # a process that was running before the move
        assert server.remote.url == str(remote)
        assert f"{remote} still holds your notes as plain text" in join(laptop, new).stderr
        assert server.remote.url == str(new)
    assert git(readable(new), "rev-parse", "HEAD") == head
    join(desktop, new)
    sync(laptop)
    assert laptop.files() == desktop.files() and "late.md" in laptop.files() and git(remote, "for-each-ref") == old
    assert_only_ciphertext(new)


def test_another_address_keeps_the_encryption_and_the_key_until_the_user_unsets_it(pair, tmp_path):
    laptop, _ = pair
    laptop.run("init", "--remote", new := bare_repository(tmp_path / "new"))
    assert_only_ciphertext(new)
    assert laptop.run("key").stdout == f"{KEY}\n" and len(list(laptop.state.glob("vaults/*/encrypted/*"))) == 1
    laptop.git("config", "--unset", "memvault.encryptedRemote")
    laptop.run("init", "--remote", plain := bare_repository(tmp_path / "new-plain"))
    assert git(plain, "rev-parse", "HEAD") == laptop.git("rev-parse", "HEAD")


def test_a_repository_that_its_host_began_with_a_readme_and_protects(new_machine, remote, tmp_path):
    git(tmp_path, "clone", "--quiet", remote, "host")
    (tmp_path / "host" / "README.md").write_text("# memory\n")
    for command in (["add", "."], ["commit", "-m", "Initial commit"], ["push", "origin", "HEAD"]):
        git(tmp_path / "host", *command)
    git(remote, "config", "receive.denyNonFastForwards", "true")
    laptop, desktop = new_machine("laptop"), new_machine("desktop")
    laptop.write("plan.md", "A plan\n")
    for machine in (laptop, desktop):
        join(machine, remote)
    assert "plan.md" in desktop.files() and "README.md" not in git(remote, "ls-tree", "HEAD")


def test_it_uses_the_network_settings_that_git_has_only_in_the_vault(machine, remote, tmp_path):
    with git_servers.https(tmp_path, "ada:right") as server:
        (machine.home / ".gitconfig").write_text('[includeIf "gitdir:memory-vault/"]\npath = work.gitconfig\n')
        (machine.home / "work.gitconfig").write_text(f"[http]\nsslCAInfo = {server.certificate}\n")
        machine.git("config", "credential.helper", '!echo "username=ada"; echo password=right; :')
        join(machine, f"https://127.0.0.1:{server.server_port}/{remote.name}")
    assert git(readable(remote), "rev-parse", "HEAD") == machine.git("rev-parse", "HEAD")


def test_a_new_push_address_needs_a_new_agreement(pair, remote, tmp_path):
    laptop, _ = pair
    (laptop.home / ".gitconfig").write_text(f'[url "{tmp_path}/elsewhere"]\npushInsteadOf = {remote}\n')
    assert laptop.json("status")["push_agreed"] is False


@pytest.mark.parametrize("is_protected", [False, True])
def test_the_log_is_compacted_and_a_machine_that_was_away_catches_up(
    pair, new_machine, remote, monkeypatch, is_protected
):
    monkeypatch.setattr(log, "_MOST_BUNDLES", 6)
    git(remote, "config", "receive.denyNonFastForwards", str(is_protected))
    laptop, desktop = pair
    push_notes(laptop, 3, "early")
    sync(desktop)
    desktop.write("away.md", "Written while away\n")
    push_notes(laptop, 10)
    assert len(bundles_in(remote)) <= 6 and (int(git(remote, "rev-list", "--count", "HEAD")) > 6) == is_protected
    sync(desktop, laptop)
    join(third := new_machine("third"), remote)
    assert laptop.files() == desktop.files() == third.files() and len(list(third.vault.glob("note-*"))) == 10


def test_years_of_pushes_leave_a_short_log_and_send_each_byte_only_a_few_times():
    chance, kept, written, sent = random.Random(0), [], 0, 0
    for _ in range(20_000):
        size, number = chance.randrange(1000, 50_000), log.Index(kept).bundles_to_keep()
        kept[number:] = [log.Bundle("", size + sum(each.size for each in kept[number:]), [])]
        written, sent = written + size, sent + kept[-1].size
        assert len(kept) <= 32
    assert sent < 10 * written


def test_a_large_push_goes_in_pieces_and_the_manuals_lines_recover_everything(pair, remote, tmp_path, monkeypatch):
    need_program("age")
    laptop, desktop = pair
    monkeypatch.setattr(log, "_MOST_BUNDLES", 4)
    laptop.write("photo.png", random.Random(0).randbytes(bundles.PIECE_BYTES + 100_000))
    laptop.capture("Kept through it all")
    push_notes(laptop, 4)
    desktop.edit("Start.md", "\n", "\nFrom the desktop\n")
    sync(desktop, laptop)
    sizes = [int(line.split()[3]) for line in git(remote, "ls-tree", "-rl", "HEAD").splitlines()]
    assert max(sizes) < bundles.PIECE_BYTES * 1.001 and max(map(len, bundles_in(remote))) == 2

    (lines,) = re.findall(r"```sh\n(git clone.*?)```", (CHECKOUT / "docs" / "sync.md").read_text(), re.S)
    (folder := tmp_path / "recovery").mkdir()
    (folder / "key.txt").write_text(laptop.run("key").stdout)
    environment = laptop.env | {"HOME": str(folder), "URL": str(remote)}
    subprocess.run(["sh", "-ec", lines], cwd=folder, env=environment, check=True, capture_output=True)
    assert git(folder / "notes", "rev-parse", "HEAD") == laptop.git("rev-parse", "HEAD")
    assert all((folder / "notes" / path).read_bytes() == data for path, data in desktop.files().items())


def test_plain_git_cannot_send_plain_text_there(pair, remote):
    laptop, _ = pair
    laptop.write("plan.md", "A plan\n")
    commit_all(laptop)
    before = all_objects(remote)
    laptop.git("remote", "add", "second", remote)
    assert "encrypted remote" in user_git(laptop, "push", check=False).stderr
    assert "encrypted" in user_git(laptop, "push", f"file://{remote}", "HEAD:refs/heads/copy", check=False).stderr
    for target in ("origin", "second", remote):  # with no hooks, as a phone's git or an older memvault pushes
        assert user_git(laptop, "push", "--no-verify", "--force", target, "HEAD:refs/heads/x", check=False).returncode
    laptop.git("remote", "set-url", "origin", remote)  # as an older memvault's `init --remote` does
    laptop.git("remote", "set-url", "--push", "origin", remote)
    assert user_git(laptop, "push", "--no-verify", "--mirror", check=False).returncode
    assert all_objects(remote) == before

    laptop.git("remote", "remove", "second")
    sync(laptop)
    assert str(remote) not in laptop.git("config", "--get-regexp", "^remote")
    assert "A plan" in all_objects(readable(remote))


def test_a_machine_that_takes_it_for_a_plain_remote_sends_nothing_and_is_guarded(pair, new_machine, remote):
    third, before = new_machine("third"), all_objects(remote)
    third.write("mine.md", "Plain text\n")
    assert "has no key" in third.run("init", "--remote", remote, code=1).stderr
    assert "has no key" in third.run("sync", code=1).stderr and "has no key" in faults(third, "remote")[0]
    assert user_git(third, "push", "--no-verify", "origin", "HEAD:refs/heads/x", check=False).returncode
    assert (
        "whole vault"
        in pair[0].run("sources", "add", f"file://{remote}/.", "--team", "--project", "shop", "--yes", code=1).stderr
    )
    assert all_objects(remote) == before


def test_a_memvault_that_knows_no_encryption_takes_it_for_a_newer_vault(pair, new_machine, remote, monkeypatch):
    monkeypatch.setattr(log, "is_log", lambda *_: False)
    before = all_objects(remote)
    assert "Update memvault" in new_machine("old").run("init", "--remote", remote, code=1).stderr
    assert all_objects(remote) == before


def test_files_in_git_lfs_are_refused_by_name(machine, remote):
    need_program("git-lfs")
    user_git(machine, "lfs", "install", "--skip-repo")
    machine.write(".gitattributes", "*.png filter=lfs -text\n")
    machine.write("photo.png", b"\x89PNG")
    sync(machine)
    assert "photo.png is kept in Git LFS" in machine.run("init", "--remote", remote, "--encrypt", code=1).stderr
    machine.write(".gitattributes", "")
    user_git(machine, "add", "--renormalize", ".")
    commit_all(machine)
    join(machine, remote)
    assert blob(readable(remote), "HEAD:photo.png") == b"\x89PNG" and not (remote / "lfs").exists()


def test_what_a_host_refuses_in_plain_text_is_refused_here(pair, new_machine, remote, team):
    laptop, _ = pair
    push_notes(laptop, 1)
    before = git(remote, "for-each-ref")
    with laptop.workspace() as workspace:
        branch = workspace.remote.fetch()
        assert not workspace.remote.push(laptop.git("rev-parse", "HEAD~"), branch)
    assert git(remote, "for-each-ref") == before
    third = new_machine("third")
    git(third.home, "clone", "--quiet", "--depth=1", laptop.vault.as_uri(), third.vault)
    assert "shallow clone" in third.run("init", "--remote", team, "--encrypt", code=1).stderr


def test_without_pyrage_only_encryption_is_refused(new_machine, remote, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrage", None)
    machine = new_machine("alpine")
    assert "needs the package pyrage" in machine.run("init", "--remote", remote, "--encrypt", code=1).stderr
    machine.run("init", "--remote", remote)
    assert "--encrypt needs a remote" in machine.run("init", "--encrypt", code=2).stderr
    assert "no encrypted remote" in machine.run("key", code=1).stderr
