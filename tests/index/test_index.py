"""The indexes follow the vault, survive damage and rivals, and never change an answer."""

import json
import os
import shutil

import pytest

from memvault.core.notes.filters import Filters
from memvault.core.search.run import search
from memvault.index.indexes import after


@pytest.fixture
def indexed(machine):
    machine.capture("Why is checkout slow?", "The cart query lacks an index.")
    machine.write("garden.md", "Tomatoes need sun, and the cart needs a wheel.")
    machine.run("index", "--no-vectors")
    return machine


def paths(workspace, query):
    return [hit.note.path for hit in search(workspace, query, Filters(), "keyword").hits]


def test_a_plain_git_pull_is_indexed_by_updating_only_what_changed(pair):
    laptop, desktop = pair
    for number in range(20):
        laptop.write(f"notes/{number}.md", f"Old note {number}.")
    transcript = laptop.capture("Why is checkout slow?", "No index.")
    laptop.run("sync")
    desktop.run("sync")
    desktop.run("index", "--no-vectors")
    transcript.talk("Add the walrus index").save()
    laptop.run("scan")
    (laptop.vault / "notes/3.md").unlink()
    laptop.run("sync")
    desktop.git("pull", "--quiet")
    assert desktop.json("index", "--no-vectors") == {
        "notes_read": 2,
        "passages_indexed": 1,
        "passages": 22,
        "vectors": None,
    }
    assert desktop.hits("walrus")[0]["turn"] == 3
    assert desktop.json("index", "--no-vectors")["notes_read"] == 0


def test_an_edit_that_keeps_the_size_is_seen_at_once(indexed):
    with indexed.workspace() as workspace:
        for word in ("walrus", "badger", "marmot"):
            indexed.write("animal.md", word)
            assert paths(workspace, word) == ["animal.md"]
        assert paths(workspace, "walrus") == []


def test_a_note_with_no_date_follows_its_files_time_as_a_rebuild_would(indexed):
    os.utime(indexed.vault / "garden.md", (1_700_000_000, 1_700_000_000))
    assert indexed.hits("tomato")[0]["date"] == "2023-11-14"


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: b"x" * len(data)]
)
@pytest.mark.parametrize("is_open", [False, True])
def test_any_damaged_index_file_is_rebuilt(indexed, damage, is_open):
    before = indexed.hits("cart")
    for pattern in ("catalog.sqlite", "*.seg", "*.toc", "passages.npy", "shard.json"):
        with indexed.workspace() as workspace:
            if is_open:
                paths(workspace, "tomatoes")
            files = list((workspace.state / "index").rglob(pattern))
            assert files
            for file in files:
                file.write_bytes(damage(file.read_bytes()))
            assert paths(workspace, "cart") == [hit["path"] for hit in before]
        assert indexed.hits("cart") == before


def test_the_indexes_may_be_deleted_under_an_open_workspace(indexed):
    with indexed.workspace() as workspace:
        before = paths(workspace, "cart")
        shutil.rmtree(workspace.state / "index")
        assert paths(workspace, "cart") == before


def test_eight_writers_at_once(machine):
    processes = []
    for writer in range(8):
        for number in range(10):
            machine.write(f"{writer}/{number}.md", f"Walrus {writer} {number}")
        command = ["search", "walrus", "--mode", "keyword"] if writer % 2 else ["index", "--no-vectors"]
        processes.append(machine.spawn(*command, "--json"))
    for process in processes:
        output, errors = process.communicate(timeout=120)
        assert (process.returncode, errors) == (0, "")
        assert json.loads(output)
    hits = machine.hits("walrus", "--limit", "100")
    assert len(hits) == 80
    machine.run("index", "--rebuild", "--no-vectors")
    assert machine.hits("walrus", "--limit", "100") == hits


def test_many_small_updates_are_merged_and_score_as_a_fresh_index_does(machine):
    for number in range(20):
        machine.write(f"{number % 12}.md", f"Walrus {'tusk ' * number}")
        machine.run("index", "--no-vectors")
    assert len(list(machine.state.rglob("shard.json"))) < 8
    before = machine.hits("walrus tusk", "--limit", "20")
    shutil.rmtree(machine.state)
    assert machine.hits("walrus tusk", "--limit", "20") == before


def test_a_thorough_tidy_leaves_no_trace_of_deleted_text(indexed):
    assert b"tomato" in indexed.state_bytes().lower()
    (indexed.vault / "garden.md").unlink()
    with indexed.workspace() as workspace:
        workspace.catalog.refresh()
        workspace.indexes.tidy(after(60), thorough=True)
    assert b"tomato" not in indexed.state_bytes().lower()
    assert len(indexed.hits("cart")) == 1


def test_a_search_during_a_long_build_answers_from_what_is_ready_and_says_so(indexed, monkeypatch):
    monkeypatch.setattr("memvault.core.search.run._INDEXING_SECONDS", -1)
    indexed.write("new.md", "Another cart.")
    result = indexed.run("search", "cart", "--mode", "keyword")
    assert len(result.stdout.splitlines()) == 2
    assert "1 passage not indexed yet" in result.stderr
