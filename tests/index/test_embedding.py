"""How vectors are kept and used, with a stand-in model that knows only which words a text has."""

import re
import socket
import time
import zlib

import numpy as np
import pytest

from memvault.index.semantic import embedder


class BagOfWords:
    def __init__(self, name, seen):
        self.name, self.seen = name, seen

    def embed(self, texts):
        self.seen += texts
        vectors = np.zeros((len(texts), 512), np.float32)
        for row, text in enumerate(texts):
            for word in re.findall(r"\w+", text.lower()):
                vectors[row, zlib.crc32(f"{word} {self.name}".encode()) % 512] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def embedded(monkeypatch):
    """Every text that a model was given."""
    seen = []
    monkeypatch.setattr(embedder, "load", lambda model, *_: BagOfWords(model, seen))
    return seen


@pytest.fixture
def notes(machine):
    for number, text in enumerate(["walrus tusks grow", "badger setts collapse", "marmot whistles carry"]):
        machine.write(f"{number}.md", f"---\ntitle: {text}\n---\n{text}")
    return machine


def closest(machine, query):
    return [hit["path"] for hit in machine.hits(query, mode="semantic")]


def test_only_prose_gets_vectors(machine, embedded):
    machine.transcript().talk("Run the tests", "Running.").tool("Bash", "FAILED test_walrus", command="pytest").save()
    machine.run("scan")
    machine.run("index")
    assert sorted(embedded) == ["Run the tests", "Running."]
    assert machine.hits("test_walrus", mode="hybrid")[0]["turn"] == 2


def test_no_text_is_embedded_twice_even_by_a_rebuild(notes, embedded):
    assert notes.json("index")["vectors"]["embedded"] == 3
    (notes.vault / "0.md").rename(notes.vault / "moved.md")
    notes.write("new.md", "otter")
    notes.run("index", "--rebuild")
    assert len(embedded) == len(set(embedded)) == 4


def test_another_model_of_the_same_width_never_meets_the_first_ones_vectors(notes, embedded):
    notes.run("index")
    notes.run("config", "set", "model", "acme/other")
    assert notes.json("status")["unembedded"] == 3
    assert closest(notes, "badger setts") == ["1.md"]


def test_new_weights_in_a_models_folder_are_another_model(notes, embedded, tmp_path):
    weights = tmp_path / "model" / "model.safetensors"
    weights.parent.mkdir()
    weights.write_text("first")
    notes.run("config", "set", "model", weights.parent)
    notes.run("index")
    assert notes.json("status")["unembedded"] == 0
    weights.write_text("retrained")
    assert notes.json("status")["unembedded"] == 3


def test_prefixes_reach_the_model_and_a_new_passage_prefix_renews_the_vectors(notes, embedded):
    notes.run("index")
    notes.run("config", "set", "query_prefix", "query: ")
    notes.run("config", "set", "passage_prefix", "passage: ")
    assert closest(notes, "badger setts") == ["1.md"]
    assert {"query: badger setts", "passage: badger setts collapse"} < set(embedded)


@pytest.mark.parametrize("pattern", ["*.f32", "keys.i64"])
def test_a_truncated_vector_file_is_mended(notes, embedded, pattern):
    notes.run("index")
    (file,) = notes.state.rglob(pattern)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert [closest(notes, query) for query in ("walrus tusks", "badger setts", "marmot whistles")] == [
        ["0.md"],
        ["1.md"],
        ["2.md"],
    ]


def test_text_that_waits_for_its_vector_is_ranked_fairly_and_that_is_said(notes, embedded, monkeypatch):
    notes.run("index")
    notes.write("new.md", "walrus tusks grow slowly")
    monkeypatch.setattr("memvault.core.search.run._EMBEDDING_SECONDS", -1)
    result = notes.run("search", "walrus tusks slowly")
    assert "slowly" in result.stdout.splitlines()[0]
    assert "1 passage can be found only by keyword" in result.stderr


def test_deep_search_without_the_extra_says_how_to_get_it(notes, embedded, monkeypatch):
    monkeypatch.setattr("memvault.index.semantic.download.find_spec", lambda name: None)
    result = notes.run("search", "walrus", "--mode", "deep")
    assert "tusks" in result.stdout
    assert "pip install '.[sentence-transformers]'" in result.stderr
    assert notes.json("search", "walrus", "--mode", "deep")["mode"] == "hybrid"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"backend": "off"}, "the `backend` setting is off"),
        ({"backend": "onnx", "model": "acme/other"}, "the onnx back end runs only"),
        ({"model": "/no/such/folder"}, "the model folder /no/such/folder doesn't exist"),
        ({"model": "./here"}, "is a relative path"),
    ],
)
def test_a_model_that_cannot_be_used_is_named_and_keywords_answer(notes, settings, message):
    for key, value in settings.items():
        notes.run("config", "set", key, value)
    result = notes.run("search", "walrus")
    assert "tusks" in result.stdout
    assert message in result.stderr


def test_a_hub_that_never_answers_is_not_asked_by_search_and_is_given_up_by_index(notes):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        del notes.env["HF_HUB_OFFLINE"]
        notes.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "HF_HUB_ETAG_TIMEOUT": "1"}
        output, errors = notes.spawn("search", "walrus").communicate(timeout=60)
        assert "tusks" in output
        assert "isn't downloaded" in errors
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
        started = time.monotonic()
        assert "Check its name and the network" in notes.spawn("index").communicate(timeout=60)[1]
        assert time.monotonic() - started < 20
