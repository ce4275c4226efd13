import os
import re
import subprocess

import pytest


@pytest.fixture
def fresh(new_machine):
    return new_machine("new comer")


def try_the_commands(machine, shown):
    """Run the `search` and the `show` that the demo offers in a shell, exactly as they are printed."""
    search, show, _ = re.findall(r"^  (.*)", shown.partition("Now try it yourself")[2], re.M)
    for line in (search, show):
        done = subprocess.run(line, shell=True, env=machine.env, cwd=machine.home, capture_output=True, text=True)
        assert done.returncode == 0 and "We dropped Redis" in done.stdout, done.stderr
        assert "`memvault index`" not in done.stderr  # without --vault, that would fail


def test_the_demo_shows_a_search_and_a_note_and_touches_nothing_of_the_users(fresh):
    shown = fresh.run("demo").stdout
    assert "refreshAccessToken" in shown and "title: Stop logging customers out on deploy" in shown
    assert all(text in shown for text in ("Pitfalls:", "Earlier sessions on", "`uv run pytest tests/test_login.py`"))
    assert os.listdir(fresh.home) == [".memvault"] and os.listdir(fresh.state) == ["demo"]
    try_the_commands(fresh, shown)
    assert os.listdir(fresh.home) == [".memvault"]
    assert "--vault ~/.memvault/demo" in fresh.run("search", "redis", code=1).stderr
    assert fresh.run("demo").stdout.startswith(shown.partition("Each session is")[0])  # a file's name is random


def test_the_demo_leaves_a_real_installation_as_it_is(machine):
    machine.capture("My own history", "Noted")
    machine.run("install", "--host", "claude-code")

    def real():
        files = [*(machine.state / "health").iterdir(), machine.home / ".claude" / "settings.json"]
        return machine.files(), machine.json("config", "show"), [file.read_bytes() for file in files]

    before = real()
    try_the_commands(machine, machine.run("demo", MEMVAULT_VAULT=str(machine.vault)).stdout)
    assert real() == before and machine.hits("redis") == []


@pytest.mark.parametrize("is_before", [False, True])
def test_the_demo_goes_where_vault_says(fresh, is_before):
    option = ["--vault", fresh.home / "my demo"]
    shown = fresh.run(*([*option, "demo"] if is_before else ["demo", *option])).stdout
    assert os.listdir(fresh.home) == ["my demo"]
    try_the_commands(fresh, shown)


def test_the_demo_refuses_any_folder_of_the_users(machine, fresh):
    machine.run("vaults", "add", "work")
    machine.run("init", "--vault", machine.home / "other")
    (machine.home / "file").write_text("mine")
    for place in ("default", "work", "~/memory-vault", "~/memory-vault/inside", "~/other", "~/file", "~"):
        assert "new folder" in machine.run("demo", "--vault", place, code=2).stderr
    assert list(machine.home.rglob("sessions/shop")) == []
    assert "your own notes" in fresh.run("demo", "--vault", "~/memory-vault", code=2).stderr


@pytest.mark.parametrize("command", ["init", "install"])
def test_the_demo_never_becomes_the_real_vault(fresh, command):
    fresh.run("demo")
    assert "is the demo" in fresh.run(command, "--vault", "~/.memvault/demo", code=2).stderr


def test_purging_removes_the_demo_unless_the_user_saved_something_in_it(fresh):
    fresh.run("demo")
    fresh.run("uninstall", "--purge")
    assert os.listdir(fresh.home) == []
    fresh.run("demo")
    fresh.run("remember", "Mine", "--global", "--vault", "~/.memvault/demo")
    fresh.run("demo")
    fresh.run("uninstall", "--purge")
    assert fresh.hits("mine", "--vault", "~/.memvault/demo")
