"""Folders that are searched too."""

import os
import shutil

import pytest

from support.agent import serving

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def folder(machine):
    folder = machine.home / "My Notes"
    (folder / ".obsidian").mkdir(parents=True)
    (folder / ".obsidian/hidden.md").write_text("walrus")
    (folder / "Garden.md").write_text(f"---\ntags: plants\npinned: true\nkind: fact\n---\nPrune the quince. {KEY}\n")
    (folder / "broken.md").write_bytes("---\ntitle: a: b\nThe medlar ripens late.\r\n".encode("utf-16"))
    (machine.home / "private.md").write_text("walrus")
    (folder / "link.md").symlink_to(machine.home / "private.md")
    return folder


def snapshot(folder):
    return {path: (os.lstat(path).st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_folder_is_searched_and_no_byte_of_it_changes(machine, folder):
    before, vault = snapshot(folder), machine.files()
    assert machine.json("sources", "add", folder)["notes"] == 2
    (hit,) = machine.hits("quince", "--tag", "plants")
    assert hit["source"] == "my-notes" and machine.hits("medlar") and not machine.hits("walrus")
    assert "Prune the quince" in machine.json("show", hit["id"])["text"]
    for change in (["pin"], ["forget", "--yes"], ["edit", "--text", "x"]):
        assert "only reads" in machine.run(*change, hit["id"], code=2).stderr
    machine.run("redact", "--apply"), machine.run("sync"), machine.run("prune", "--older-than", "0d", "--yes")
    assert "quince" not in machine.run("context").stdout
    assert snapshot(folder) == before and machine.files() == vault
    assert machine.holds(KEY) == [] and KEY not in machine.json("show", hit["id"])["text"]


def test_reading_stays_inside_the_folder(machine, folder):
    machine.run("sources", "add", folder)
    with serving(machine) as agent:
        for path in ("../private.md", "link.md", ".obsidian/hidden.md"):
            assert "walrus" not in agent.call("read", fails=True, ids=[f".source:my-notes/{path}"])


def test_changes_show_at_once_and_removing_leaves_no_trace(machine, folder):
    machine.run("sources", "add", folder)
    (folder / "new.md").write_text("A loquat")
    (folder / "broken.md").unlink()
    assert machine.hits("loquat") and not machine.hits("medlar")
    machine.run("sources", "add", folder, "--project", "garden")
    assert machine.hits("loquat", "--project", "garden")
    machine.run("sources", "remove", folder)
    assert machine.json("sources", "list") == {"sources": []}
    assert not machine.hits("loquat") and machine.holds("loquat") == [] and (folder / "new.md").exists()


def test_a_copy_of_a_vault_note_is_not_that_note(machine, folder):
    note = machine.json("remember", "Use pnpm")
    shutil.copy(machine.vault / note["path"], folder)
    (folder / "claim.md").write_text(f"---\nsupersedes: [{note['id']}]\n---\nUse npm\n")
    machine.run("sources", "add", folder)
    assert machine.json("show", note["id"])["path"] == note["path"]
    assert "Use pnpm" in machine.run("context").stdout


def test_a_project_named_in_a_folders_note_is_none_of_ours(machine, folder):
    machine.run("remember", "Use tabs", "--project", "example.com/acme/shop")
    (folder / "errands.md").write_text("---\nproject: Shop\n---\nMilk\n")
    machine.run("sources", "add", folder)
    assert machine.hits("tabs", "--project", "shop") and len(machine.json("projects")["projects"]) == 1


def test_a_missing_folder_is_reported_and_search_goes_on(machine, folder):
    machine.run("sources", "add", folder)
    shutil.rmtree(folder)
    assert machine.hits("quince") == [] and "missing" in machine.run("sources").stdout


def test_folders_that_cant_be_sources(machine, folder, remote):
    machine.run("sources", "add", folder)
    (folder / "inner").mkdir()
    causes = {
        machine.vault: "searched already",
        machine.home: "own state",
        folder / "inner": "overlaps with the source",
        folder / "nowhere": "not a folder",
        remote: "--team",
    }
    for place, cause in causes.items():
        assert cause in machine.run("sources", "add", place, code=2).stderr
    assert len(machine.json("sources")["sources"]) == 1
