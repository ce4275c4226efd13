"""An exclusion that arrives late takes back the walrus, and nothing of the user's own."""

from pathlib import Path

import pytest
from policy_steps import fork_of

from support.machine import all_objects
from support.made_up import github_token
from support.teams import sync


@pytest.fixture
def session(pair):
    """A session of the desktop's that both machines have, and that the laptop has since excluded."""
    laptop, desktop = pair
    transcript = desktop.capture("Prune the quince", "Noted")
    sync(desktop, laptop)
    laptop.run("exclude", transcript.session_id)
    sync(laptop)
    return transcript


def annotate(file, remark):
    file.write_text(f"{file.read_text()}\n{remark}\n")


def test_a_remark_stays(pair, session):
    laptop, desktop = pair
    annotate(desktop.file_of(session), "My remark")
    assert desktop.json("sync")["taken_back"] == 0
    sync(laptop)
    assert "My remark" in laptop.text() and laptop.files() == desktop.files()


def test_a_renamed_note_stays(pair, session):
    laptop, desktop = pair
    file = desktop.file_of(session)
    file.rename(file.with_name("Orchard.md"))
    sync(desktop, laptop)
    assert [machine.file_of(session).name for machine in pair] == ["Orchard.md"] * 2


@pytest.mark.parametrize("growth", ["a new turn", "the same turn"])
@pytest.mark.parametrize("pull", [None, "--no-rebase", "--rebase"])
def test_only_the_new_turns_go_from_a_note_that_was_edited_too(pair, remote, session, growth, pull):
    laptop, desktop = pair
    file = desktop.file_of(session)
    annotate(file, "My remark")
    desktop.run("remember", "This commits the remark", "--project", "shop")
    file = desktop.edit(file.rename(file.with_name("Orchard.md")), "\nkind: ", "\npinned: true\nkind: ")
    expected = file.read_text()
    if growth == "a new turn":
        session.user("The walrus deal")
    session.tool("Write", "Written", file_path="/home/dev/shop/walrus.md", content="Tusks").save()
    desktop.run("scan")
    if pull:
        desktop.git("pull", "--no-edit", pull)
    assert desktop.json("sync")["taken_back"] == 1
    sync(laptop, desktop)
    assert "walrus" not in all_objects(remote) + desktop.text()
    assert laptop.file_of(session).read_text() == file.read_text() == expected
    assert desktop.git("status", "--porcelain") == ""


@pytest.mark.parametrize("is_held_back", [False, True])
def test_a_remark_after_the_new_turns_is_kept_on_this_machine(pair, remote, session, is_held_back):
    desktop = pair[1]
    session.talk("The walrus deal", "Noted").save()
    desktop.run("scan")
    annotate(desktop.file_of(session), f"My remark {github_token() * is_held_back}")
    (copy,) = Path(desktop.json("sync")["taken_back_to"]).iterdir()
    assert "My remark" in copy.read_text()
    assert "walrus" not in all_objects(remote) + desktop.text() and "quince" in desktop.text()


def test_a_purge_reaches_the_copy(pair, session):
    desktop = pair[1]
    session.talk("The walrus deal", "Noted").save()
    desktop.run("scan")
    annotate(desktop.file_of(session), "My remark")
    (copy,) = Path(desktop.json("sync")["taken_back_to"]).iterdir()
    desktop.run("purge", "--yes", input="The walrus deal\n")
    assert "My remark" in copy.read_text() and not desktop.holds("walrus deal")


def test_a_summary_goes_back_to_what_was_pushed(pair, remote):
    laptop, desktop = pair
    session = desktop.capture("Prune the quince", "Noted")
    summarize = "remember", "--kind", "summary", "--session", session.session_id
    desktop.run(*summarize, "About an orchard")
    sync(desktop, laptop)
    laptop.run("exclude", session.session_id)
    sync(laptop)
    session.talk("The walrus deal", "Noted").save()
    desktop.run("scan")
    desktop.run(*summarize, "About a walrus")
    sync(desktop)
    assert "About an orchard" in desktop.text() and "walrus" not in all_objects(remote)


