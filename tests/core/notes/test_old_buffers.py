"""An editor that had a live session's note open saves its old text over the newer turns."""

import pytest

from support.teams import sync


def texts(machine, session):
    return [text for _, text in machine.turns(session)]


@pytest.mark.parametrize("then", ["sync", "scan", "more turns", "plain commit", "plain commit and more turns"])
@pytest.mark.parametrize("edit", [("", ""), ("Count", "Please count"), ("Nine\n", "Nine\n\nMy remark\n")])
def test_the_newer_turns_come_back_and_the_edit_stays(machine, then, edit):
    session = machine.capture("Count the walruses", "Nine")
    file = machine.file_of(session)
    buffer = file.read_text()
    for prompt in ("And the seals?", "And the gulls?"):
        session.talk(prompt, "Four").save()
        machine.run("scan")
    head, _, body = buffer.partition("\n---\n")
    file.write_text(f"{head}\n---\n{body.replace(*edit)}")
    if "plain commit" in then:
        machine.git("commit", "--quiet", "--all", "-m", "Backup")
    if "more turns" in then:
        session.talk("And the terns?", "None").save()
    else:
        session.path.unlink()
    machine.run("sync" if then == "sync" else "scan")
    wanted = ["Count the walruses", "Nine\n", "And the seals?", "Four", "And the gulls?", "Four"]
    wanted = [text.replace(*edit).strip() for text in wanted] + ["And the terns?", "None"] * ("more turns" in then)
    assert texts(machine, session) == wanted and machine.git("status", "--porcelain") == ""


def test_it_also_holds_for_an_editor_on_another_machine_and_a_reply_that_grew(pair):
    laptop, desktop = pair
    session = laptop.capture("Count the walruses", "Nine")
    sync(laptop, desktop)
    buffer = desktop.file_of(session).read_text()
    session.assistant("No, ten").save()
    laptop.run("scan")
    sync(laptop, desktop)
    desktop.file_of(session).write_text(buffer.replace("\nkind: ", "\npinned: true\nkind: "))
    sync(desktop, laptop)
    assert texts(laptop, session) == ["Count the walruses", "Nine\n\nNo, ten"] and "pinned: true" in laptop.text()


def test_turns_that_were_deleted_by_hand_stay_deleted(machine):
    session = machine.capture("Count the walruses", "Nine")
    session.talk("And the seals?", "Four").save()
    machine.run("scan")
    file = machine.file_of(session)
    file.write_text(file.read_text().partition("\n# 3 ")[0])
    session.talk("And the terns?", "None").save()
    machine.run("scan")
    assert "seals" not in machine.text() and "terns" in machine.text()


def test_a_capture_that_git_reverted_is_added_once(machine):
    session = machine.capture("Count the walruses", "Nine")
    session.talk("And the seals?", "Four").save()
    machine.run("scan")
    machine.git("revert", "--no-edit", "HEAD")
    machine.run("scan")
    assert machine.text().count("And the seals?") == 1
