"""Whatever removes many notes at once, a person decides before that spreads."""

from datetime import timedelta

import pytest

from memvault import dates
from memvault.core.doctor import capture_checks
from memvault.core.setup import scheduled_jobs
from support.machine import git
from support.server import listening
from support.teams import sync


@pytest.fixture
def filled(pair):
    laptop, desktop = pair
    for number in range(30):
        laptop.transcript().talk(f"Walrus {number}", "Noted").save()
    laptop.run("scan")
    sync(laptop, desktop)
    return pair


def sessions(machine):
    return len(machine.notes("--kind", "session"))


def delete(folder):
    git(folder, "rm", "-r", "--quiet", "sessions", ".captured")


def empty(folder):
    for file in folder.glob("sessions/**/*.md"):
        file.write_bytes(b"")


def with_plain_git(folder, remove):
    remove(folder)
    git(folder, "commit", "--quiet", "--all", "-m", "Tidy up")


@pytest.mark.parametrize("remove", [delete, empty])
@pytest.mark.parametrize(("answer", "left"), [("--restore", 30), ("--yes", 0)])
def test_a_plain_commit_elsewhere_is_not_pulled_unasked(filled, remote, tmp_path, remove, answer, left):
    laptop, desktop = filled
    git(tmp_path, "clone", "--quiet", remote, "clone")
    with_plain_git(tmp_path / "clone", remove)
    git(tmp_path / "clone", "push", "--quiet")
    assert "30 notes vanished from the remote" in laptop.run("sync", code=1).stderr
    assert sessions(laptop) == 30 and "vanished" in laptop.run("context", "--project", "shop").stdout
    laptop.run("sync", answer)
    desktop.run("sync", *["--yes"] * (not left))
    laptop.run("sync")
    assert sessions(laptop) == sessions(desktop) == left


@pytest.mark.parametrize("remove", [delete, empty])
@pytest.mark.parametrize("how", ["committed here", "pulled with plain git", "uncommitted"])
def test_nor_is_it_passed_on_from_here(filled, remove, how):
    laptop, desktop = filled
    if how == "pulled with plain git":
        with_plain_git(desktop.vault, remove)
        laptop.git("pull", "--quiet", desktop.vault)
        desktop.git("reset", "--quiet", "--hard", "HEAD^")
    elif how == "committed here":
        with_plain_git(laptop.vault, remove)
    else:
        remove(laptop.vault)
    laptop.run("remember", "Work goes on", "--project", "shop")
    assert "30 notes vanished" in laptop.run("sync", code=1).stderr
    laptop.run("sync", "--restore")
    sync(desktop)
    assert sessions(laptop) == sessions(desktop) == 30 and "Work goes on" in desktop.text()


@pytest.mark.parametrize("how", ["prune", "confirm", "rename"])
def test_what_a_person_chose_reaches_other_machines_without_a_question(filled, how):
    laptop, desktop = filled
    if how == "prune":
        laptop.run("prune", "--kind", "session", "--older-than", "1d", "--yes")
    elif how == "confirm":
        delete(laptop.vault)
    else:
        laptop.git("mv", "sessions", "archive")
        laptop.git("commit", "--quiet", "-m", "Move")
    laptop.run("sync", *["--yes"] * (how == "confirm"))
    assert "30 of them removed or renamed" in desktop.run("sync").stdout or how == "prune"
    assert sessions(desktop) == (30 if how == "rename" else 0)


def retention(machine):
    with machine.workspace() as workspace:
        return scheduled_jobs.run(workspace, set(), bool)


def test_retention_waits_when_most_sessions_are_old_at_once(filled):
    laptop = filled[0]
    laptop.run("config", "set", "retention_days", "30")
    assert not retention(laptop) and sessions(laptop) == 30
    for told in (laptop.run("status").stdout, laptop.run("context", "--project", "shop").stdout):
        assert "memvault prune --kind session --older-than 30d --yes" in told
    laptop.run("prune", "--kind", "session", "--older-than", "30d", "--yes")
    assert sessions(laptop) == 0 and "Error in retention" not in laptop.run("status").stdout


