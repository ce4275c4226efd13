"""`memvault install`, `uninstall` and `init`."""

import json
import os
import pty
import subprocess

import pytest

from support.agent import serving
from support.hosts import hide_agents
from support.lessons import told
from support.machine import git

OTHER_TOOLS = """{
    // my settings
    "model": "opus", /* for now */
    "hooks": {
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "other-tool/hooks/session-start.sh"}]}, // keep
        ],
        "SessionEnd": []
    },
}
"""


@pytest.fixture
def fresh(new_machine):
    machine = hide_agents(new_machine("my laptop"))
    machine.transcript().talk("An old session", "From last week").save()
    machine.transcript(cwd="/srv/client/app").talk("Confidential", "Quite").save()
    machine.settings = machine.home / ".claude" / "settings.json"
    return machine


def run_hook(machine, event):
    (group,) = json.loads(machine.settings.read_text())["hooks"][event]
    subprocess.run(group["hooks"][0]["command"], shell=True, env=machine.env | {"PATH": ""}, input=b"{}", check=True)


def test_install_imports_indexes_and_wires(fresh):
    fresh.run("install")
    status = fresh.json("status")
    assert (status["notes"], status["unindexed"], status["hosts"]) == ({"session": 2}, 0, ["claude-code"])
    server = json.loads((fresh.home / ".claude.json").read_text())["mcpServers"]["memvault"]
    assert os.path.isabs(server["command"]) and server["args"][-1] == "mcp"
    assert fresh.state.stat().st_mode & 0o077 == 0

    later = fresh.transcript().user("After the install").save()
    run_hook(fresh, "SessionEnd")
    fresh.wait_for_worker()
    assert len(fresh.turns(later)) == 1


def test_hooks_find_a_vault_and_a_state_folder_in_unusual_places(fresh):
    fresh.state, fresh.vault = fresh.home / "my state", fresh.home / "my notes"
    fresh.run("install", "--vault", fresh.vault, MEMVAULT_HOME=str(fresh.state))
    fresh.transcript().user("After the install").save()
    run_hook(fresh, "SessionStart")
    fresh.wait_for_worker()
    assert "After the install" in fresh.text()
    assert not (fresh.home / ".memvault").exists()


def test_the_hosts_config_folder_is_honoured(fresh):
    folder = fresh.home / "elsewhere"
    (fresh.home / ".claude").rename(folder)
    fresh.run("install", CLAUDE_CONFIG_DIR=str(folder))
    assert "session-end.sh" in (folder / "settings.json").read_text()
    assert "memvault" in (folder / ".claude.json").read_text()
    assert len(fresh.notes()) == 2
    assert not list(fresh.home.glob(".claude*"))


def test_history_is_not_pushed_until_the_user_agrees(fresh, remote):
    said = fresh.run("install", "--remote", remote).stdout
    assert all(words in said for words in (f"go to {remote}", "shop  (1 session)", "app  (1", "must be private"))
    run_hook(fresh, "SessionEnd")
    fresh.wait_for_worker()
    assert git(remote, "for-each-ref") == ""
    assert "nothing is pushed until you agree" in fresh.run("status").stdout
    assert "must be private" in fresh.run("sync").stderr
    assert git(remote, "grep", "-l", "An old session", "HEAD")


def test_the_projects_of_hosts_that_were_not_named_are_disclosed_too(fresh, remote):
    assert "shop  (1 session)" in fresh.run("install", "--host", "cursor", "--remote", remote).stdout


def test_agreement_is_for_one_address(fresh, remote, tmp_path):
    fresh.run("install", "--remote", remote, "--yes")
    assert git(remote, "grep", "-l", "An old session", "HEAD")
    git(tmp_path, "init", "--quiet", "--bare", "public.git")
    fresh.git("remote", "set-url", "origin", tmp_path / "public.git")
    run_hook(fresh, "SessionEnd")
    fresh.wait_for_worker()
    assert git(tmp_path / "public.git", "for-each-ref") == ""


@pytest.mark.parametrize("answer, is_pushed", [(b"y\n", True), (b"\n", False)])
def test_on_a_terminal_it_asks_and_shows_progress(fresh, remote, answer, is_pushed):
    ours, theirs = pty.openpty()
    fresh.env["TERM"] = "xterm"
    process = fresh.spawn("install", "--remote", remote, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, answer)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while chunk := terminal.read(4096):
            screen += chunk
        raise OSError
    assert process.wait() == 0
    assert screen.index(b"must be private") < screen.index(b"Push them?") < screen.index(b"Importing history")
    assert bool(git(remote, "for-each-ref")) == is_pushed


def test_an_excluded_folder_is_neither_listed_nor_imported(fresh, remote):
    said = fresh.run("install", "--remote", remote, "--exclude", "/srv/client", "--yes").stdout
    assert "app" not in said.split("go to")[1].split("\n", 1)[1].split("That repository")[0]
    assert [note["title"] for note in fresh.notes()] == ["An old session"]


