"""A scratch machine: its own home, vault and Claude Code folder, and nothing of the real one's."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from memvault.cli.main import cli
from memvault.core.workspace import Workspace
from memvault.system import sync_retry, worker_process
from support.transcripts import Transcript

CHECKOUT = Path(__file__).resolve().parents[2]
MEMVAULT = [sys.executable, "-P", "-m", "memvault"]
SYSTEM_PATH = os.environ["PATH"]


def git(folder, *arguments, check=True):
    environment = {"PATH": SYSTEM_PATH, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "core.quotePath=false"]
    command = ["git", "-C", str(folder), *identity, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment, timeout=60)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def bare_repository(folder):
    git(folder.parent, "init", "--quiet", "--bare", folder.name)
    return folder


def all_objects(repository):
    """The content of every object in a repository, reachable or not."""
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Machine:
    def __init__(self, home):
        self.home = home
        self.command = MEMVAULT
        self.vault = home / "memory-vault"
        self.state = home / ".memvault"
        self.projects = home / ".claude" / "projects"
        self.env = {
            "HOME": str(home),
            "PATH": SYSTEM_PATH,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TMPDIR": str(home.parent),
            "GIT_CONFIG_NOSYSTEM": "1",
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_CACHE": str(home / "no-models"),
        }
        home.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def active(self, **variables):
        from huggingface_hub import constants

        environment = self.env | variables
        # The hub reads its variables once, on import.
        hub = {"HF_HUB_CACHE": environment["HF_HUB_CACHE"], "HF_HUB_OFFLINE": True}
        try:
            with mock.patch.dict(os.environ, environment, clear=True), mock.patch.multiple(constants, **hub):
                time.tzset()
                yield
        finally:
            time.tzset()

    @contextmanager
    def workspace(self):
        with self.active(), Workspace.open() as workspace:
            yield workspace

    def run(self, *arguments, code=0, input=None, **variables):
        """The command line, in this process."""
        with self.active(**variables):
            result = CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def spawn(self, *arguments, **options):
        """The command line, in a process of its own."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(
            [*self.command, *map(str, arguments)], env=self.env, cwd=self.home, text=True, **options
        )

    def json(self, *arguments, **variables):
        return json.loads(self.run(*arguments, "--json", **variables).stdout)

    def hits(self, query, *options, mode="keyword", **variables):
        return json.loads(self.run("search", "--json", "--mode", mode, *options, "--", query, **variables).stdout)[
            "hits"
        ]

    def notes(self, *options):
        return self.json("list", *options)["notes"]

    def transcript(self, **options):
        return Transcript(self.projects / "-home-dev-shop", **options)

    def capture(self, *texts, **options):
        transcript = self.transcript(**options).talk(*texts).save()
        self.run("scan")
        return transcript

    def work(self, goal, reply="That is done.", **options):
        """Capture a substantial session."""
        transcript = self.transcript(**options).user(goal).edit("cart.py").assistant(reply).save()
        self.run("scan")
        return transcript

    def turns(self, transcript):
        return [(turn["role"], turn["text"]) for turn in self.json("show", transcript.session_id)["turns"]]

    def file_of(self, transcript):
        return self.vault / self.json("show", transcript.session_id)["path"]

    def write(self, path, content):
        file = self.vault / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def edit(self, path, old, new):
        text = (self.vault / path).read_text()
        assert old in text
        return self.write(path, text.replace(old, new, 1))

    def files(self):
        found = (path for path in self.vault.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {path.relative_to(self.vault).as_posix(): path.read_bytes() for path in sorted(found)}

    def text(self):
        return "\n".join(data.decode(errors="replace") for data in self.files().values())

    def state_bytes(self):
        return b"\n".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())

    def holds(self, text):
        """Where the text is on this machine, in any letter case: transcripts aside."""
        places = {"files": self.text(), "names": "\n".join(self.files()), "git": all_objects(self.vault)}
        places["state"] = self.state_bytes().decode(errors="replace")
        inner = (path for path in (self.vault / ".git").rglob("*") if path.is_file())
        places[".git"] = b"".join(path.read_bytes() for path in inner).decode(errors="replace")
        return [name for name, content in places.items() if text.lower() in content.lower()]

    def git(self, *arguments, check=True):
        return git(self.vault, *arguments, check=check)

    def wait_for_worker(self, seconds=120):
        def is_idle():
            lock = None if worker_process.waiting(str(self.state)) else worker_process.try_lock(str(self.state))
            if lock is not None:
                os.close(lock)
            return lock is not None

        if (self.state / "worker.lock").exists():
            wait_until(is_idle, seconds)

    def stop_retries(self):
        """Wait for the worker, withdraw the retries that it scheduled, and wait until their timer has ended."""

        def has_ended():
            self.wait_for_worker()
            for path in (withdrawn := sync_retry.scheduled(str(self.state))):
                Path(path).unlink(missing_ok=True)
            if withdrawn or not (self.state / sync_retry.LOCK).exists():
                return not withdrawn
            if (lock := worker_process.try_lock(str(self.state), sync_retry.LOCK)) is not None:
                os.close(lock)
            return lock is not None

        wait_until(has_ended)
        self.wait_for_worker()
