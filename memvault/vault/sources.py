"""The folders and teams that this machine searches besides the vault. The list is local and never synced."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from memvault.errors import Unparsable
from memvault.files import read_if_present, write_atomic


@dataclass(frozen=True)
class Source:
    name: str
    location: str  # a folder, or a team's git remote
    is_team: bool = False
    projects: list[str] = field(default_factory=list)  # shared with a team; for a folder, what its notes are about
    is_trusted: bool = False
    author: str = ""  # the name under which our notes are shared


class Sources:
    def __init__(self, state: Path) -> None:
        self._folder = state / "sources"
        self.file = self._folder / "sources.json"

    def load(self) -> dict[str, Source]:
        try:
            return {each["name"]: Source(**each) for each in json.loads(read_if_present(self.file) or "[]")}
        except (ValueError, TypeError, KeyError):
            raise Unparsable(f"{self.file} is damaged", "Delete it, and add your sources again.") from None

    def save(self, sources: dict[str, Source]) -> None:
        write_atomic(self.file, json.dumps([asdict(source) for source in sources.values()], indent=2).encode())

    def home_of(self, source: Source) -> Path:
        """Return the folder that holds a team's repository and our copies of its notes."""
        return self._folder / source.name

    def notes_of(self, source: Source) -> Path:
        return self.home_of(source) / "notes" if source.is_team else Path(source.location)
