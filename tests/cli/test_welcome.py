"""`memvault` with no command, in each state that a user can be in."""

import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import pytest

from memvault import health
from memvault.core.capture import consent
from memvault.core.setup import install_hosts
from support.hosts_transcripts import Codex
from support.more_transcripts import Continue


@pytest.fixture(autouse=True)
def on_the_path():
    with mock.patch("memvault.cli.welcome.program", return_value="memvault"):
        yield


@pytest.fixture
def installed(new_machine):
    machine = new_machine("desktop")
    machine.transcript().talk("Fix the cart", "Done.").save()
    machine.run("install", "--host", "claude-code")
    return machine


def everything(machine):
    paths = [machine.home, *machine.home.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def bare(machine, *options):
    """Return the state and the one next step, and check that nothing was written."""
    before = everything(machine)
    state, step = machine.run(*options).stdout.split("Next: ")
    assert everything(machine) == before
    return state, step.splitlines()[0]


def test_not_set_up(new_machine):
    state, step = bare(new_machine("new"))
    assert "isn't set up" in state and "memvault demo" in state and step.startswith("run `memvault install`")


def test_only_the_demo(new_machine):
    machine = new_machine("new")
    machine.run("demo")
    state, step = bare(machine)
    assert "Only the demo" in state and "--vault ~/.memvault/demo" in state and "`memvault install`" in step
    state, step = bare(machine, "--vault", "~/.memvault/demo")
    assert "is the demo" in state and "memvault search" in step


def test_no_agent_wired(machine, installed):
    installed.run("uninstall")
    for each in (machine, installed):
        state, step = bare(each)
        assert "No agent is wired" in state and "Recording" not in state and "`memvault install`" in step


def test_set_up_but_empty(new_machine):
    machine = new_machine("new")
    machine.run("install", "--host", "windsurf")
    assert "ask windsurf to remember" in bare(machine)[1]  # its sessions can't be read
    machine.run("install", "--host", "claude-code")
    state, step = bare(machine)
    assert "The vault is empty" in state and "start a new session in claude-code." in step


def test_an_import_under_way_then_interrupted_then_finished(new_machine):
    machine, seen = new_machine("new"), []
    machine.transcript().talk("Fix the cart", "Done.").save()

    def look_and_interrupt(*_, **__):
        seen.append(machine.spawn().communicate()[0])
        raise KeyboardInterrupt

    with mock.patch.object(install_hosts, "wire", look_and_interrupt):
        machine.run("install", code=1)
    assert "is being imported" in seen[0] and "1 session" in seen[0]
    state, step = bare(machine)
    assert "didn't finish" in state and "`memvault install` again" in step
    machine.run("install")
    assert "All is well" in bare(machine)[0]


def test_a_first_import_by_the_worker(machine):
    (request := machine.state / "requests" / "1.json").parent.mkdir()
    request.write_text("{}")
    assert "is being imported" in bare(machine)[0]
    request.unlink()


def test_all_well(installed):
    Codex(installed.home).talk("Fix the till", "Done.").save()
    installed.run("remember", "Use pnpm", "--project", "shop")
    state, step = bare(installed)
    assert "~/memory-vault: 1 session and 1 memory in 1 project" in state and "All is well" in state
    assert "Recording  claude-code, codex\nWired      claude-code\n" in state and "memvault search" in step


def test_search_by_meaning_is_promised_only_while_it_can_come(installed):
    assert "by meaning gets ready" in bare(installed)[0]
    installed.run("index")  # there is no model to be had
    state, step = bare(installed)
    assert "by keyword only" in state and "memvault doctor" in step
    installed.run("config", "set", "backend", "off")
    assert bare(installed)[0].endswith("All is well.\n")


def test_a_background_failure(installed, remote):
    installed.run("init", "--remote", remote)
    remote.rename(away := remote.with_name("away"))
    installed.run("sync", code=1)
    state, step = bare(installed)
    assert "sync failed: " in state and "memvault doctor" in step
    assert "sync failed" in installed.run("doctor", code=1).stdout
    away.rename(remote)
    installed.run("sync")
    assert "All is well" in bare(installed)[0]


def test_another_vaults_failure_is_not_this_ones(installed):
    health.record(str(installed.state), "/elsewhere", "sync", "no route to the remote")
    assert "All is well" in bare(installed)[0]


def test_things_to_review(installed):
    installed.write("memories/shop/old.md", "---\nkind: task\ncreated: 2020-01-01\nexpires: 2020-02-01\n---\nShip it")
    (item,) = installed.json("review")["items"]
    state, step = bare(installed)
    assert "1 item waits for your decision" in state and step == "run `memvault review`."
    installed.run("review", "reject", item["id"], "--yes")
    assert "All is well" in bare(installed)[0]


def test_a_remote_that_waits_for_agreement(installed, remote):
    installed.run("install", "--remote", remote)
    state, step = bare(installed)
    assert "until you agree" in state and "`memvault sync`" in step


def test_an_agent_that_waits_for_agreement(installed):
    (installed.state / consent.FILE).unlink()
    Continue(installed.home).talk("Fix the till", "Done.").save()
    state, step = bare(installed)
    assert "sessions of continue aren't recorded" in state and "`memvault scan`" in step


def test_an_agent_whose_hooks_are_untrusted_or_off(installed):
    installed.run("install", "--host", "codex")
    assert "accept memvault's hooks" in bare(installed)[1]
    settings = installed.home / ".claude" / "settings.json"
    settings.write_text(settings.read_text().replace("{", '{"disableAllHooks": true,', 1))
    assert "disableAllHooks" in bare(installed)[0]


@pytest.mark.parametrize("fault", ["deleted", "damaged", "outdated"])
def test_an_index_that_cannot_be_read_is_not_taken_for_an_empty_vault(installed, fault):
    (catalog,) = installed.state.rglob("catalog.sqlite")
    if fault == "deleted":
        shutil.rmtree(installed.state / "vaults")
    elif fault == "damaged":
        catalog.write_bytes(b"nonsense" * 1000)
    else:
        installed.run("config", "set", "redact_emails", "true")
    state, step = bare(installed)
    assert "0 sessions" not in state and step == "run `memvault index`."
    installed.run("index", "--no-vectors")
    assert "1 session" in bare(installed)[0]


def test_it_does_not_wait_for_a_writer(installed):
    (catalog,) = installed.state.rglob("catalog.sqlite")
    with closing(sqlite3.connect(catalog, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        said = installed.spawn().communicate(timeout=60)[0]
    assert "All is well" in said and "0 sessions" not in said


def test_a_vault_that_is_gone(installed):
    installed.vault.rename(installed.home / "moved")
    state, step = bare(installed)
    assert "no vault at ~/memory-vault" in state and "config set vault" in step


def test_several_vaults(installed):
    installed.run("vaults", "add", "work", "--folder", "/srv/job")
    installed.capture("Fix the till", "Done.", cwd="/srv/job/till")
    state, _ = bare(installed)
    assert "default, at ~/memory-vault: 1 session" in state and "work, at ~/memory-vault-work: 1 session" in state
    work = installed.home / "memory-vault-work"
    health.record(str(installed.state), str(work), "sync", "no route to the remote")
    state, step = bare(installed)
    assert "in the vault work, sync failed" in state and "`memvault doctor --vault work`" in step
    assert "memory-vault-work" not in bare(installed, "--vault", "default")[0]
    work.rename(installed.home / "away")
    assert "The vault work is missing" in bare(installed)[0]
