"""Everything that uses the network. No call prompts, and each has a time limit."""

import contextlib
import os
import select
import signal
import tempfile
import time
from pathlib import Path

from memvault.errors import GitError
from memvault.vault.layout import FORMAT_FILE
from memvault.vault.repository import Repository, failure

NAME = "origin"

_TRACKING = f"refs/remotes/{NAME}/"
_LONGEST_TRANSFER = 3600
_MOVED = ("fetch first", "non-fast-forward", "cannot lock ref", "failed to update ref", "incorrect old value")
_REMEDY = (
    "Your notes are safe here. Check that `git -C {root} {command}` works with no prompt, then run `memvault sync`."
)


class Remote:
    def __init__(self, repository: Repository, timeout: int) -> None:
        self._repository = repository
        self._timeout = timeout

    @property
    def url(self) -> str:
        return self._repository.setting(f"remote.{NAME}.url")

    @property
    def is_agreed(self) -> bool:
        """Whether the user has agreed to push to this very address."""
        return bool(self.url) and self._repository.setting("memvault.agreed") == self.url

    def agree(self) -> None:
        if not self.is_agreed:
            self._configure("memvault.agreed", self.url)

    def point_to(self, url: str) -> None:
        self._configure(f"remote.{NAME}.url", url)
        self._configure(f"remote.{NAME}.fetch", f"+refs/heads/*:{_TRACKING}*")

    def fetch(self) -> str:
        """Fetch, and return the name of the branch that holds the vault, or that will."""
        with self._repository.changing("remote"):
            self._require("fetch", "--progress", "--prune", "--no-tags", NAME, f"+refs/heads/*:{_TRACKING}*")
        refs = self._repository.run("for-each-ref", "--format=%(refname)", _TRACKING).split()
        names = [name for ref in refs if (name := ref.removeprefix(_TRACKING)) != "HEAD"]
        preferred = (self._repository.branch(), "main", "master")
        names.sort(key=lambda name: preferred.index(name) if name in preferred else len(preferred))
        for name in names:
            if self._repository.ask("rev-parse", "--verify", "--quiet", f"{_TRACKING}{name}:{FORMAT_FILE}"):
                return name
        return names[0] if names else self._unborn_branch() or preferred[0]

    def tip(self, branch: str) -> str:
        return self._repository.resolve(_TRACKING + branch)

    def track(self, branch: str) -> None:
        """Use the remote's name for the branch, so that a plain `git pull` works too."""
        if self._repository.branch() != branch:
            with self._repository.changing("local"):
                self._repository.run("branch", "-M", branch)
        if self._repository.setting(f"branch.{branch}.merge") != f"refs/heads/{branch}":
            self._configure(f"branch.{branch}.remote", NAME)
            self._configure(f"branch.{branch}.merge", f"refs/heads/{branch}")

    def push(self, commit: str, branch: str) -> bool:
        """False if another machine pushed first."""
        with self._repository.changing("remote"):
            status, errors = self._transfer("push", "--progress", NAME, f"{commit}:refs/heads/{branch}")
        if status and not any(sign in errors for sign in _MOVED):
            raise self._failure("push", errors)
        return not status

    def unpushed(self) -> int:
        """Commits that the remote didn't have when it was last reached."""
        return int(self._repository.ask("rev-list", "--count", "HEAD", "--not", f"--remotes={NAME}") or 0)

    def _unborn_branch(self) -> str:
        """The branch that an empty remote will check out for others. Only a clone is told."""
        with tempfile.TemporaryDirectory(dir=self._repository.scratch) as folder:
            self._require("clone", "--bare", "--progress", "--", self.url, folder)
            return (Path(folder) / "HEAD").read_text().strip().partition("refs/heads/")[2]

    def _configure(self, key: str, value: str) -> None:
        with self._repository.changing("remote"):
            self._repository.run("config", "--local", key, value)

    def _require(self, command: str, *arguments: str) -> None:
        status, errors = self._transfer(command, *arguments)
        if status:
            raise self._failure(command, errors)

    def _failure(self, command: str, errors: str) -> GitError:
        return failure(command, errors, _REMEDY.format(root=self._repository.root, command=command))

    def _transfer(self, command: str, *arguments: str) -> tuple[int, str]:
        """The limit is on silence, so a large first push on a slow line goes through."""
        running = self._repository.start(command, *arguments)
        process, errors = running.proc, b""
        heard = began = time.monotonic()
        try:
            while True:
                ended = process.poll() is not None
                # A shared ssh connection can keep the pipe open after git has gone.
                if select.select([process.stderr], [], [], 0 if ended else 0.1)[0]:
                    if chunk := os.read(process.stderr.fileno(), 1 << 16):
                        errors, heard = (errors + chunk)[-8000:], time.monotonic()
                    elif not ended:
                        time.sleep(0.002)
                    ended = ended and not chunk
                if ended:
                    return process.returncode, errors.decode("utf-8", "replace")
                if time.monotonic() - heard > self._timeout or time.monotonic() - began > _LONGEST_TRANSFER:
                    raise self._failure(command, f"timed out: the remote didn't answer for {self._timeout} s")
        finally:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)  # lets git remove its lock files
                    time.sleep(0.2)
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
