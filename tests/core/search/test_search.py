import shutil

import pytest


@pytest.fixture
def history(machine):
    machine.capture("Why is checkout slow?", "The cart query has no index on customer_id.", start="2026-01-10T09:00:00")
    machine.capture("Should we keep redis?", "No: we drop redis, and keep sessions in Postgres.", cwd="/home/dev/blog")
    machine.write("ideas/garden.md", "---\ntags: [plants]\n---\nTomatoes need more sun than the balcony gets.\n")
    return machine


def test_a_hit_is_one_turn_with_the_fields_of_the_interface(history):
    answer = history.json("search", "--mode", "keyword", "cart query")
    hit = answer["hits"][0]
    assert answer["mode"] == "keyword"
    assert set(hit) == {"id", "kind", "title", "project", "path", "date", "session_id", "turn", "snippet", "score"}
    assert (hit["kind"], hit["project"], hit["date"], hit["turn"]) == ("session", "shop", "2026-01-10", 2)
    assert "customer_id" in hit["snippet"]
    assert (history.vault / hit["path"]).is_file()


def test_a_note_written_by_hand_is_found(history):
    (hit,) = history.hits("tomato")
    assert (hit["kind"], hit["title"], hit["turn"], hit["session_id"]) == ("note", "garden", None, None)


def test_no_hits_is_success(history):
    assert history.hits("kubernetes") == []
    assert history.run("search", "kubernetes").stdout == "No results.\n"


def test_with_no_model_search_answers_by_keyword_and_says_so(history):
    for mode in ("hybrid", "semantic"):
        result = history.run("search", "redis", "--mode", mode)
        assert "redis" in result.stdout
        assert "keyword only" in result.stderr
        assert history.json("search", "redis", "--mode", mode)["mode"] == "keyword"
    assert "keyword only" in history.run("index").stderr


def test_answers_are_the_same_after_the_indexes_are_deleted(history):
    history.hits("redis")
    history.edit("ideas/garden.md", "Tomatoes", "Redis and tomatoes")
    history.capture("Is redis gone from checkout?", "Yes.")
    before = history.hits("redis checkout")
    shutil.rmtree(history.state)
    assert history.hits("redis checkout") == before
    history.run("index", "--rebuild", "--no-vectors")
    assert history.hits("redis checkout") == before


def test_reading_changes_no_byte_of_the_vault(history):
    history.write("broken.md", "---\ntitle: a: b\n---\nStill searchable.\n")
    before = history.files(), history.git("rev-parse", "HEAD")
    assert history.hits("searchable")[0]["path"] == "broken.md"
    for command in (["index"], ["list"], ["status"], ["show", "broken.md"]):
        history.run(*command)
    assert (history.files(), history.git("rev-parse", "HEAD")) == before


@pytest.mark.model
def test_meaning_is_found_without_shared_words(with_model, history):
    history.run("index")
    assert history.hits("growing vegetables outdoors") == []
    for mode in ("semantic", "hybrid"):
        answer = history.json("search", "growing vegetables outdoors", "--mode", mode)
        assert (answer["mode"], answer["hits"][0]["path"]) == (mode, "ideas/garden.md")
