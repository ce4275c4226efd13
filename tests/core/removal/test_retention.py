"""Forgetting sessions for their age takes nothing that is new."""

import os
from datetime import timedelta

from memvault import dates
from memvault.core.setup import scheduled_jobs
from support.hosts_transcripts import CursorAgent
from support.made_up import github_token


def old_session(machine, *texts):
    return machine.capture(*texts, start=(dates.now() - timedelta(days=30)).replace(tzinfo=None).isoformat())


def resume(session, days_ago, *texts):
    session.time = dates.now() - timedelta(days=days_ago, minutes=5)
    return session.talk(*texts).save()


def prune(machine):
    machine.run("config", "set", "retention_days", "7")
    with machine.workspace() as workspace:
        scheduled_jobs.run(workspace, set(), lambda: False)


def test_a_pruned_session_that_is_resumed_keeps_its_new_turns_alone(machine):
    session = old_session(machine, "The old walrus", "Yes")
    prune(machine)
    machine.run("scan")
    assert machine.notes() == []
    resume(session, 20, "The second walrus", "Yes")
    machine.run("scan")
    assert "second walrus" in machine.text() and "old walrus" not in machine.text()

    prune(machine)
    resume(session, 0, "The new badger", "Yes").subagent().talk("A new errand", "Done").save()
    machine.run("scan")
    assert "walrus" not in machine.text() and machine.text().count("\nThe new badger\n") == 1
    (parent,) = (note for note in machine.notes() if "agent" not in note["session_id"])
    assert f"parent_id: {parent['id']}" in machine.text().replace('"', "").replace("'", "")

    machine.run("forget", parent["id"], "--yes")
    resume(session, 0, "A later otter", "Yes")
    machine.run("scan")
    assert machine.notes() == []


def test_turns_that_one_machine_adds_while_another_prunes_keep_the_session(pair):
    laptop, desktop = pair
    session = old_session(laptop, "The old walrus", "Yes")
    for machine in pair:
        machine.run("sync")
    resume(session, 0, "The new badger", "Yes")
    laptop.run("scan")
    prune(desktop)
    for machine, command in (
        (desktop, "sync"),
        (laptop, "sync"),
        (laptop, "scan"),
        (laptop, "sync"),
        (desktop, "sync"),
    ):
        machine.run(command)
    assert laptop.files() == desktop.files()
    assert desktop.text().count("The new badger") == 1 and len(desktop.turns(session)) == 4


def test_a_session_that_was_annotated_is_spared_even_if_it_is_held_back(machine):
    for session, remark in ((old_session(machine, "One"), "A remark"), (old_session(machine, "Two"), github_token())):
        with machine.file_of(session).open("a") as file:
            file.write(f"\n{remark}\n")
    machine.run("sync")
    prune(machine)
    assert len(machine.notes()) == 2


def test_a_living_session_keeps_its_old_subagents(machine):
    session = old_session(machine, "Begin", "Yes")
    session.subagent().talk("An old errand", "Done").save()
    resume(session, 0, "Go on", "Yes")
    machine.run("scan")
    prune(machine)
    assert "An old errand" in machine.text()


def test_a_sequel_has_the_project_the_tags_and_the_subagents_new_turns(machine):
    session = machine.transcript().talk("The old walrus", "Yes").save()
    subagent = session.subagent().talk("An old walrus errand", "Done").save()
    machine.run("scan", machine.projects, "--project", "client", MEMVAULT_TAGS="private")
    prune(machine)
    resume(session, 0, "The new badger", "Yes")
    resume(subagent, 0, "A new errand", "Done")
    machine.run("scan")
    assert [note["project"] for note in machine.notes()] == ["client"] * len(machine.notes())
    assert "walrus" not in machine.text() and "A new errand" in machine.text() and "- private" in machine.text()


def test_a_transcript_without_times_is_cut_where_it_was_pruned(machine):
    session = CursorAgent(machine.home, "019cad00-0000-7000-8000-000000000001", "/srv/shop").talk("Walrus?", "Walrus.")
    session.save()
    os.utime(session.path, (1.7e9, 1.7e9))
    machine.run("scan")
    prune(machine)
    os.utime(session.path)
    machine.run("scan")
    assert machine.notes() == []
    session.talk("Badger one", "Badger two", "Badger three", "Badger four").save()
    machine.run("scan")
    assert machine.text().count("\nBadger ") == 4 and "Walrus" not in machine.text()
