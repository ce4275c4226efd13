"""The shortcuts that keep a large vault quick never hide a change, and never change an answer."""

import json
import math
import os
import shutil
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memvault import flatyaml
from memvault.core.context import last_session, precompute, usage
from memvault.core.notes.commit import commit
from memvault.core.notes.filters import Filters
from memvault.core.search.run import search
from memvault.core.sync.run import sync
from memvault.core.workspace import discard_indexes
from memvault.index.catalog import changed_files, database
from memvault.index.catalog.note_query import NoteQuery
from memvault.index.keyword import shard, whooshfiles
from memvault.index.semantic import vectors
from memvault.policy import Use
from memvault.redact import tokens
from memvault.system import inotify
from memvault.system.locks import try_lock
from memvault.vault import layout
from memvault.vault.git import maintenance


def paths(workspace, query="walrus"):
    return sorted(hit.note.path for hit in search(workspace, query, Filters(), "keyword", 1000).hits)


def settle(workspace):
    """Until stamps are trusted and the watch has begun."""
    time.sleep(0.06)
    for _ in range(8):
        workspace.catalog.refresh()


@pytest.mark.parametrize("how", ["watched", "stamps", "listed", "too many to watch"])
def test_every_kind_of_change_is_found_by_the_next_search(machine, monkeypatch, tmp_path, how):
    vault, outside = machine.vault, tmp_path / "outside"
    if how == "stamps":
        monkeypatch.setattr("memvault.index.catalog.folder._WATCH_FROM", 0)
    elif how == "listed":
        monkeypatch.setattr("memvault.index.catalog.folder.is_local", lambda folder: False)
        monkeypatch.setattr(inotify, "is_local", lambda folder: False)
    elif how == "too many to watch":
        monkeypatch.setattr(inotify, "_most_watches", lambda: 2)

    def replace_folder():
        shutil.rmtree(vault / "moved")
        machine.write("moved/deep/again.md", "walrus")
        machine.run("index", "--no-vectors")  # so it isn't the watching process that comes upon the new folder

    steps = [
        lambda: machine.write("a/deep/one.md", "walrus"),
        lambda: machine.write("a/deep/one.md", "badger"),
        lambda: machine.write("a/deep/Two.MD", "walrus"),
        lambda: (vault / "a/empty").mkdir(),
        lambda: machine.write("a/empty/three.md", "walrus"),
        lambda: (vault / "a").rename(vault / "moved"),
        lambda: machine.write("moved/deep/one.md", "walrus"),
        replace_folder,
        lambda: machine.write("moved/deep/again.md", "marmot"),
        lambda: machine.write("moved/deep/last.md", "walrus"),
        lambda: machine.write(".trash/old.md", "walrus"),
        lambda: ((vault / "moved").rename(outside), (vault / "moved").symlink_to(outside)),
        lambda: (outside / "deep/private.md").write_text("walrus"),
        lambda: ((vault / "moved").unlink(), outside.rename(vault / "moved")),
        lambda: (vault / "moved/deep/last.md").unlink(),
    ]
    with machine.workspace() as workspace:
        for step in steps:
            settle(workspace)
            step()
            there = [path for path, _ in layout.walk_notes(vault) if (vault / path).read_text() == "walrus"]
            assert paths(workspace) == sorted(there)


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_a_warm_search_looks_at_no_file_while_none_has_changed(machine, monkeypatch):
    monkeypatch.setattr(inotify, "is_local", lambda folder: True)
    machine.write("a/one.md", "walrus")
    with machine.workspace() as workspace:
        settle(workspace)
        monkeypatch.setattr(changed_files, "changes", None)
        assert paths(workspace) == ["a/one.md"]


def test_the_copy_of_the_passages_catches_up_and_survives_damage(machine, monkeypatch):
    monkeypatch.setattr("memvault.index.indexes._COPY_AFTER", 6)
    for number in range(8):
        machine.write(f"{number}.md", f"---\nproject: shop\n---\nWalrus {'tusk ' * number}")
    machine.run("index", "--no-vectors")
    (copy,) = machine.state.rglob("corpus.i64")
    old = copy.read_bytes()
    (machine.vault / "7.md").unlink()
    machine.write("2.md", "---\nproject: zoo\n---\nWalrus tusk tusk")
    machine.write("new.md", "A walrus.")
    hits = machine.hits("walrus tusk")
    assert copy.read_bytes() == old
    assert [hit["path"] for hit in machine.hits("walrus", "--project", "zoo")] == ["2.md"]
    for damaged in (old[:-8], old[:200] + b"x" * (len(old) - 200), b""):
        copy.write_bytes(damaged)
        assert machine.hits("walrus tusk") == hits
    machine.run("index", "--rebuild", "--no-vectors")
    assert machine.hits("walrus tusk") == hits


