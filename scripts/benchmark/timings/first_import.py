"""A first import: from transcripts to a vault that can be searched by words, and then by meaning."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from timings import history
from timings.figures import Figure, Setting, in_turns
from timings.machine import Machine, Run


def measure(setting: Setting, earlier: Path | None) -> Iterator[Figure]:
    """`earlier` is the Python of an environment with the release to compare with."""
    if not setting.transcripts:
        return
    yield from _while_it_runs(setting)
    if earlier:
        for name, options, repeats in (("searchable by words", ["--no-vectors"], 3), ("with all vectors", [], 0)):
            runs = [partial(_timed, setting, python, options) for python in (Path(sys.executable), earlier)]
            ours, theirs = in_turns(min(setting.repeats, repeats), *runs) if repeats else [run() for run in runs]
            yield Figure(f"first import, {name}", ours.seconds, theirs.seconds, "the earlier release")


@contextmanager
def _new_machine(setting: Setting, python: Path) -> Iterator[tuple[Machine, Callable[..., Run]]]:
    with tempfile.TemporaryDirectory(dir=setting.folder) as home:
        machine = Machine(Path(home))

        def memvault(*arguments: object) -> Run:
            return machine.run([python, "-P", "-m", "memvault", *arguments])

        memvault("init")
        yield machine, memvault


def _timed(setting: Setting, python: Path, options: list[str]) -> Run:
    with _new_machine(setting, python) as (_, memvault):
        return memvault("scan", "--host", "claude-code", *setting.transcripts) + memvault("index", *options)


def _while_it_runs(setting: Setting) -> Iterator[Figure]:
    """Time how soon the newest session is found and told, and sample the memory of all the import's processes."""
    with _new_machine(setting, Path(sys.executable)) as (machine, memvault), ThreadPoolExecutor() as pool:
        file, word = machine.new_transcript(setting.prose)
        began = time.perf_counter()
        scanning = pool.submit(memvault, "scan", "--host", "claude-code", *setting.transcripts, file)
        for wanted, question in (
            (word, ("search", "--mode", "keyword", "answer")),
            ("Where work stopped", ("context", "--project", history.PROJECTS[0])),
        ):
            while wanted not in memvault(*question).output:
                assert not scanning.done() or wanted in memvault(*question).output
        yield Figure("newest session found and told during it", time.perf_counter() - began, 5, "the limit", "≤ 1")
        saving = memvault("remember", "A memory that is saved during the import.")
        scanning.result()
        idle = memvault("remember", "A memory that is saved afterwards.")
        yield Figure("a save during it", saving.seconds, idle.seconds, "afterwards")

    with _new_machine(setting, Path(sys.executable)) as (machine, memvault), ThreadPoolExecutor() as pool:
        peak = 0.0
        for command in (("scan", "--host", "claude-code", *setting.transcripts), ("index", "--no-vectors")):
            running = pool.submit(memvault, *command)
            while not running.done():
                peak = max(peak, _megabytes_below_this_process())
                time.sleep(0.05)
            running.result()
        yield Figure("first import, memory of all processes", peak, 500, "the limit", "≤ 1", unit="MB")


def _megabytes_below_this_process() -> float:
    with subprocess.Popen(["ps", "-A", "-o", "pid=,ppid=,rss="], stdout=subprocess.PIPE, text=True) as lister:
        rows = [tuple(map(int, line.split())) for line in lister.communicate()[0].splitlines()]
    this = next(parent for pid, parent, _ in rows if pid == lister.pid)
    generation, kilobytes = {this}, 0
    while generation := {pid for pid, parent, _ in rows if parent in generation and pid != lister.pid}:
        kilobytes += sum(size for pid, _, size in rows if pid in generation)
    return kilobytes / 1024
