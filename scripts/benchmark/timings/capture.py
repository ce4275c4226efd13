"""Capture in bulk, and one session's way from its transcript, or from another machine, to a hit."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timings.figures import Figure, Setting, compared, in_turns
from timings.machine import Machine, Run

_PARSE = """
import contextlib, json, pathlib, sys, time
lines = [line for name in sys.argv[1:] for line in pathlib.Path(name).read_bytes().splitlines()]
began = time.perf_counter()
for line in lines:
    with contextlib.suppress(ValueError):
        json.loads(line)
print(time.perf_counter() - began)
"""


def in_bulk(setting: Setting) -> Iterator[Figure]:
    if not setting.transcripts:
        return

    def capture() -> Run:
        with tempfile.TemporaryDirectory(dir=setting.folder) as home:
            machine = Machine(Path(home))
            machine.memvault("init")
            start_up = machine.memvault("scan", "--host", "claude-code")
            run = machine.memvault("scan", "--host", "claude-code", *setting.transcripts)
        return Run(run.seconds - start_up.seconds, run.megabytes)

    machine = Machine(setting.folder / "empty")
    parsed, captured = in_turns(
        min(setting.repeats, 5), lambda: Run(float(machine.python(_PARSE, *setting.transcripts).output)), capture
    )
    yield compared("capture, less start-up", captured, parsed, "json.loads", "≤ 8")


def of_one_session(setting: Setting) -> Iterator[Figure]:
    if len(setting.machines) < 2:
        return
    for name, action in (("captured", _captured), ("pulled", _pulled)):
        actions = [partial(action, setting, machine) for machine in setting.machines.values()]
        (fewest, baseline), *others = zip(setting.machines, in_turns(setting.repeats, *actions), strict=True)
        for sessions, run in others:
            target = "≤ 1.3" if sessions == 10 * fewest else ""
            yield compared(f"one session {name}, then found, at {sessions:,}", run, baseline, f"at {fewest:,}", target)


def _captured(setting: Setting, machine: Machine) -> Run:
    file, word = machine.new_transcript(setting.prose)
    return machine.memvault("scan", file) + _found(machine, word)


def _pulled(setting: Setting, machine: Machine) -> Run:
    """Time pulling one session from another machine and finding it.

    The other machine's vault has only the new session, and its commit is added to a copy of this history.
    """
    remote, other = machine.home / "remote.git", Machine(setting.folder / "other")
    if not remote.exists():
        machine.git("clone", "--quiet", "--bare", ".", remote)
        machine.memvault("init", "--remote", remote)
    machine.memvault("sync")
    shutil.rmtree(other.vault, ignore_errors=True)
    other.memvault("init")
    file, word = other.new_transcript(setting.prose)
    other.memvault("scan", file)
    other.git("--git-dir", remote, "--work-tree", ".", "read-tree", "HEAD")
    other.git("--git-dir", remote, "--work-tree", ".", "add", "--ignore-removal", "sessions", ".captured")
    other.git("--git-dir", remote, "--work-tree", ".", "commit", "--quiet", "--untracked-files=no", "-m", "Capture")
    return machine.memvault("sync") + _found(machine, word)


def _found(machine: Machine, word: str) -> Run:
    run = machine.memvault("search", "--mode", "keyword", word)
    assert word in run.output
    return run