def test_a_long_backlog_is_read_newest_first_and_a_search_does_not_wait_for_it(machine, monkeypatch):
    monkeypatch.setattr(database, "_LONG_BACKLOG", 3)
    for day in (3, 9, 1, 7, 5, 8, 2, 6, 4):
        machine.write(f"sessions/shop/2026-03-0{day}/a.md", "walrus")
    with machine.workspace() as workspace:
        with try_lock(workspace.state / "index" / "reading.lock", math.inf):
            results = search(workspace, "walrus", Filters(), "keyword")
        assert not results.hits
        assert "notes not indexed yet" in results.notices[0]
        workspace.catalog.refresh()
        read = workspace.catalog.rows("SELECT CAST(path AS TEXT) FROM notes ORDER BY file")
        assert [path[-6] for (path,) in read if path.startswith("sessions/")] == list("987654321")
        assert len(paths(workspace)) == 9


def test_a_hook_passes_over_old_sessions_only(machine, monkeypatch):
    monkeypatch.setattr("memvault.index.catalog.folder._RECENT_SESSIONS", 1)
    names = [*(f"sessions/shop/2026-03-0{day}/a.md" for day in (1, 2, 3)), "memories/shop/a.md"]
    for name in names:
        machine.write(name, "# before")
    with machine.workspace() as workspace:
        workspace.catalog.refresh()
        for name in (*names, "sessions/zoo/2026-03-04/a.md"):
            machine.write(name, "# after")
        workspace.catalog.refresh_recent(10)
        assert paths_titled(workspace, "before") == names[:1]
        assert len(paths_titled(workspace, "after")) == 4
        workspace.catalog.refresh()
        assert not paths_titled(workspace, "before")


def test_a_prepared_digest_goes_with_its_note(machine):
    machine.capture("Count the walruses", "There are nine narwhals.")
    with machine.workspace() as workspace:
        precompute.prepare(workspace, [], [], 0)
        (note,) = workspace.catalog.find(NoteQuery(kind="session"), use=Use.OPEN)
        assert "narwhals" in workspace.catalog.rows("SELECT text FROM digests")[0][0]
        file = machine.vault / note.path
        file.write_text(file.read_text().replace("narwhals", "belugas"))
        assert "belugas" in last_session.where_work_stopped(workspace, note.project).text
        assert not workspace.catalog.rows("SELECT * FROM digests")
        precompute.prepare(workspace, [], [], 0)
    machine.run("forget", note.id, "--yes")
    assert b"beluga" not in machine.state_bytes()


def test_whoosh_itself_reads_a_shard(tmp_path):
    shard.build(tmp_path, {7: "walrus tusks", 9: "badger", 11: "walrus, walrus"})
    with whooshfiles.open_reader(next(tmp_path.iterdir())) as reader:
        assert list(reader.postings("text", "walrus").all_ids()) == [0, 2]
        assert reader.frequency("text", "walrus") == 3
        assert reader.doc_count() == 3


def test_completing_a_word_does_not_load_the_shard(tmp_path):
    words = " ".join(f"word{number}x" for number in range(300))
    shard.build(tmp_path, dict.fromkeys(range(2000), f"walrus {words}"))
    opened = shard.Shard(folder := next(tmp_path.iterdir()))
    tracemalloc.start()
    try:
        assert opened.starting_with("wal", 5) == ["walrus"]
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        opened.close()
    assert held < max(file.stat().st_size for file in folder.iterdir()) / 4


