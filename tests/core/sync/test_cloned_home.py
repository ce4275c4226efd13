"""A home folder that was copied to another machine, while both stay in use."""

import shutil

import pytest

from memvault.system import machine_id
from support.plain_git import sync


def id_of(machine):
    with machine.workspace() as workspace:
        return workspace.machine_id


@pytest.mark.parametrize("was_captured", [True, False])
@pytest.mark.parametrize("is_disk_image", [True, False])
def test_a_session_that_goes_on_in_both_homes_has_no_conflict_copy(
    machine, new_machine, remote, is_disk_image, was_captured
):
    machine.run("init", "--remote", remote)
    first_id, transcript = id_of(machine), machine.transcript().talk("One", "Two").save()
    if was_captured:
        machine.run("scan")
    clone = new_machine("clone")
    shutil.copytree(machine.home, clone.home, dirs_exist_ok=True)
    clone.run("config", "set", "machine", "clone")
    if is_disk_image:  # nothing shows that it is a copy
        (clone.state / "machine-id.json").unlink()
    assert (id_of(clone) == first_id) == is_disk_image and id_of(machine) == first_id
    shared = transcript.path.read_text()
    there = transcript.talk("Asked on the clone", "Answered there").save().path.read_text()
    here = transcript.talk("Asked on the laptop", "Answered here", "And more").save().path.read_text()
    (clone.home / transcript.path.relative_to(machine.home)).write_text(there)
    transcript.path.write_text(shared + here.removeprefix(there))
    for each in (machine, clone):
        each.run("scan")
    sync(machine, clone, machine)
    for each in (machine, clone):
        each.run("scan")
    assert machine.files() == clone.files() and not any("conflict" in path for path in machine.files())
    said = " ".join(text for _, text in machine.turns(transcript))
    assert [said.count(words) for words in ("on the clone", "on the laptop", "And more")] == [1, 1, 1]


def test_the_id_outlasts_a_new_host_name_a_moved_home_and_a_restored_backup(tmp_path, monkeypatch):
    home, moved = tmp_path / "state", tmp_path / "moved"
    first = machine_id.machine_id(home)
    monkeypatch.setattr(machine_id, "host_name", lambda: "another-container")
    assert machine_id.machine_id(home) == first
    shutil.copytree(home.rename(moved), home)
    assert machine_id.machine_id(moved) == machine_id.machine_id(home) == first
    copy = shutil.copytree(home, tmp_path / "copy")
    assert machine_id.machine_id(copy) == machine_id.machine_id(copy) != first
