"""A copied note has its original's id. Neither file is read, changed or removed in the other's place."""

import pytest

from support.teams import sync

COPIES = ["{} 1.md", "{} (Ada's conflicted copy 2026-03-01).md", "{}.sync-conflict-20260301-ABCDEF.md"]


def copy_of(machine, path, pattern, old, new):
    name = pattern.format(path.removesuffix(".md"))
    machine.write(name, (machine.vault / path).read_text().replace(old, new))
    return name


@pytest.fixture(params=COPIES)
def memory(request, machine):
    note = machine.json("remember", "Staging is on port 8080", "--project", "shop")
    return note, copy_of(machine, note["path"], request.param, "8080", "9090")


def test_the_id_alone_is_refused_and_each_path_works(machine, memory):
    (note, copy), before = memory, machine.files()
    for command in (["show"], ["edit", "--text", "Lost"], ["pin"], ["forget", "--yes"], ["revert"]):
        error = machine.run(*command, note["id"][:8], code=1).stderr
        assert note["path"] in error and copy in error
    machine.run("remember", "Newer", "--supersedes", copy, code=1)
    assert machine.files() == before
    assert "9090" in machine.run("show", copy).stdout and "8080" in machine.run("show", note["path"]).stdout
    machine.run("edit", copy, "Staging is on port 7070")
    assert "8080" in machine.run("show", note["path"]).stdout


def test_forgetting_one_file_names_the_other(machine, memory):
    note, copy = memory
    assert f"{copy} has the same id, and was kept" in machine.run("forget", note["path"], "--yes").stderr
    assert "9090" in machine.run("show", note["id"]).stdout


@pytest.mark.parametrize(
    ("verdict", "ports"), [("dismiss", ["8080", "9090"]), ("approve", ["9090"]), ("reject", ["8080"])]
)
def test_the_copy_waits_in_review(machine, memory, verdict, ports):
    note, copy = memory
    machine.run("review", verdict, copy, "--yes")
    texts = [machine.json("show", each["id"])["text"] for each in machine.notes()]
    assert sorted(text[-4:] for text in texts) == ports and machine.json("show", note["id"])["path"] == note["path"]
    assert "9090" in machine.git("log", "-p")


def test_two_renames_and_a_plain_merge_leave_two_files_that_both_sync(pair):
    laptop, desktop = pair
    note = laptop.json("remember", "Staging is on port 8080", "--project", "shop")
    sync(laptop, desktop)
    text = (laptop.vault / note["path"]).read_text()
    (laptop.vault / note["path"]).unlink()
    laptop.write("one.md", f"{text}\nFrom the laptop\n")
    laptop.write("two.md", f"{text}\nFrom the desktop\n")
    sync(laptop, desktop)
    assert "From the laptop" in desktop.text() and "From the desktop" in desktop.text()
    assert desktop.json("status")["conflicts"]


@pytest.mark.parametrize("verdict", ["dismiss", "approve"])
def test_a_copy_of_a_session_is_read_with_it_and_capture_goes_on(machine, verdict):
    session = machine.capture("Count the walruses", "Nine")
    path = str(machine.file_of(session).relative_to(machine.vault))
    copy = copy_of(machine, path, COPIES[0], "Nine", "Nine\n\nMy own remark")
    session.talk("And the seals?", "Four").save()
    machine.run("scan")
    shown = machine.run("show", session.session_id).stdout
    assert [shown.count(word) for word in ("My own remark", "And the seals?", "Nine")] == [1, 1, 1]
    assert copy in machine.run("forget", session.session_id, "--yes", code=1).stderr
    machine.run("review", verdict, copy, "--yes")
    assert "My own remark" in machine.text() and "And the seals?" in machine.run("show", session.session_id).stdout
    machine.run("forget", session.session_id, "--yes")
