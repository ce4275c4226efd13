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
    log: str  # for a manager that keeps none


class Manager(ABC):
    name: str
    remedy = "Run `memvault watch` some other way, or do without: hooks capture too."

    @property
    @abstractmethod
    def file(self) -> Path:
        """The definition of the job. It exists from `register` to `unregister`."""

    @abstractmethod
    def definition(self, job: Job) -> bytes: ...

    @abstractmethod
    def program(self) -> str:
        """The Python that the file names."""

    @abstractmethod
    def register(self) -> None:
        """Have the file's job run at every login, and start it anew now."""

    @abstractmethod
    def unregister(self) -> None:
        """Stop the job and remove the file, even if the manager can't be reached."""

    @abstractmethod
    def is_registered(self) -> bool: ...

    def run(self, *command: str) -> str:
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT, check=False)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise MemvaultError(f"{os.path.basename(command[0])} can't be run: {error}", self.remedy) from None
        if done.returncode:
            said = " ".join(decode(done.stderr or done.stdout).split()) or f"exit code {done.returncode}"
            raise MemvaultError(f"{os.path.basename(command[0])} failed: {said}", self.remedy)
        return decode(done.stdout).strip()

    def succeeds(self, *command: str) -> bool:
        try:
            self.run(*command)
        except MemvaultError:
            return False
        return True
