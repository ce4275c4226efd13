"""How a host starts this installation."""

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
