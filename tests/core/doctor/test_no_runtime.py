"""A system on which the libraries for search by meaning are missing, or don't load."""

import sys

import pytest

from support.doctor import expect
from support.hosts import hide_agents


@pytest.mark.parametrize("library", ["onnxruntime", "tokenizers", "huggingface_hub"])
def test_search_is_by_keyword_and_says_so_once_and_the_doctor_warns(machine, monkeypatch, library):
    absent = (library, "sentence_transformers")
    monkeypatch.setattr("memvault.index.semantic.download.find_spec", lambda name: None if name in absent else True)
    machine.write("walrus.md", "walrus tusks grow")
    assert f"by keyword only: search by meaning needs {library}" in hide_agents(machine).run("install").stdout
    first, second = (machine.run("search", "walrus") for _ in range(2))
    assert library in first.stderr and second.stderr == "" and "tusks" in second.stdout
    assert machine.json("search", "walrus")["mode"] == "keyword"
    assert library in machine.run("search", "walrus", "--mode", "semantic").stderr
    expect(machine, "WARN model", library, "install.sh")


@pytest.mark.model
def test_a_library_that_is_installed_but_does_not_load_is_a_warning_too(with_model, monkeypatch, tmp_path):
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('Symbol not found')")
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    expect(with_model, "WARN model", "Symbol not found")
