"""An encrypted remote against a plain one: syncing one more session, and joining."""

import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from timings.figures import Figure, Setting, compared, in_turns
from timings.machine import Machine, Run

_PUSHES = 30  # so that a machine joins a log that is nearly full, as it is just before a compaction


def measure(setting: Setting, filled: Machine) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(dir=setting.folder) as name:
        machines = [_with_remote(Path(name), filled, flags) for flags in (["--encrypt"], [])]
        syncs = in_turns(_PUSHES - 1, *(partial(_synced, setting, machine) for machine in machines))
        yield compared("sync of one more session, encrypted", *syncs, "plain", "≤ 1.3")

        key = machines[0].memvault("key").output
        for machine in machines:
            machine.git("-C", machine.home / "remote.git", "gc", "--quiet")  # as a host does
        with ThreadPoolExecutor() as pool:  # side by side: a join takes so long that the machine's load changes
            rounds = [list(pool.map(_joined, machines, (key, ""))) for _ in range(min(setting.repeats, 3))]
        joins = sorted(rounds, key=lambda runs: runs[0].seconds / runs[1].seconds)[len(rounds) // 2]
        yield compared("joining, encrypted", *joins, "plain", "≤ 2")
        for what, folder in (("download", "remote.git"), ("disk", "joined")):
            ours, plain = (_megabytes(machine.home / folder) for machine in machines)
            yield Figure(f"joining, encrypted: {what}", ours, plain, "plain", "≤ 2", unit="MB")


def _with_remote(folder: Path, filled: Machine, flags: list[str]) -> Machine:
    """Return a machine with a copy of the filled vault, which it has pushed to a new remote and indexed."""
    machine = Machine(folder / ("encrypted" if flags else "plain"))
    filled.git("clone", "--quiet", ".", machine.vault)
    machine.git("remote", "remove", "origin")
    machine.git("init", "--quiet", "--bare", machine.home / "remote.git")
    machine.memvault("init", "--remote", _address(machine), *flags)
    machine.memvault("index", "--no-vectors")
    return machine


def _synced(setting: Setting, machine: Machine) -> Run:
    machine.memvault("scan", machine.new_transcript(setting.prose)[0])
    run = machine.memvault("sync")
    assert run.output.endswith(", pushed.\n")
    return run


def _joined(first: Machine, key: str) -> Run:
    shutil.rmtree(first.home / "joined", ignore_errors=True)
    machine = Machine(first.home / "joined")
    machine.environment["MEMVAULT_KEY"] = key
    run = machine.memvault("init", "--remote", _address(first), *(["--encrypt"] if key else []))
    assert len(list(machine.vault.glob("sessions/*/*/*.md"))) == len(list(first.vault.glob("sessions/*/*/*.md")))
    return run


def _address(machine: Machine) -> str:
    return (machine.home / "remote.git").as_uri()


def _megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