@pytest.mark.parametrize("lean", [0, 2])
def test_the_prefilter_finds_the_closest_admitted_vectors(tmp_path, monkeypatch, lean):
    monkeypatch.setattr(vectors, "PREFILTER_FROM", 5000)
    chance = np.random.default_rng(1)
    matrix = chance.standard_normal((20_000, 30)) @ chance.standard_normal((30, 200)) / 30**0.5 + lean
    matrix = (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype(np.float32)
    hashes = chance.permutation(len(matrix))
    writer = vectors.Vectors(tmp_path, "model")
    for rows in np.array_split(np.arange(len(matrix)), 5):
        writer.add(hashes[rows], matrix[rows])
    (signs,) = tmp_path.rglob("signs.u64")
    exact, asked = matrix @ matrix[0], np.argsort(matrix @ matrix[0])[:5]
    for admitted in (hashes >= 0, exact < np.quantile(exact, 0.01)):
        reader = vectors.Vectors(tmp_path, "model")
        reader.open()
        found = reader.similarities(matrix[0], hashes, admitted, lambda: asked)
        closest = np.argsort(np.where(admitted, -exact, 2))[:50]
        assert np.allclose(found[[*closest, *asked]], exact[[*closest, *asked]], atol=1e-5)
        assert 0.01 < np.isclose(found, exact, atol=1e-6).mean() < 0.25
        os.truncate(signs, 100_001)  # the last release wrote none


_PIECES = ["a", "key", "null", "~", "é", "1.10", " ", ":", ": ", " #", "#", '"', "\\", "'", "-", "[", "/", "\t", "\xa0"]
_VALUES = st.lists(st.sampled_from(_PIECES), max_size=4).map("".join)
_LINES = st.tuples(
    st.sampled_from(["a:", "b:", "c:", "null:", "  -", "", "A:"]), st.sampled_from(["", " {}", ' "{}"']), _VALUES
)


@given(st.lists(_LINES, max_size=4))
def test_the_quick_yaml_reader_agrees_with_pyyaml(lines):
    text = "".join(f"{start}{form.format(value)}\n" for start, form, value in lines)
    if (quick := flatyaml._load_simple(text)) is not None:
        assert quick == {key: entry.value for key, entry in flatyaml.entries(text).items()}


@pytest.mark.parametrize("shape", [shape for _, shape, _ in tokens._SHAPES])
def test_each_shape_of_key_is_a_run_that_the_redactors_first_look_notices(shape):
    from re import _parser

    pattern = _parser.parse(shape)
    assert pattern.getwidth()[0] >= tokens.SHORTEST_KEY

    def characters(node):
        if isinstance(node, tuple) and node and node[0] is _parser.LITERAL:
            yield chr(node[1])
        elif isinstance(node, tuple) and node and node[0] is _parser.RANGE:
            yield from map(chr, range(node[1][0], node[1][1] + 1))
        elif isinstance(node, tuple | list | _parser.SubPattern):
            for inner in node:
                yield from characters(inner)
        else:
            assert str(node) not in ("ANY", "NEGATE", "NOT_LITERAL", "ASSERT", "CATEGORY_SPACE", "CATEGORY_NOT_SPACE")

    assert set(characters(pattern)) <= set(tokens.KEY_CHARACTERS)


def test_loose_git_objects_and_packs_are_tidied(machine, monkeypatch):
    monkeypatch.setattr(maintenance, "_MOST_LOOSE", 2)
    monkeypatch.setattr(maintenance, "_MOST_PACKS", 2)
    for number in range(4):
        machine.write(f"notes/{number}.md", f"Walrus {number}")
        machine.run("sync")
        machine.run("index", "--no-vectors")
        counts = dict(line.split(": ") for line in machine.git("count-objects", "-v").splitlines())
        assert int(counts["count"]) <= 2
        assert 1 <= int(counts["packs"]) <= 2
    machine.git("fsck", "--strict")


def test_a_long_usage_log_is_shortened_and_its_totals_stay(machine):
    machine.capture("Count the walruses", "Nine.")
    (session,) = machine.hits("walruses")
    with machine.workspace() as workspace:
        for number in range(5000):
            usage.record(workspace, ("search", "read")[number % 2], "x" * number, [session["id"]][: number % 3])
        before = json.dumps(machine.json("stats"), sort_keys=True)
        usage.tidy(workspace)
        assert len(list(usage.uses(workspace))) <= 8
    assert json.dumps(machine.json("stats"), sort_keys=True) == before


def paths_titled(workspace, title):
    return [note.path for note in workspace.catalog.find(NoteQuery(), use=Use.OPEN) if note.title == title]


@pytest.fixture
def aged(machine, monkeypatch):
    """Four sessions, of which the first two count as old."""
    monkeypatch.setattr("memvault.index.catalog.folder._RECENT_SESSIONS", 1)
    monkeypatch.setattr(database, "_JUST_NOW", 600)
    names = [f"sessions/shop/2026-03-0{day}/a.md" for day in (1, 2, 3, 4)]
    for name in names:
        machine.write(name, f"# before\n{name}")
    return names


def test_a_second_refresh_looks_at_old_sessions_only_where_it_is_told_to(machine, aged, monkeypatch):
    added = "sessions/zoo/2020-01-01/a.md"
    with machine.workspace() as workspace:
        workspace.catalog.refresh_again()  # the first, and so a whole one
        assert paths_titled(workspace, "before") == aged
        for name in (*aged, added):
            machine.write(name, "# after")
        (machine.vault / aged[1]).unlink()
        workspace.catalog.refresh_again([aged[1], added])
        assert paths_titled(workspace, "before") == aged[:1]
        assert sorted(paths_titled(workspace, "after")) == [*aged[2:], added]
        monkeypatch.setattr(database, "_JUST_NOW", 0)
        workspace.catalog.refresh_again()
        assert not paths_titled(workspace, "before")


def test_a_commit_sees_an_old_session_that_was_deleted_since_the_refresh(machine, monkeypatch):
    monkeypatch.setattr("memvault.index.catalog.folder._RECENT_SESSIONS", 0)
    monkeypatch.setattr(database, "_JUST_NOW", 600)
    old = machine.capture("Count the walruses", start="2020-01-01T09:00")
    machine.capture("Count the seals")
    with machine.workspace() as workspace:
        workspace.catalog.refresh()
        machine.file_of(old).unlink()
        assert commit(workspace, is_refreshed=True).forgotten == 1


def test_a_pull_leaves_the_catalog_as_a_rebuild_would(pair, monkeypatch):
    monkeypatch.setattr("memvault.index.catalog.folder._RECENT_SESSIONS", 0)
    monkeypatch.setattr(database, "_JUST_NOW", 600)
    laptop, desktop = pair
    edited, moved, _ = (
        laptop.capture(f"Count walrus {year}", start=f"{year}-01-01T09:00") for year in (2019, 2020, 2026)
    )
    laptop.run("sync")
    desktop.run("sync")
    laptop.file_of(edited).write_text(laptop.file_of(edited).read_text().replace("walrus", "narwhal"))
    laptop.file_of(moved).rename(laptop.file_of(moved).with_name("moved.md"))
    laptop.capture("Count the seals", start="2018-01-01T09:00")
    laptop.run("sync")
    with desktop.workspace() as workspace:
        assert sync(workspace).pulled == 4
        caught_up = workspace.catalog.find(NoteQuery(), use=Use.OPEN)
        discard_indexes(workspace)
        workspace.catalog.refresh()
        assert caught_up == workspace.catalog.find(NoteQuery(), use=Use.OPEN)


def test_a_search_in_its_own_process_sees_an_edit_and_mends_the_catalog(machine):
    def found(word):
        command = [sys.executable, "-m", "memvault", "search", "--mode", "keyword", word]
        return word in subprocess.run(command, env=machine.env, capture_output=True, text=True, check=True).stdout

    machine.write("a.md", "walrus")
    assert found("walrus")
    machine.write("a.md", "narwhal")
    assert found("narwhal") and not found("walrus")
    next(machine.state.glob("vaults/*/index/catalog.sqlite")).write_bytes(b"damaged" * 1000)
    assert found("narwhal")


def test_a_search_that_had_to_wait_for_a_model_looks_at_the_files_again(machine, monkeypatch):
    machine.write("a.md", "walrus")
    with machine.workspace() as workspace:
        with workspace.catalog.refreshing():
            pass
        (machine.vault / "a.md").unlink()
        monkeypatch.setattr(database, "_JUST_NOW", 0)
        assert paths(workspace) == []


def test_a_search_looks_at_the_files_again_if_the_catalog_was_discarded_meanwhile(machine, monkeypatch):
    machine.write("a.md", "walrus")
    machine.run("index", "--no-vectors")
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # the test runner has threads of its own
    with machine.workspace() as workspace, machine.workspace() as other:
        with workspace.catalog.refreshing():
            pass
        discard_indexes(other)
        assert paths(workspace) == ["a.md"]
