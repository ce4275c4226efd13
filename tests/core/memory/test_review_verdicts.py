"""Choosing what a merge says, and undoing a verdict."""

import pytest

from support.made_up import github_token
from support.memories import found, properties, queue, remember, text_of


def sync(*machines):
    for machine in machines:
        machine.run("sync")


def duplicates(machine, *options):
    older = remember(machine, "Always run the linter before you push", *options)
    return older, remember(machine, "Always run the linter before you push code")


def conflict(laptop, desktop):
    note = remember(laptop, "The limit is ten", "--title", "Limit")
    sync(laptop, desktop)
    laptop.run("edit", note["id"], "The limit is twenty")
    desktop.run("edit", note["id"], "The limit is one hundred")
    sync(desktop, laptop)
    return note


def stale_merge(machine):
    first = remember(machine, "Deploy on Mondays")
    merged = machine.json("merge", first["id"], remember(machine, "Freeze in December")["id"])
    machine.run("edit", merged["id"], "--expires", "2020-01-01")


def rivals(*machines):
    """Have each machine replace the same memory before it hears of the others."""
    old = remember(machines[0], "The sign is red")
    sync(*machines)
    texts = ("Paint the sign blue", "A sign hangs no more", "Our sign glows at night")
    notes = [remember(each, text, "--supersedes", old["id"]) for each, text in zip(machines, texts, strict=False)]
    sync(*machines, *machines[:-1])
    return {note["id"] for note in notes}


SITUATIONS = {
    "proposal": lambda machine, _: machine.capture("Always run the linter before pushing."),
    "duplicate": lambda machine, _: duplicates(machine),
    "replacement": lambda machine, _: [
        remember(machine, text) for text in ("We use Jest", "We switched from Jest to Vitest")
    ],
    "stale": lambda machine, _: stale_merge(machine),
    "conflict": conflict,
    "rival": rivals,
}


@pytest.mark.parametrize("kind", SITUATIONS)
def test_undo_gives_every_machine_its_earlier_files(pair, kind):
    laptop, desktop = pair
    SITUATIONS[kind](laptop, desktop)
    sync(laptop, desktop)
    before, (item,) = laptop.files(), queue(laptop, kind)
    for verdict in ("approve", "reject", "dismiss"):
        laptop.run("review", verdict, item["id"])
        if verdict != "dismiss":  # the other machine sees the verdict and its undoing one by one, or both at once
            sync(laptop, desktop)
        assert laptop.files() != before
        laptop.run("review", "undo")
        sync(laptop, desktop, laptop)
        assert laptop.files() == desktop.files() == before
    assert queue(laptop, kind) == queue(desktop, kind) == [item]
    assert "no such decision" in laptop.run("review", "undo", code=1).stderr


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_verdicts_on_three_rivals_are_undone_together_or_one_by_one(pair, new_machine, remote, verdict):
    laptop, desktop = pair
    (third := new_machine("third")).run("init", "--remote", remote)
    ids = rivals(laptop, desktop, third)
    before, items = laptop.files(), queue(laptop, "rival")
    assert len(items) == 2 and set(found(laptop, "sign")) == ids

    laptop.run("review", verdict, "--all", "--kind", "rival")
    assert len(found(laptop, "sign")) == 1
    laptop.run("review", "undo")
    assert laptop.files() == before

    for _ in items:
        laptop.run("review", verdict, queue(laptop, "rival")[0]["id"])
        sync(laptop, desktop)
    for in_force in (1, 2):
        assert len(found(desktop, "sign")) == in_force
        laptop.run("review", "undo")
        sync(laptop, desktop)
    assert desktop.files() == before and queue(desktop, "rival") == items and set(found(desktop, "sign")) == ids


@pytest.mark.parametrize("theirs", ["approve", "reject"])
def test_undo_leaves_another_machines_verdict_on_the_same_rivals(pair, theirs):
    laptop, desktop = pair
    rivals(laptop, desktop)
    laptop.run("review", "approve", "--all")
    desktop.run("review", theirs, "--all")
    kept = found(desktop, "sign")
    sync(desktop, laptop)
    assert found(laptop, "sign")  # opposite verdicts must not hide both
    laptop.run("review", "undo", code=1 if theirs == "approve" else 0)
    sync(laptop, desktop)
    assert found(laptop, "sign") == found(desktop, "sign") == kept and len(kept) == 1


