"""Building the keyword index, and embedding."""

import json
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from memvault.config import DEFAULT_MODEL
from timings.figures import Figure, Setting, in_turns
from timings.machine import Machine, Run

_EMBEDDED = 128
_STOCK_PASSAGES = 10_000  # more would take stock Whoosh many minutes, and only lower its rate
# Stock Whoosh is handed the passages, while memvault also reads, parses and redacts the notes.
_STOCK_WHOOSH = """
import sqlite3, sys, time
from whoosh import analysis, fields, index
rows = sqlite3.connect(sys.argv[1]).execute("SELECT id, text FROM texts LIMIT ?", sys.argv[3:]).fetchall()
began = time.perf_counter()
schema = fields.Schema(id=fields.STORED, text=fields.TEXT(analysis.StemmingAnalyzer()))
writer = index.create_in(sys.argv[2], schema).writer()
for number, text in rows:
    writer.add_document(id=number, text=text)
writer.commit()
print(time.perf_counter() - began)
"""
_EMBED = """
import json, sys, time
texts = json.load(open(sys.argv[1]))
{load}
embed(texts[:8])
began = time.perf_counter()
embed(texts)
print(time.perf_counter() - began)
"""
_OURS = """
from memvault.index.semantic import embedder
model = embedder.load(embedder.DEFAULT_MODEL, "auto", download=False, bulk=True)
embed = lambda texts: [model.embed(texts[start : start + 32]) for start in range(0, len(texts), 32)]
"""
_STOCK = f"import sentence_transformers; embed = sentence_transformers.SentenceTransformer({DEFAULT_MODEL!r}).encode"


def rebuild(setting: Setting, machine: Machine) -> Iterator[Figure]:
    file, word = machine.new_transcript(setting.prose)
    machine.memvault("scan", file)
    ours = machine.memvault("index", "--rebuild", "--no-vectors")
    with machine.workspace() as workspace:
        indexes = workspace.state / "index"
        passages = len(workspace.indexes.fulltext().corpus)
    with tempfile.TemporaryDirectory(dir=setting.folder) as folder:
        stock = float(machine.python(_STOCK_WHOOSH, indexes / "catalog.sqlite", folder, _STOCK_PASSAGES).output)
    rates = passages / ours.seconds, min(passages, _STOCK_PASSAGES) / stock
    yield Figure("rebuild", *rates, "stock Whoosh", "≥ 1.5", ours.megabytes, "/s")

    shutil.rmtree(indexes)
    began = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        building = pool.submit(machine.memvault, "index", "--no-vectors")
        while word not in machine.memvault("search", "--mode", "keyword", word).output:
            assert not building.done() or word in machine.memvault("search", "--mode", "keyword", word).output
        yield Figure("newest session found during a rebuild", time.perf_counter() - began, 5, "the limit", "≤ 1")
        building.result()


def embedding(setting: Setting) -> Iterator[Figure]:
    Machine.download(DEFAULT_MODEL, "sentence-transformers")
    machine, chance = Machine(setting.folder / "empty"), random.Random(0)
    texts = machine.home / "passages.json"
    texts.write_text(json.dumps([setting.prose.passage(chance) for _ in range(_EMBEDDED)]))

    def embed(load: str) -> Run:
        run = machine.python(_EMBED.format(load=load), texts)
        return Run(float(run.output), run.megabytes)

    ours, stock = in_turns(min(setting.repeats, 5), lambda: embed(_OURS), lambda: embed(_STOCK))
    rates = _EMBEDDED / ours.seconds, _EMBEDDED / stock.seconds
    yield Figure("embedding", *rates, "stock sentence-transformers", "≥ 2", ours.megabytes, "/s")