def test_a_second_machine_is_set_up_the_same_way(fresh, new_machine, remote):
    second = new_machine("desktop")
    second.transcript().user("The desktop's own history").save()
    for machine in (fresh, second, fresh):
        machine.run("install", "--remote", remote, "--yes")
    assert len(fresh.notes()) == 3
    assert fresh.files() == second.files()


def test_a_remote_that_is_down_still_leaves_capture_working(fresh, tmp_path):
    result = fresh.run("install", "--remote", tmp_path / "missing.git", "--yes", code=1)
    assert "git fetch failed" in result.stderr
    assert len(fresh.notes()) == 2 and "session-end.sh" in fresh.settings.read_text()


@pytest.mark.parametrize(
    "original",
    [
        OTHER_TOOLS.encode(),
        OTHER_TOOLS.replace("\n", "\r\n").encode("utf-8-sig"),
        b'{"a":1}',
        b"{}",
        b"",
        b'{"hooks": null}',
        None,
    ],
)
def test_install_twice_and_uninstall_leaves_the_settings_as_they_were(fresh, original):
    if original is not None:
        fresh.settings.write_bytes(original)
    fresh.run("install")
    wired = fresh.settings.read_bytes()
    assert wired.count(b"--memvault-python") == 6
    if original is not None:
        assert fresh.settings.with_name("settings.json.memvault-backup").read_bytes() == original
    assert fresh.json("install")["hosts"][0]["changed"] == []
    notes = fresh.files()
    fresh.run("uninstall")
    assert (fresh.settings.read_bytes() if fresh.settings.exists() else None) == original
    assert not (fresh.home / ".claude.json").exists()
    assert fresh.files() == notes


def test_uninstall_keeps_what_was_changed_since(fresh):
    fresh.settings.write_text(OTHER_TOOLS)
    fresh.run("install")
    assert all(
        words in fresh.settings.read_text() for words in ("// my settings", "/* for now */", "// keep", "other-tool")
    )
    fresh.settings.write_text(fresh.settings.read_text().replace("opus", "haiku"))
    state = fresh.home / ".claude.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"numStartups": 3}))
    fresh.run("uninstall")
    assert fresh.settings.read_text() == OTHER_TOOLS.replace("opus", "haiku").replace(',\n        "SessionEnd": []', "")
    assert json.loads(state.read_text()) == {"numStartups": 3}


def test_settings_behind_a_symlink_stay_there(fresh):
    target = fresh.home / "dotfiles.json"
    target.write_text("{}\n")
    target.chmod(0o644)
    fresh.settings.symlink_to(target)
    fresh.run("install")
    assert fresh.settings.is_symlink() and "session-end.sh" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("broken", ['{"model": "opus"', "[]", '{"hooks": []}', '{"hooks": {"SessionEnd": "x"}}'])
def test_settings_that_cannot_be_understood_are_not_written(fresh, broken):
    fresh.settings.write_text(broken)
    assert str(fresh.settings) in fresh.run("install", code=1).stderr
    assert fresh.settings.read_text() == broken
    assert not (fresh.home / ".claude.json").exists()


def test_refresh_rewires_only_what_is_wired_and_leaves_the_vault_alone(fresh):
    fresh.run("install", "--refresh")
    assert not fresh.settings.exists() and not fresh.vault.exists()
    fresh.run("install")
    wired, notes = fresh.settings.read_text(), fresh.files()
    fresh.settings.write_text(wired.replace("/hooks/session", "/old/hooks/session"))
    fresh.transcript().user("Not yet").save()
    fresh.run("install", "--refresh")
    assert (fresh.settings.read_text(), fresh.files()) == (wired, notes)


def test_purge_removes_the_local_state_but_never_a_vault(fresh):
    fresh.vault = fresh.state / "vaults" / "mine"
    fresh.run("install", "--vault", fresh.vault)
    notes = fresh.files()
    with serving(fresh) as agent:
        agent.call("context", project="shop")
    told(fresh, "session-start")
    fresh.run("uninstall", "--purge")
    assert [path.name for path in fresh.state.iterdir()] == ["vaults"]
    assert fresh.files() == notes


def test_init_keeps_the_notes_in_a_folder_and_never_uses_an_outer_repository(fresh):
    git(fresh.home, "init", "--quiet")
    fresh.write("mine.md", "Already here")
    fresh.run("init")
    assert "mine.md" in fresh.git("ls-files")
    assert git(fresh.home, "for-each-ref") == ""


def test_a_code_repository_is_refused_as_vault_and_as_remote(fresh, remote):
    code = fresh.home / "code"
    git(fresh.home, "clone", "--quiet", remote, code)
    (code / "app.py").write_text("print()")
    git(code, "add", ".")
    git(code, "commit", "--quiet", "-m", "Code")
    git(code, "push", "--quiet", "origin", "HEAD")
    assert "another project" in fresh.run("init", "--vault", code, code=1).stderr
    assert "another project" in fresh.run("init", "--remote", remote, code=1).stderr
    assert "home folder" in fresh.run("init", "--vault", fresh.home, code=1).stderr
    assert git(remote, "ls-tree", "--name-only", "HEAD") == "app.py"
