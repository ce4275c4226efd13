"""What every edit of a host's settings can do, and the commands that edits write there."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

# The server starts in the project's folder: -E and -P keep its modules from shadowing ours.
SERVER_ARGUMENTS = ["-E", "-P", "-m", "memvault", "mcp"]


@dataclass(frozen=True)
class Launcher:
    """Every path is absolute, because a host's PATH may be anything."""

    python: str
    hooks: str
    home: str  # empty for the default

    @property
    def server(self) -> list[str]:
        return [self.python, *SERVER_ARGUMENTS]

    @property
    def environment(self) -> dict[str, str]:
        return {"MEMVAULT_HOME": self.home} if self.home else {}

    def hook(self, event: str, host: str) -> list[str]:
        """Keep these words as they are: Codex asks the user to trust a hook again whenever they change."""
        home = ["--home", self.home] if self.home else []
        named = [] if host == "claude-code" else ["--host", host]
        return ["/bin/sh", f"{self.hooks}/{event}.sh", "--memvault-python", self.python, *home, *named]


class Edit(ABC):
    """One thing that memvault puts in a file. Adding it twice is the same as adding it once."""

    name: str
    is_essential = False

    @abstractmethod
    def add(self, text: str, launcher: Launcher) -> str: ...

    @abstractmethod
    def remove(self, text: str) -> str: ...

    def give_back(self, text: str, original: str) -> str:
        """After `remove`: what it took that was there before memvault."""
        return text

    def is_in(self, text: str) -> bool:
        return self.remove(text) != text

    def is_whole(self, text: str) -> bool:
        return self.is_in(text)

    def commands(self, text: str) -> list[list[str]]:
        """What it makes the host run."""
        return []

    def variables(self, text: str) -> dict[str, str]:
        """What it adds to the environment of those commands."""
        return {}

    def is_switched_off(self, text: str) -> bool:
        return False
