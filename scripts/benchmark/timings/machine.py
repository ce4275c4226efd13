"""A scratch home with a vault, and whole processes timed in it."""

import json
import os
import random
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import conversations
import numpy as np
from huggingface_hub import constants

from memvault.core.workspace import Workspace
from memvault.system import worker_process
from timings import history

MEMVAULT = [sys.executable, "-P", "-m", "memvault"]
WIDTH = 384
_EXIT_SECONDS = 0.3  # a worker is still ending when its lock is free, and would slow whatever is timed next

# A process inherits its parent's peak memory, so a small process starts the one that is measured.
_STOPWATCH = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float = 0
    output: str = ""

    def __add__(self, other: "Run") -> "Run":
        return Run(self.seconds + other.seconds, max(self.megabytes, other.megabytes), other.output)


class Machine:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.vault, self.state = home / "memory-vault", home / ".memvault"
        self.transcripts = home / ".claude" / "projects" / "benchmark"
        self.environment = {name: os.environ[name] for name in ("PATH", "PYTHONPYCACHEPREFIX") if name in os.environ}
        self.environment |= {"HOME": str(home), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
        self.environment |= {"HF_HUB_CACHE": constants.HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
        home.mkdir(parents=True, exist_ok=True)

    @staticmethod
    def download(model: str, backend: str) -> None:
        code = f"from memvault.index.semantic import embedder; embedder.load({model!r}, {backend!r}, download=True)"
        done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError("\n".join(done.stderr.splitlines()[-2:]))

    def run(self, command: Sequence[object], stdin: str = "") -> Run:
        line = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, command)]
        done = subprocess.run(line, input=stdin, env=self.environment, cwd=self.home, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(line[4:])} failed: {done.stderr}")
        seconds, peak = map(float, done.stderr.split()[-2:])
        return Run(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10), done.stdout)

    def python(self, code: str, *arguments: object) -> Run:
        return self.run([sys.executable, "-P", "-c", code, *arguments])

    def module(self, name: str, *arguments: object) -> Run:
        folder = Path(__file__).parents[1]
        return self.run(["/usr/bin/env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", name, *arguments])

    def memvault(self, *arguments: object) -> Run:
        return self.run([*MEMVAULT, *arguments])

    def git(self, *arguments: object) -> None:
        identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
        self.run(["/usr/bin/env", "git", "-C", self.vault, *identity, *arguments])

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        with Workspace.open(str(self.vault), str(self.state)) as workspace:
            yield workspace

    def fill(self, prose: history.Prose, sessions: int) -> None:
        """Fill the vault with made-up sessions, unless an earlier run in the same folder has, and index it."""
        if not (self.home / "filled").exists():
            self.memvault("init")
            history.write_vault(self.vault, prose, sessions)
            self.git("add", "--all")
            self.git("commit", "--quiet", "--allow-empty", "--message", "History")
            self.git("gc", "--quiet")
            (self.home / "filled").touch()
        self.settle()

    def settle(self) -> None:
        """Index everything, so that a worker has nothing to do.

        The vectors are random, since only their number matters to a query's time.
        """
        self.memvault("index", "--no-vectors")
        chance = np.random.default_rng()
        with self.workspace() as workspace:
            corpus = workspace.indexes.fulltext().corpus
            hashes = corpus.hash[workspace.indexes.unembedded(corpus)]
            for start in range(0, len(hashes), 100_000):
                batch = hashes[start : start + 100_000]
                vectors = chance.standard_normal((len(batch), WIDTH), np.float32)
                workspace.indexes.vectors.add(batch, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def new_transcript(self, prose: history.Prose) -> tuple[Path, str]:
        """Write the transcript of a session that has just ended. Return its path and a word that only it has."""
        session_id, chance = str(uuid.uuid4()), random.Random()
        word = "".join(chance.choices("bcdfghjklmnpqrtvwxz", k=12))
        turns = [prose.passage(chance) for _ in range(history.TURNS - 1)]
        session = {"started": datetime.now(UTC).isoformat(), "turns": [*turns, f"The answer is {word}."]}
        records = (record | {"cwd": str(self.project)} for record in conversations.records(session_id, session))
        file = self.transcripts / f"{session_id}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        return file, word

    @property
    def project(self) -> Path:
        folder = self.home / history.PROJECTS[0]
        if not folder.exists():
            self.git("init", "--quiet", folder)
        return folder

    def wait_for_worker(self) -> None:
        while worker_process.waiting(str(self.state)) or (lock := worker_process.try_lock(str(self.state))) is None:
            time.sleep(0.05)
        os.close(lock)
        time.sleep(_EXIT_SECONDS)
