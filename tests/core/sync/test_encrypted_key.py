"""The key of an encrypted remote: how it is made, given, kept secret and replaced."""

import os
import pty
import shutil
from itertools import count

import pytest
from pyrage import DecryptError, x25519

from memvault.core.sync.encryption import replace_key
from memvault.vault.git import repository
from memvault.vault.git.encrypted.mirror import Mirror
from support.doctor import expect, is_fixed
from support.encrypted import KEY, join, readable
from support.killing import killed_at, restorable
from support.machine import all_objects, git
from support.plain_git import sync

OTHER = str(x25519.Identity.generate())


@pytest.fixture
def is_encrypted():
    return True


def typing(machine, key, *arguments):
    """Run a command on a terminal, type the key when it is asked for, and return the exit code and the screen."""
    screen, (ours, theirs) = b"", pty.openpty()
    with machine.spawn(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        try:
            while b"machine): " not in screen:
                screen += os.read(ours, 4096)
            os.write(ours, f"{key}\n".encode())
            while chunk := os.read(ours, 4096):
                screen += chunk
        except OSError:  # it has ended
            pass
    os.close(ours)
    return process.returncode, screen.decode()


def test_init_makes_a_private_key_outside_the_vault_and_shows_it_once(new_machine, remote):
    machine = new_machine("laptop")
    said = machine.run("init", "--remote", remote, "--encrypt").output
    printed = machine.run("key")
    key = printed.stdout.removesuffix("\n")
    assert str(x25519.Identity.from_str(key)) == key and printed.stderr == "" and machine.json("key") == {"key": key}
    assert said.count(key) == 1 and "password manager" in said
    assert key not in machine.run("init", "--remote", remote, "--encrypt").output
    (file,) = (machine.state / "keys").iterdir()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    file.chmod(0o644)
    machine.run("config", "set", "backend", "off")
    expect(machine, "WARN encryption", "other users may read the key")
    assert is_fixed(machine, "encryption")

    assert "keys of your encrypted remotes were kept" in machine.run("uninstall", "--purge").stdout
    moved = machine.vault.rename(machine.home / "moved")
    assert machine.run("key", "--vault", moved).stdout.strip() == key
    machine.run("sync", "--vault", moved)


def test_each_vault_has_its_own_key_and_json_stays_json(machine, remote, team):
    machine.json("init", "--remote", remote, "--encrypt")
    machine.json("init", "--remote", team, "--encrypt", "--vault", machine.home / "second")
    assert machine.json("key") != machine.json("key", "--vault", machine.home / "second")
    machine.run("sync", MEMVAULT_KEY="meant for something else")


def test_the_key_is_in_no_log_object_argument_or_captured_session(new_machine, remote, tmp_path):
    machine = new_machine("laptop")
    trace = tmp_path / "trace"  # every git process's arguments, and the variable if it has it
    machine.env |= {"GIT_TRACE2": str(trace), "GIT_TRACE2_ENV_VARS": "MEMVAULT_KEY"}
    join(machine, remote)
    replaced = machine.run("key", "--replace", "--yes")
    new = replaced.stdout.strip()
    machine.capture(f"Run MEMVAULT_KEY={KEY} memvault init", replaced.output, f"It is {new.lower()}", f'"key": "{new}"')
    machine.write("pasted.md", f"{new}\n")
    assert "Held back pasted.md" in machine.run("sync").stderr
    (machine.vault / "pasted.md").unlink()
    said = machine.run("status").output + machine.run("status", "--json").output + all_objects(readable(remote, new))
    shutil.rmtree(machine.state / "keys")
    for key in (KEY, new):
        for secret in (key[16:], str(x25519.Identity.from_str(key).to_public())):
            assert machine.holds(secret) == [] and secret.lower() not in (trace.read_text() + said).lower()
    assert "pack-objects" in trace.read_text()


@pytest.mark.parametrize(
    "form",
    ["\ufeff{key}\r\n", ' "{key}" ', "{lower}", "{start}\n  {end}", "# created: 2026\n# public key: age1x\n{key}\n"],
)
def test_a_key_is_taken_as_people_store_it(pair, new_machine, remote, form):
    given = form.format(key=KEY, lower=KEY.lower(), start=KEY[:40], end=KEY[40:])
    third = new_machine("third")
    third.run("init", "--remote", remote, "--encrypt", MEMVAULT_KEY=given)
    assert third.run("key").stdout == f"{KEY}\n"


def test_a_wrong_or_missing_key_changes_nothing(pair, new_machine, remote, team):
    fresh, plain = new_machine("fresh"), new_machine("plain")
    join(plain, team, is_encrypted=False)
    before = all_objects(remote), (plain.vault / ".git" / "config").read_text(), plain.files()
    typo = KEY[:-1] + ("Q" if KEY[-1] != "Q" else "P")
    for key, words in (("", "no key for it"), (OTHER, "wrong key"), (typo, "wrong character"), (KEY[:-3], "holds no")):
        for machine, command in ((fresh, "init"), (plain, "install")):
            said = machine.run(command, "--remote", remote, "--encrypt", code=1, MEMVAULT_KEY=key).stderr
            assert words in said and len(said.splitlines()) == 2 and KEY[16:40] not in said
            assert not (machine.state / "keys").exists()
    assert (all_objects(remote), (plain.vault / ".git" / "config").read_text(), plain.files()) == before
    assert not fresh.vault.exists()


@pytest.mark.parametrize("flags", [["--encrypt"], []], ids=["with the flag", "without"])
def test_a_person_is_asked_for_the_key_and_it_is_not_shown(pair, new_machine, remote, flags):
    third = new_machine("third")
    code, screen = typing(third, OTHER, "init", "--remote", remote, *flags)
    assert code == 1 and "wrong key" in screen
    code, screen = typing(third, KEY, "init", "--remote", remote, *flags)
    assert code == 0 and KEY not in screen and third.files() == pair[0].files()


@pytest.mark.parametrize("content", [None, "", "AGE-SECRET-KEY-1CUT"])
def test_a_lost_key_file_stops_sync_until_the_key_is_given_again(pair, remote, content):
    laptop, _ = pair
    (file,) = (laptop.state / "keys").iterdir()
    file.unlink() if content is None else file.write_text(content)
    laptop.capture("Captured meanwhile")
    for command in (["sync"], ["key"], ["init", "--remote", remote, "--encrypt"]):
        assert "no key" in laptop.run(*command, code=1).stderr
    assert "no key" in laptop.run("status").stdout
    laptop.run("sync", MEMVAULT_KEY=KEY)
    assert laptop.run("key").stdout.strip() == KEY and "Captured meanwhile" in all_objects(readable(remote))


def test_after_replacing_the_old_key_opens_nothing_and_other_machines_follow(pair, remote):
    laptop, desktop = pair
    desktop.write("pushed.md", "The laptop never pulled this\n")
    sync(desktop)
    desktop.write("unpushed.md", "Waiting\n")
    assert "--yes" in laptop.run("key", "--replace", code=1).stderr
    new = laptop.run("key", "--replace", "--yes").stdout.strip()
    assert new == laptop.run("key").stdout.strip() != KEY and "never pulled" in all_objects(readable(remote, new))
    with pytest.raises(DecryptError):
        readable(remote, KEY)
    assert git(remote, "rev-list", "--count", "--all") == "1"

    for command in (["sync"], ["sync", "--repair"]):
        assert "another machine has replaced it" in desktop.run(*command, code=1).stderr
    assert typing(desktop, new, "sync")[0] == 0
    sync(desktop, laptop)
    assert laptop.files() == desktop.files() and "unpushed.md" in laptop.files()


def test_replacing_keeps_a_push_that_came_in_between(pair, remote, monkeypatch):
    laptop, desktop = pair
    desktop.write("racing.md", "Pushed in between\n")
    replace, results = Mirror.replace, []

    def after_the_other_machine(self, *arguments):
        assert desktop.spawn("sync").wait() == 0
        results.append(replace(self, *arguments))
        return results[-1]

    monkeypatch.setattr(Mirror, "replace", after_the_other_machine)
    new = laptop.json("key", "--replace", "--yes")["key"]
    assert results == [False, True] and "Pushed in between" in all_objects(readable(remote, new))


def test_a_host_that_refuses_forced_pushes_leaves_the_old_key_in_use(pair, remote):
    laptop, desktop = pair
    git(remote, "config", "receive.denyNonFastForwards", "true")
    assert "refuses forced pushes" in laptop.run("key", "--replace", "--yes", code=1).stderr
    assert laptop.run("key").stdout.strip() == KEY
    laptop.write("plan.md", "A plan\n")
    sync(laptop, desktop)
    assert "plan.md" in desktop.files() and laptop.run("key").stderr == ""


def test_replacing_can_be_killed_at_every_step(pair, remote, tmp_path, monkeypatch):
    monkeypatch.setattr(repository, "_LOCK_WAIT", 0)
    laptop, _ = pair

    def work():
        with laptop.workspace() as workspace:
            replace_key(workspace)

    keys = set()
    with restorable(tmp_path) as restore:
        for step in count():
            restore()
            if not killed_at(step, laptop, work):
                break
            laptop.write("after.md", "After the kill\n")
            sync(laptop)
            keys.add(key := laptop.run("key").stdout.strip())
            assert "After the kill" in all_objects(readable(remote, key)), f"killed at step {step}"
    assert KEY in keys and len(keys) > 1
