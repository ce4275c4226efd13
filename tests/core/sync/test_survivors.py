"""A session that outlives its pruning is whole again, and no marker threatens it."""

import pytest

from memvault.core.notes.read import resolve
from memvault.core.removal.forget import forget
from support.teams import sync

PRUNE = "prune", "--kind", "session", "--older-than", "30d", "--yes"


@pytest.fixture
def session(pair):
    laptop, desktop = pair
    transcript = desktop.transcript().talk("Count the walruses", "Nine").save()
    transcript.subagent().talk("An errand", "Done").save()
    desktop.run("scan")
    desktop.run("remember", "A census", "--kind", "summary", "--session", transcript.session_id)
    sync(desktop, laptop)
    return transcript


def prune(machine, session):
    """Prune a session, although its summary is recent."""
    with machine.workspace() as workspace:
        forget(workspace, [resolve(workspace, session.session_id)], for_age=True)


@pytest.mark.parametrize("order", ["the pruner first", "the pruner last", "a plain pull"])
@pytest.mark.parametrize("changed", ["Count the walruses", "An errand", "A census"])
def test_a_change_to_any_of_its_notes_brings_back_all(pair, session, order, changed):
    laptop, desktop = pair
    path = next(path for path, data in desktop.files().items() if f"\n{changed}\n".encode() in data)
    desktop.edit(path, f"\n{changed}\n", f"\n{changed}\n\nMy remark\n")
    expected = desktop.files()
    prune(laptop, session)
    sync(laptop if order != "the pruner last" else desktop)
    if order == "a plain pull":
        desktop.git("commit", "--all", "-m", "Annotate")
        desktop.git("pull", "--no-rebase", "--no-edit", check=False)
        desktop.git("add", "--all")
        desktop.git("commit", "--no-edit")
    sync(desktop, laptop, desktop)
    assert laptop.files() == desktop.files()
    assert without_pages(laptop.files()) == without_pages(expected)


def without_pages(files):
    return {path: data for path, data in files.items() if not path.startswith("projects/")}


def test_it_goes_on_as_one_session(pair, session):
    laptop, desktop = pair
    prune(laptop, session)
    sync(laptop)
    for prompt in ("Count the seals", "Count the otters"):
        session.talk(prompt, "Four").save()
        desktop.run("scan")
        sync(desktop, laptop)
    assert len(laptop.turns(session)) == 6 and laptop.text().count("Count the seals") == 1


def test_turns_that_went_into_a_sequel_meanwhile_are_not_stored_again(pair, session):
    laptop, desktop = pair
    laptop.run("pin", session.session_id)
    prune(desktop, session)
    session.talk("Count the seals", "Four").save()
    desktop.run("scan")
    sync(laptop, desktop)
    desktop.run("scan")
    assert desktop.text().count("\nCount the seals\n") == 1 and "An errand" in desktop.text()
    note_id = desktop.json("show", session.session_id)["id"]
    assert f"forgotten/{note_id}.txt" not in desktop.files()


def test_a_subagent_that_was_forgotten_meanwhile_stays_gone(pair, session):
    laptop, desktop = pair
    path = next(path for path, data in desktop.files().items() if b"\nAn errand\n" in data)
    prune(laptop, session)
    desktop.run("forget", path, "--yes")
    desktop.run("pin", session.session_id)
    sync(laptop, desktop, laptop)
    desktop.run("scan")
    assert "A census" in laptop.text() and "An errand" not in laptop.text() + desktop.text()


@pytest.mark.parametrize("way", ["copied", "renamed"])
def test_a_session_that_was_annotated_under_another_name_is_not_pruned(machine, way):
    file = machine.file_of(machine.capture("Count the walruses", "Nine"))
    machine.capture("Count the seals", "Four")
    file.with_name("Mine.md").write_text(file.read_text() + "\nMy remark\n")
    if way == "renamed":
        file.unlink()
    sync(machine)
    machine.run(*PRUNE)
    assert "My remark" in machine.text() and "seals" not in machine.text()