def test_an_undone_forgetting_survives_a_merge_and_a_new_machine(pair, new_machine, remote):
    laptop, desktop = pair
    note = remember(laptop, "The freeze is on", "--expires", "2020-01-01")
    laptop.run("review", "reject", note["id"])
    sync(laptop, desktop)
    remember(desktop, "Meanwhile")
    laptop.run("review", "undo")
    sync(desktop, laptop, desktop)
    (third := new_machine("third")).run("init", "--remote", remote)
    sync(third, laptop, desktop)
    for machine in (laptop, desktop, third):
        assert text_of(machine, note) == "The freeze is on"


def test_undo_takes_no_later_change_with_it(machine):
    duplicates(machine)
    machine.run("review", "approve", "--all")
    (merged,) = machine.notes()
    machine.run("edit", merged["id"], "Lint first")
    before = machine.files()
    assert "has changed since" in machine.run("review", "undo", code=1).stderr and machine.files() == before


@pytest.mark.parametrize("removal", ["forget", "purge"])
def test_undo_brings_back_nothing_that_was_removed_since(machine, removal):
    session = machine.capture("Always feed the walrus before pushing.")
    machine.run("review", "reject", "--all")
    machine.run(removal, *([session.session_id] if removal == "forget" else []), "--yes", input="feed the walrus")
    machine.run("review", "undo", code=1)
    assert "walrus" not in machine.text()


def test_a_verdict_on_text_that_git_never_had_is_not_half_undone(machine):
    note = remember(machine, "The freeze is on", "--expires", "2020-01-01")
    machine.edit(note["path"], "\nThe freeze is on\n", f"\nThe freeze is on {github_token()}\n")
    machine.run("review", "reject", note["id"])
    assert "history lacks" in machine.run("review", "undo", code=1).stderr


def test_keeping_one_duplicate_keeps_the_others_pin_tags_and_relations(machine):
    older, newer = duplicates(machine, "--pin", "--tag", "ci", "--relation", "shop uses Ruff")
    (item,) = queue(machine)
    machine.run("review", "approve", item["id"], "--keep", remember(machine, "Unrelated")["id"], code=2)
    machine.run("review", "approve", item["id"], "--keep", newer["id"])
    assert found(machine, "linter") == [newer["id"]] and text_of(machine, newer).endswith("push code")
    assert properties(machine, newer).items() >= {"pinned": True, "tags": ["ci"], "supersedes": [older["id"]]}.items()
    assert "Ruff" in machine.run("graph", "shop").stdout


def test_duplicates_can_be_merged_into_a_new_text(machine):
    duplicates(machine)
    machine.run("review", "approve", queue(machine)[0]["id"], "--text", "Lint before each push")
    assert [text_of(machine, note) for note in machine.notes()] == ["Lint before each push"]


def test_a_conflict_says_which_machine_wrote_which_version(pair):
    laptop, desktop = pair
    for machine in pair:
        machine.run("config", "set", "machine", machine.home.name)
    note = conflict(laptop, desktop)
    sync(desktop)
    assert text_of(laptop, note) == "The limit is one hundred"
    shown = laptop.run("review", "show").stdout
    assert "The note (-) is from desktop, 20" in shown and "The copy (+) is from this machine (laptop), 20" in shown
    assert "The note (-) is from this machine (desktop)" in desktop.run("review", "show").stdout
    assert "A conflict copy has another version" in laptop.run("show", note["id"]).stdout


def test_history_after_a_conflict_begins_with_the_text_that_won(pair):
    note = conflict(*pair)
    sync(pair[1])
    for machine in pair:
        versions = machine.json("history", note["id"])["history"]
        texts = [machine.json("history", note["id"], version["commit"])["text"] for version in versions]
        assert texts[0] == text_of(machine, note) and "The limit is twenty" in texts
