"""What every edit of a host's settings can do, and the commands that edits write there."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from memvault.system.paths import DEFAULT_HOME, absolute

# The server starts in the project's folder: -E and -P keep its modules from shadowing ours.
SERVER_ARGUMENTS = ["-E", "-P", "-m", "memvault", "mcp"]


@dataclass(frozen=True)
class Launcher:
    """How a host starts this installation. Every path is absolute, because a host's PATH may be anything."""

    python: str
    hooks: str  # the folder of the hook scripts
    home: str  # the state folder, or empty for the default

    @property
    def server(self) -> list[str]:
        return [self.python, *SERVER_ARGUMENTS]

    @property
    def environment(self) -> dict[str, str]:
        return {"MEMVAULT_HOME": self.home} if self.home else {}

    def hook(self, event: str, host: str) -> list[str]:
        """Return a hook's command. Never change its words: Codex would ask the user to trust the hook again."""
        home = ["--home", self.home] if self.home else []
        named = [] if host == "claude-code" else ["--host", host]
        return ["/bin/sh", f"{self.hooks}/{event}.sh", "--memvault-python", self.python, *home, *named]


def after(option: str, words: list[str]) -> list[str]:
    """Return a list of the word that follows an option, or an empty list."""
    return words[words.index(option) + 1 :][:1] if option in words else []


class Edit(ABC):
    """One thing that memvault puts in a file. Adding it twice is the same as adding it once."""

    name: str
    is_essential = False

    @abstractmethod
    def add(self, text: str, launcher: Launcher) -> str: ...

    @abstractmethod
    def remove(self, text: str) -> str: ...

    def give_back(self, text: str, original: str) -> str:
        """Put back what `remove` took out but the user's original file already had, and return the text."""
        return text

    def is_in(self, text: str) -> bool:
        return self.remove(text) != text

    def is_whole(self, text: str) -> bool:
        """Return True if all of the edit is in the text. `is_in` may be True for a part of it."""
        return self.is_in(text)

    def commands(self, text: str) -> list[list[str]]:
        """Return the commands that this edit makes the host run."""
        return []

    def variables(self, text: str) -> dict[str, str]:
        """Return the variables that this edit sets for those commands."""
        return {}

    def homes(self, text: str) -> list[str]:
        """Return the state folder that each of those commands uses."""
        otherwise = self.variables(text).get("MEMVAULT_HOME") or DEFAULT_HOME
        return [absolute(next(iter(after("--home", words)), otherwise)) for words in self.commands(text)]

    def is_switched_off(self, text: str) -> bool:
        return False
