"""Markers are put back only where they belong."""

import shutil

from support.teams import sync


def test_a_new_vault_at_the_same_path_gets_no_markers_of_the_old_one(machine):
    session = machine.capture("Count the walruses", "Nine")
    machine.run("forget", session.session_id, "--yes")
    shutil.rmtree(machine.vault)
    machine.run("init")
    machine.run("scan")
    assert not list(machine.vault.glob("forgotten/*.txt")) and "walruses" in machine.text()


def test_an_exclusion_that_was_undone_before_it_arrived_stays_undone(pair):
    laptop, desktop = pair
    session = laptop.transcript().talk("Count the walruses", "Nine").save()
    laptop.run("exclude", session.session_id)
    laptop.run("exclude", session.session_id, "--undo")
    desktop.capture("Count the seals", "Four")
    sync(laptop, desktop)
    assert not list(desktop.vault.glob("excluded/*.txt"))
