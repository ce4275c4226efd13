"""Queries of ten words, through the function that every front end calls. Run as a module, it is the warm process."""

import json
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from memvault.core.notes.filters import Filters
from memvault.core.search.run import search
from memvault.core.workspace import Workspace
from memvault.index.keyword.query import telling_words
from timings.figures import Figure, Setting, compared, in_turns
from timings.history import PROJECTS
from timings.machine import Machine

_QUERIES_A_REPEAT = 10
_WARM_UP = 5
_FTS5 = "SQLite FTS5"


def measure(setting: Setting, machine: Machine) -> Iterator[Figure]:
    machine.settle()
    _build_fts5(machine)
    queries = setting.prose.queries(2 * (_QUERIES_A_REPEAT * setting.repeats + _WARM_UP))
    for mode, target, asked in (("keyword", "≤ 0.5", queries[::2]), ("hybrid", "≤ 1", queries[1::2])):
        run = machine.module(__name__, mode, machine.home / "fts5.sqlite", *asked)
        ours, baseline = json.loads(run.output)
        yield Figure(f"warm {mode} query", ours, baseline, _FTS5, target, run.megabytes)
    cold = iter(queries)
    baseline, ours = in_turns(
        setting.repeats,
        lambda: machine.python("import numpy, whoosh.fields, whoosh.index"),
        lambda: machine.memvault("search", "--mode", "keyword", next(cold)),
    )
    yield compared("keyword search, cold command", ours, baseline, "importing numpy and Whoosh", "≤ 1.5")


def _build_fts5(machine: Machine) -> None:
    """Build the baseline's index, or add the passages that are new since an earlier run."""
    with machine.workspace() as workspace, closing(sqlite3.connect(machine.home / "fts5.sqlite")) as database:
        database.execute("CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(text, tokenize='porter unicode61')")
        have = database.execute("SELECT coalesce(max(rowid), 0) FROM passages").fetchone()[0]
        ids = workspace.indexes.fulltext().corpus.ids
        for start in range(ids.searchsorted(have, "right"), len(ids), 10_000):
            texts = workspace.catalog.texts(ids[start : start + 10_000])
            database.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", texts.items())
        database.execute("INSERT INTO passages (passages) VALUES ('optimize')")
        database.commit()


def _warm(mode: str, fts5: Path, queries: list[str]) -> list[float]:
    """Return the median seconds that memvault and the baseline take for a query. No query is asked twice."""
    database = sqlite3.connect(fts5)

    def ours(query: str) -> None:
        results = search(workspace, query, Filters(), mode, favoured=PROJECTS[0])
        assert results.mode == mode and results.hits, results.notices

    def baseline(query: str) -> None:
        words = " OR ".join(f'"{word}"' for word in telling_words(query) or query.split())
        database.execute("SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT 10", [words]).fetchall()

    with Workspace.open() as workspace:
        vectors = workspace.state.glob("vectors/*/*") if mode == "hybrid" else ()
        for file in (fts5, *workspace.state.glob("index/**/*.*"), *vectors):
            _read_through(file)
        times = [[_seconds(system, query) for system in (ours, baseline)] for query in queries]
    return [statistics.median(column) for column in zip(*times[_WARM_UP:], strict=True)]


def _read_through(file: Path) -> None:
    """Read a file, to bring it into the system's cache."""
    with file.open("rb") as stream:
        while stream.read(1 << 20):
            pass


def _seconds(system: Callable[[str], None], query: str) -> float:
    began = time.perf_counter()
    system(query)
    return time.perf_counter() - began


if __name__ == "__main__":
    print(json.dumps(_warm(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])))
