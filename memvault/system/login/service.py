"""What the service managers have in common."""

import os
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.files import decode

_TIMEOUT = 120


@dataclass(frozen=True)
class Job:
    command: list[str]
    environment: dict[str, str]
    log: str  # the file for errors, if the manager keeps no log of its own


class Manager(ABC):
    """A service manager, which can run one job of ours at login."""

    name: str
    remedy = "Run `memvault watch` some other way, or do without: hooks capture too."

    @property
    @abstractmethod
    def file(self) -> Path:
        """Return the path of the job's definition, which exists only while autostart is enabled."""

    @abstractmethod
    def definition(self, job: Job) -> bytes: ...

    @abstractmethod
    def program(self) -> str:
        """Return the path of the Python that the definition runs, or "" if it can't be parsed."""

    @abstractmethod
    def register(self) -> None:
        """Have the job run at every login, and start or restart it now."""

    @abstractmethod
    def unregister(self) -> None:
        """Stop the job and remove the file, even if the manager can't be reached."""

    @abstractmethod
    def is_registered(self) -> bool: ...

    def run(self, *command: str) -> str:
        """Run a command and return its output, or raise `MemvaultError` with its message."""
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise MemvaultError(f"{os.path.basename(command[0])} can't be run: {error}", self.remedy) from None
        if done.returncode:
            message = " ".join(decode(done.stderr or done.stdout).split()) or f"exit code {done.returncode}"
            raise MemvaultError(f"{os.path.basename(command[0])} failed: {message}", self.remedy)
        return decode(done.stdout).strip()

    def succeeds(self, *command: str) -> bool:
        try:
            self.run(*command)
        except MemvaultError:
            return False
        return True
