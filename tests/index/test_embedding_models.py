"""The real models."""

import shutil

import numpy as np
import pytest

from memvault.config import DEFAULT_MODEL, Config
from memvault.index.semantic import embedder

pytestmark = pytest.mark.model

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture
def with_extra(with_model, fetch_model):
    fetch_model(
        "from memvault.index.semantic import embedder, reranker\n"
        f"embedder.load({DEFAULT_MODEL!r}, 'sentence-transformers', download=True)\n"
        f"embedder.load({MULTILINGUAL!r}, 'auto', download=True)\n"
        f"reranker.CrossEncoderReranker({Config().reranker!r}, download=True)"
    )
    return with_model


@pytest.fixture
def notes(machine):
    machine.write("a.md", "The database connection timed out during the night.")
    machine.write("b.md", "Tomatoes need more sun than the balcony gets.")
    machine.write("c.md", "Invoices are sent on the first of each month.")
    return machine


def test_the_two_back_ends_give_nearly_the_same_vectors(with_extra):
    opening = "The importer reads one row at a time and checks it against the schema. " * 10  # 160 tokens
    texts = ["hi", "Café 数据库 refreshAccessToken()", opening, opening + "Tomatoes need sun. " * 12, opening * 4]
    with with_extra.active():
        onnx, reference = (
            embedder.load(DEFAULT_MODEL, backend, download=False).embed(texts)
            for backend in ("onnx", "sentence-transformers")
        )
    assert np.sum(onnx * reference, axis=1).min() > 0.975  # 8-bit weights against full ones
    assert onnx[2] @ onnx[3] < 0.97  # so what follows the 128th token was read


def test_one_back_end_searches_the_vectors_of_the_other(with_extra, notes):
    notes.run("config", "set", "backend", "sentence-transformers")
    assert notes.json("index")["vectors"]["embedded"] == 3
    notes.run("config", "set", "backend", "onnx")
    assert notes.json("index")["vectors"]["embedded"] == 0
    assert notes.hits("growing vegetables outdoors", mode="semantic")[0]["path"] == "b.md"


@pytest.mark.parametrize("mode", ["semantic", "hybrid"])
@pytest.mark.parametrize(
    "query", ["medieval siege tactics", "which violin concerto was played during the wedding night"]
)
def test_a_subject_never_mentioned_has_no_results(with_model, notes, query, mode):
    assert notes.json("search", query, "--mode", mode) == {"mode": mode, "hits": []}


def test_answers_are_the_same_after_indexes_and_vectors_are_deleted(with_model, notes):
    notes.run("index")
    notes.capture("Why did the query hang?", "Postgres ran out of connections.")
    notes.run("index")
    before = notes.hits("database timeouts", mode="hybrid")
    shutil.rmtree(notes.state)
    notes.run("index")
    assert len(before) > 1
    assert notes.hits("database timeouts", mode="hybrid") == before


def test_a_multilingual_model_finds_english_from_other_languages(with_extra, notes):
    notes.run("index")
    notes.run("config", "set", "model", MULTILINGUAL)  # as wide as the default
    assert notes.json("index")["vectors"]["embedded"] == 3
    for query, path in (("数据库连接超时", "a.md"), ("Wann werden die Rechnungen verschickt?", "c.md")):
        assert notes.hits(query, mode="hybrid")[0]["path"] == path


def test_a_model_in_a_local_folder(with_extra, notes):
    from huggingface_hub import try_to_load_from_cache

    file = try_to_load_from_cache(DEFAULT_MODEL, "config.json", cache_dir=notes.env["HF_HUB_CACHE"])
    shutil.copytree(file.removesuffix("config.json"), notes.home / "my model")
    notes.env["HF_HUB_CACHE"] = str(notes.home / "empty")
    notes.run("config", "set", "model", "~/my model")
    assert notes.hits("growing vegetables outdoors", mode="semantic")[0]["path"] == "b.md"


def test_deep_search_puts_the_answer_above_a_text_that_only_shares_its_words(with_extra, machine):
    machine.write("a.md", "The importer uses workers.")
    machine.write("b.md", "The importer runs with twelve workers, and uses one queue.")
    query = "how many workers does the importer use"
    assert machine.hits(query, mode="hybrid")[0]["path"] == "a.md"
    answer = machine.json("search", query, "--mode", "deep")
    assert (answer["mode"], answer["hits"][0]["path"]) == ("deep", "b.md")


def test_deep_search_with_no_reranker_and_no_network_answers_and_says_so(with_extra, notes):
    notes.run("config", "set", "reranker", "acme/missing")
    result = notes.run("search", "tomatoes", "--mode", "deep")
    assert "balcony" in result.stdout
    assert "Downloading acme/missing" in result.stderr
    assert "Not reranked: can't load the model acme/missing" in result.stderr
