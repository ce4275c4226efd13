"""The doctor's checks of the vault and the machine, tested by breaking what it checks."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from memvault import health
from memvault.core.doctor.run import repair
from memvault.core.setup import autostart
from support import made_up
from support.doctor import HOOKED, change, expect, faults, is_fixed, set_in
from support.hosts import hide_agents, put, trust_hooks
from support.machine import all_objects, git, wait_until

DAY = 86_400


@pytest.fixture
def well(new_machine, remote):
    machine = hide_agents(new_machine("my laptop"))
    machine.transcript().talk("An old session", "From last week").save()
    machine.run("config", "set", "backend", "off")
    machine.run("install", "--remote", remote, "--yes", *(f"--host={name}" for name in (*HOOKED, "windsurf")))
    trust_hooks(machine)
    return machine


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_a_sound_machine_passes_and_the_canary_leaves_no_trace(well, remote, tmp_path):
    well.env["TMPDIR"] = str(scratch := tmp_path / "scratch")
    scratch.mkdir()

    def everything():
        counters = [path.read_bytes() for path in well.state.rglob("usage.log")]
        names = sorted(path for path in well.state.rglob("*") if not path.name.endswith(("-wal", "-shm", ".lock")))
        return well.files(), all_objects(well.vault), all_objects(remote), counters, names, well.json("stats")

    before = everything()
    with well.spawn("doctor") as doctor:
        output, errors = doctor.communicate(timeout=180)
    *lines, tally = output.splitlines()
    assert (doctor.returncode, errors) == (0, "") and all(line.startswith("PASS") for line in lines), output
    assert tally == f"{len(lines)} passed, 0 warnings, 0 failed."
    checks = "settings vault indexes git remote model transcripts background watcher other canary"
    assert {line.split()[1] for line in lines} == {*checks.split(), *HOOKED, "windsurf"}
    assert "saved a memory and found it" in output and f"the hooks of {', '.join(HOOKED)} gave" in output
    assert everything() == before and well.holds("canary") == [] and list(scratch.iterdir()) == []


def test_a_failure_exits_1_and_fix_mends_it(well):
    (well.home / ".cursor" / "mcp.json").unlink()
    report = json.loads(well.run("doctor", "--json", code=1).stdout)
    (failed,) = [check for check in report["checks"] if check["status"] != "PASS"]
    assert (report["ok"], failed["check"], failed["status"], failed["fixable"]) == (False, "cursor", "FAIL", True)
    assert "memvault install --host cursor" in failed["remedy"]
    assert well.run("doctor", "--fix").stdout.startswith("Fixed cursor: MCP server: missing from")


def test_with_nothing_installed_it_says_so_and_makes_nothing(new_machine):
    machine = hide_agents(new_machine("laptop"))
    expect(machine, "FAIL vault", "there is no vault", "memvault init")
    expect(machine, "WARN hosts", "memvault install")
    assert not is_fixed(machine) and list(machine.home.iterdir()) == []


def test_wrong_settings(well):
    (well.state / "config.yaml").write_text("exclud: [/srv]\n")
    expect(well, "FAIL settings", "Did you mean `exclude`")


@pytest.mark.parametrize(
    "harm, words",
    [
        (lambda vault: (vault / "memvault.yaml").write_text("format: 99\n"), ["format 99", "update.sh"]),
        (lambda vault: (vault / "memvault.yaml").write_text("{"), ["memvault.yaml", "Restore"]),
        (lambda vault: (vault / "memvault.yaml").unlink(), ["checkout HEAD -- memvault.yaml"]),
        (lambda vault: shutil.rmtree(vault / ".git"), ["not a git repository", "memvault init"]),
        (lambda vault: vault.chmod(0o500), ["read-only", "chmod u+w"]),
    ],
)
def test_a_broken_vault(well, harm, words):
    harm(well.vault)
    expect(well, "FAIL vault", *words)


def test_a_vault_that_the_hooks_do_not_use(well):
    well.env["MEMVAULT_VAULT"] = str(well.vault)
    well.run("config", "set", "vault", "/srv/other")
    expect(well, "WARN vault", "/srv/other", "memvault config set vault")


def test_a_disk_that_is_nearly_full(well, monkeypatch):
    usage = shutil.disk_usage(well.vault)._replace(free=5_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    expect(well, "WARN vault", "5 MB free")


def test_notes_that_need_a_person(well):
    well.write("mine.md", "---\ntitle: [\n---\nText")
    expect(well, "WARN notes", "mine.md")


def test_a_conflict_between_machines(well, new_machine, remote):
    well.write("plan.md", "One\n")
    well.run("sync")
    other = new_machine("desktop")
    other.run("init", "--remote", remote)
    for machine, text in ((other, "Two\n"), (well, "Three\n")):
        machine.write("plan.md", text)
        machine.run("sync")
    expect(well, "WARN notes", "two machines", "memvault review")


def test_git_left_half_done(well):
    (well.vault / ".git" / "MERGE_HEAD").write_text(well.git("rev-parse", "HEAD"))
    expect(well, "FAIL git", "merge --abort")
    assert not is_fixed(well)
    (well.vault / ".git" / "MERGE_HEAD").unlink()
    well.git("switch", "--detach")
    expect(well, "FAIL git", "isn't on a branch")


def test_a_conflict_that_git_left(well):
    well.edit("README.md", "#", "# One")
    well.git("stash")
    well.edit("README.md", "#", "# Two")
    well.git("commit", "-am", "Two")
    well.git("stash", "pop", check=False)
    expect(well, "FAIL git", "conflict in README.md")


def test_a_lock_that_git_left_is_named_but_not_removed(well):
    (lock := well.vault / ".git" / "index.lock").touch()
    assert not faults(well), "it may be in use"
    age(lock, 120)
    expect(well, "FAIL git", f"rm '{lock}'")
    assert not is_fixed(well) and lock.exists()


def test_a_damaged_repository_and_its_remedy(well, remote):
    blob = well.git("rev-parse", "HEAD:README.md")
    (well.vault / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    expect(well, "FAIL git", "damaged", "memvault init")
    notes = well.files()
    (well.vault / ".git").rename(well.home / "aside")
    well.run("init", "--remote", remote)
    assert is_fixed(well) and well.files() == notes


def test_git_is_missing(well):
    well.env["PATH"] = ""
    expect(well, "FAIL git", "Install git")


def test_a_file_held_back_for_a_secret(well):
    secret = made_up.github_token()
    well.write("keys.md", f"token {secret}")
    expect(well, "WARN git", "keys.md", "memvault redact --apply")
    assert secret not in str(faults(well))


def test_deleted_notes_are_not_passed_on_by_fix(well, remote):
    (note,) = well.notes()
    well.run("remember", "Something to push")
    (well.vault / note["path"]).unlink()
    expect(well, "WARN git", note["path"], "memvault sync --restore")
    assert not is_fixed(well)
    well.run("sync", "--restore")
    assert git(remote, "grep", "-l", "An old session", "HEAD")


def test_the_push_guard_is_missing(well):
    (well.vault / ".git" / "hooks" / "pre-push").unlink()
    expect(well, "WARN git", "pre-push")
    assert is_fixed(well)


def test_a_remote_that_is_gone_or_missing(well, remote):
    remote.rename(remote.with_name("away"))
    expect(well, "FAIL remote", "git fetch failed", "works with no prompt")
    well.git("remote", "remove", "origin")
    expect(well, "WARN remote", "only copy", "memvault init --remote")


def test_fix_pushes_only_where_the_user_has_agreed(well, remote, tmp_path):
    well.run("remember", "Deploys go out on Thursday")
    expect(well, "WARN remote", "1 commit to push")
    assert is_fixed(well) and git(remote, "grep", "-l", "Thursday", "HEAD")
    git(tmp_path, "init", "--quiet", "--bare", "public.git")
    well.git("remote", "set-url", "origin", tmp_path / "public.git")
    expect(well, "WARN remote", "until you agree")
    assert not is_fixed(well) and git(tmp_path / "public.git", "for-each-ref") == ""


def test_a_remote_in_a_newer_format(well, remote, tmp_path):
    git(tmp_path, "clone", "--quiet", remote, "clone")
    (tmp_path / "clone" / "memvault.yaml").write_text("format: 99\n")
    git(tmp_path / "clone", "commit", "-am", "Newer")
    git(tmp_path / "clone", "push", "--quiet")
    expect(well, "FAIL remote", "the remote has format 99")


def test_an_outdated_catalog_is_not_called_damaged(well):
    well.run("config", "set", "redact_emails", "true")
    expect(well, "WARN indexes", "keyword index lacks")


@pytest.mark.parametrize("part, words", [("catalog.sqlite", "damaged"), ("fulltext", "keyword index lacks 2 of 2")])
def test_a_damaged_index(well, part, words):
    (target,) = well.state.glob(f"vaults/*/index/{part}")
    for file in [*target.rglob("*"), *target.parent.glob(f"{part}*")]:
        if file.is_file():
            file.write_bytes(b"rubbish" * 100)
    expect(well, "WARN indexes", words, "memvault index")
    assert is_fixed(well) and well.json("status")["unindexed"] == 0


def test_a_model_that_is_missing_or_wrong(well):
    well.run("config", "set", "backend", "auto")
    expect(well, "WARN model", "isn't downloaded", "memvault index")
    with well.active():
        (error,) = repair(None).errors
    assert "can't load the model" in error
    well.run("config", "set", "model", "/srv/no-model")
    expect(well, "FAIL model", "/srv/no-model")


@pytest.mark.model
def test_missing_vectors(with_model):
    with_model.capture("The heron lands at noon", "Noted")
    expect(with_model, "WARN model", "no vector yet for 2 passages")
    assert is_fixed(with_model, "model")


@pytest.mark.parametrize("step, status", [("capture", "FAIL"), ("sync", "FAIL"), ("index", "WARN")])
def test_a_failure_in_the_background(well, step, status):
    health.record(str(well.state), str(well.vault), step, "the disk was full\nFree some.")
    expect(well, f"{status} background", f"{step} failed", "the disk was full", "Free some.")
    assert is_fixed(well)


def test_a_worker_that_does_not_answer(well):
    age(request := put(well, ".memvault/requests/1.json", "{}"), DAY)
    expect(well, "WARN background", "1 request", "worker.log")
    request.unlink()


@pytest.mark.parametrize(
    "days_old, days_kept, status, words",
    [
        (0, None, "WARN", "still in progress; it deletes the oldest in 30 days"),
        (20, None, "WARN", "in 10 days"),
        (28, None, "FAIL", "in 2 days"),
        (28, 90, "WARN", "in 62 days"),
        (31, None, "FAIL", "when it next starts"),
    ],
)
def test_transcripts_that_wait(well, remote, days_old, days_kept, status, words):
    if days_kept:
        set_in(well, ".claude/settings.json", cleanupPeriodDays=days_kept)
    age(well.transcript().user("The hook never fired").save().path, days_old * DAY)
    well.transcript().user("Nor for this one").save()
    expect(well, f"{status} transcripts", "2 sessions of claude-code", words, "memvault scan")
    assert is_fixed(well) and git(remote, "grep", "-l", "The hook never fired", "HEAD")


def test_what_is_captured_does_not_wait_though_a_purge_has_dropped_the_bookmarks(well):
    well.run("purge", "--yes", input="From last week")
    assert faults(well, "transcripts") == []


def test_an_excluded_transcript_does_not_wait_and_an_unknown_one_is_named(well):
    well.run("exclude", "/srv/client")
    well.transcript(cwd="/srv/client/app").user("Confidential").save()
    assert not faults(well, "transcripts")
    strange = put(well, ".claude/projects/-srv-shop/1.jsonl", '{"kind": "new", "words": "of tomorrow"}\n' * 5000)
    expect(well, "WARN transcripts", strange, "update.sh")
    well.run("scan")
    expect(well, "WARN transcripts", strange, "update.sh")


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for systemd")
def test_the_watcher(well):
    calls, unit = well.home / "calls", well.home / ".config/systemd/user/memvault-watch.service"
    systemctl = Path(well.env["PATH"], "systemctl")
    systemctl.write_text(f'#!/bin/sh\necho "$2" >>"{calls}"\n[ "$2" != is-enabled ] || [ ! -e "$HOME/off" ]\n')
    systemctl.chmod(0o755)
    with well.workspace() as workspace:
        autostart.enable(workspace)
    expect(well, "WARN watcher", "isn't running", "memvault autostart enable")
    with well.spawn("watch") as watcher:
        try:
            wait_until(lambda: well.json("autostart", "status")["running"])
            assert not faults(well, "watcher")
        finally:
            watcher.terminate()
    well.wait_for_worker()

    change(well, unit, sys.executable, "/srv/gone/python")
    expect(well, "FAIL watcher", "/srv/gone/python")
    is_fixed(well)
    assert sys.executable in unit.read_text() and calls.read_text().count("restart") >= 2

    (well.home / "off").touch()
    calls.unlink()
    expect(well, "WARN watcher", "won't start it")
    assert not is_fixed(well) and "restart" not in calls.read_text()
    assert well.json("uninstall", "--host", "cursor")["autostart_disabled"] is False
    assert well.json("uninstall")["autostart_disabled"] and not unit.exists()
