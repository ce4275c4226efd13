"""A vault that was indexed day by day for a year, against the same vault rebuilt. Run as a module, it times queries."""

import random
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from memvault.core.notes.commit import commit
from memvault.core.notes.filters import Filters
from memvault.core.search import reindex
from memvault.core.search.run import search
from memvault.core.workspace import Workspace
from timings import history
from timings.figures import Figure, Setting, compared, in_turns
from timings.machine import Machine, Run

_DAYS = 365
_SESSIONS_A_DAY = 3


def measure(setting: Setting) -> Iterator[Figure]:
    aged, rebuilt = Machine(setting.folder / "aged"), Machine(setting.folder / "rebuilt")
    if not (aged.home / "filled").exists():
        aged.memvault("init")
        _use_for_a_year(aged, setting.prose)
        (aged.home / "filled").touch()
    shutil.rmtree(rebuilt.vault, ignore_errors=True)
    shutil.copytree(aged.vault, rebuilt.vault)
    rebuilt.memvault("index", "--rebuild", "--no-vectors")

    def query(machine: Machine) -> Run:
        run = machine.module(__name__, *setting.prose.queries(60))
        return Run(float(run.output), run.megabytes)

    runs = in_turns(min(setting.repeats, 3), lambda: query(aged), lambda: query(rebuilt))
    yield compared("warm keyword query after a year of use", *runs, "after a rebuild")


def _use_for_a_year(machine: Machine, prose: history.Prose) -> None:
    """Add sessions, commit and index once a day for a year, and cut one session short by hand each week."""
    chance = random.Random(0)
    with machine.workspace() as workspace:
        for day in range(_DAYS):
            started = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day)
            for number in range(_SESSIONS_A_DAY):
                turns = [prose.passage(chance) for _ in range(history.TURNS)]
                history.write(
                    machine.vault, history.session(f"{day}-{number}", history.PROJECTS[number], started, turns)
                )
            if day % 7 == 0:
                file = chance.choice(sorted(machine.vault.glob("sessions/*/*/*.md")))
                file.write_text(file.read_text().partition("\n# 3 ")[0])
            commit(workspace)
            reindex.index_keywords(workspace)


def _median_seconds(queries: list[str]) -> float:
    times = []
    with Workspace.open() as workspace:
        for query in queries:
            began = time.perf_counter()
            search(workspace, query, Filters(), "keyword")
            times.append(time.perf_counter() - began)
    return statistics.median(times[10:])


if __name__ == "__main__":
    print(_median_seconds(sys.argv[1:]))