def test_excluding_a_fork_takes_nothing_from_its_pushed_origin(pair, remote):
    laptop, desktop = pair
    origin = desktop.capture("Begin", "Noted")
    fork = fork_of(desktop, origin).talk("Another way", "Noted").save()
    desktop.run("scan")
    sync(desktop, laptop)
    origin.talk("Prune the quince", "Noted").save()
    fork.talk("The walrus deal", "Noted").save()
    desktop.run("scan")
    laptop.run("exclude", fork.session_id)
    sync(laptop, desktop)
    assert "quince" in desktop.text() and "walrus" not in all_objects(remote)


@pytest.mark.parametrize("pull", ["--no-rebase", "--rebase"])
def test_a_plain_pull_lets_no_new_session_through(pair, remote, pull):
    laptop, desktop = pair
    excluded = laptop.transcript().talk("The walrus deal", "Noted").save()
    laptop.run("exclude", excluded.session_id)
    sync(laptop)
    excluded.copy_to(desktop).subagent().talk("Study the walrus", "Done").save()
    desktop.capture("Prune the quince", "Noted")
    desktop.git("pull", "--no-edit", pull)
    sync(desktop)
    assert "quince" in all_objects(remote) and "walrus" not in all_objects(remote)


def test_a_fork_is_taken_back_by_a_machine_that_never_had_its_origin(pair, remote):
    laptop, desktop = pair
    excluded = laptop.transcript().talk("The walrus deal", "Noted").save()
    laptop.run("exclude", excluded.session_id)
    sync(laptop)
    fork_of(desktop, excluded).talk("Go on", "Noted").save()
    desktop.capture("Prune the quince", "Noted")
    sync(desktop)
    assert "quince" in all_objects(remote) and "walrus" not in all_objects(remote)


def test_what_is_captured_after_an_undo_stays(pair, remote, session):
    desktop = pair[1]
    sync(desktop)
    desktop.run("exclude", session.session_id, "--undo")
    session.talk("Pick the medlar", "Noted").save()
    desktop.run("scan")
    sync(desktop)
    assert "medlar" in all_objects(remote)


def test_the_origin_of_an_excluded_fork_is_named_and_can_be_captured(pair, remote):
    laptop = pair[0]
    origin = laptop.transcript().talk("Begin", "Noted")
    fork = fork_of(laptop, origin).talk("The walrus deal", "Noted").save()
    origin.talk("Prune the quince", "Noted").save()
    laptop.run("exclude", fork.session_id)
    sync(laptop)
    told = laptop.run("scan").stderr
    assert origin.session_id in told and "--project NAME" in told
    laptop.run("scan", laptop.projects, "--project", "shop")
    assert "quince" not in laptop.text(), "a project for a whole folder should settle no doubt about a fork"
    laptop.run("scan", origin.path, "--project", "shop")
    sync(laptop)
    assert "quince" in all_objects(remote) and "walrus" not in all_objects(remote)


@pytest.mark.parametrize("is_origin_captured", [True, False])
def test_exclude_names_a_captured_fork_and_how_to_stop_it(machine, is_origin_captured):
    origin = machine.transcript().talk("Begin", "Noted").save()
    fork = fork_of(machine, origin).talk("Another way", "Noted").save()
    machine.run("scan", machine.projects if is_origin_captured else fork.path)
    fork_id = machine.json("show", fork.session_id)["id"]
    assert f"memvault exclude {fork_id}" in machine.run("exclude", origin.session_id).stderr
    machine.run("exclude", fork_id)
    fork.talk("The walrus deal", "Noted").save()
    machine.run("scan")
    assert "walrus" not in machine.text()


def test_a_history_without_its_marker_has_no_effect(pair, remote):
    laptop, desktop = pair
    session = laptop.transcript().talk("Prune the quince", "Noted").save()
    laptop.run("exclude", session.session_id)
    for marker in laptop.vault.glob("excluded/*"):
        if "-history-" not in marker.name:
            marker.unlink()
    laptop.git("commit", "--all", "-m", "Include a session")
    sync(laptop)
    fork = fork_of(desktop, session.copy_to(desktop)).talk("Pick the medlar", "Noted").save()
    desktop.run("scan")
    assert desktop.json("sync")["taken_back"] == 0
    later = fork_of(desktop, session).talk("Pick the pear", "Noted").save()
    desktop.run("scan")
    assert list(desktop.vault.glob("excluded/*-history-*"))
    assert [len(desktop.turns(each)) for each in (session, fork, later)] == [2, 4, 4]