def test_the_doctor_and_the_viewer_say_that_retention_waits(filled):
    laptop = filled[0]
    laptop.run("config", "set", "retention_days", "30")
    retention(laptop)
    with laptop.workspace() as workspace:
        (finding,) = capture_checks.background_work(workspace)
    remedy = "memvault prune --kind session --older-than 30d --yes"
    assert (finding.status, finding.fix) == ("WARN", None) and remedy in finding.message
    with listening(laptop) as server:
        assert remedy in server.page("/health")


def test_retention_waits_when_the_clock_jumps_and_goes_on_when_it_is_back(machine, monkeypatch):
    now = dates.now()
    machine.capture("Recent", "Noted", start=f"{now - timedelta(days=10):%Y-%m-%dT%H:%M:%S}")
    machine.run("config", "set", "retention_days", "30")
    for days, left in ((0, 1), (365, 1), (366, 1), (25, 0)):
        monkeypatch.setattr(dates, "now", lambda days=days: now + timedelta(days=days))
        retention(machine)
        assert sessions(machine) == left
        assert ("the clock has gone" in machine.run("status").stdout) == (days > 100)


@pytest.mark.parametrize("pruner_syncs_first", [True, False])
@pytest.mark.parametrize("change", ["pin", "annotate", "annotate and hold back"])
def test_pruning_gives_way_to_a_change_on_another_machine(pair, pruner_syncs_first, change):
    laptop, desktop = pair
    session, other = laptop.capture("Count the walruses", "Nine"), laptop.capture("Count the seals", "Four")
    memory = laptop.json("remember", "The freeze is on", "--project", "shop", "--expires", "2020-01-01")
    laptop.write("old.md", "---\nkind: fact\nexpires: 2020-01-01\n---\nNo id\n")
    sync(laptop, desktop)
    laptop.run("prune", "--kind", "session", "--older-than", "1d", "--yes")
    laptop.run("prune", "--yes")
    for path in (desktop.file_of(session), memory["path"], "old.md"):
        secret = "\npassword=hunter2hunter2\n" * ("hold back" in change)
        if change == "pin":
            desktop.edit(path, "\nkind: ", "\npinned: true\nkind: ")
        else:
            desktop.write(path, (desktop.vault / path).read_text() + f"\nMy remark\n{secret}")
    sync(*((laptop, desktop) if pruner_syncs_first else (desktop, laptop)), desktop, laptop)
    for machine in [desktop] if "hold back" in change else pair:
        assert "Nine" in machine.run("show", session.session_id).stdout and "seals" not in machine.text()
        assert "The freeze is on" in machine.text() and "No id" in machine.text()
        machine.run("show", other.session_id, code=1)


def test_what_outlived_its_pruning_can_still_be_forgotten_for_good(pair):
    laptop, desktop = pair
    session = laptop.capture("Count the walruses", "Nine")
    sync(laptop, desktop)
    laptop.run("prune", "--kind", "session", "--older-than", "1d", "--yes")
    desktop.edit(desktop.file_of(session), "Nine", "Ten")
    sync(laptop, desktop, laptop)
    laptop.run("forget", session.session_id, "--yes")
    desktop.edit(desktop.file_of(session), "Ten", "Eleven")
    sync(laptop, desktop, laptop)
    laptop.run("scan")
    assert "walruses" not in laptop.text() + desktop.text()


def test_the_pages_that_go_with_forgotten_sessions_are_no_accident(pair):
    laptop, desktop = pair
    started = [laptop.transcript(cwd=f"/srv/project{number}").talk("Begin", "Yes").save() for number in range(6)]
    laptop.run("scan")
    sync(laptop, desktop)
    laptop.run("forget", *(session.session_id for session in started[:5]), "--yes")
    sync(laptop, desktop)
    assert sessions(desktop) == len(list(desktop.vault.glob("projects/project*.md"))) == 1
