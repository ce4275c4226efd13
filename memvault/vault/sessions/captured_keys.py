"""The ledger: which events of a session have been captured.

The note itself can't tell, because its owner may have deleted text that must stay deleted. A ledger file holds only
hashes, and only one machine ever writes to it.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

from memvault.events import Event, ToolCall
from memvault.files import decode
from memvault.model import Role
from memvault.vault.layout import LEDGERS


def path_of(note_id: str, writer: str) -> str:
    return f"{LEDGERS}/{note_id[:2]}/{note_id}-{writer}.txt"


def paths_of(root: Path, note_id: str) -> dict[str, str]:
    """Return the path of each of a session's ledgers, by writer id."""
    try:
        names = sorted(os.listdir(root / LEDGERS / note_id[:2]))
    except OSError:
        return {}
    writers = [
        name[len(note_id) + 1 : -4] for name in names if name.startswith(f"{note_id}-") and name.endswith(".txt")
    ]
    return {writer: path_of(note_id, writer) for writer in writers}


def size_of(root: Path, note_id: str) -> int:
    """Return the total size of a session's ledgers in bytes."""
    return sum((root / path).stat().st_size for path in paths_of(root, note_id).values())


@dataclass
class Ledger:
    """All machines' ledgers of one session, and the lines that this machine is about to add."""

    turn_of: dict[str, int] = field(default_factory=dict)
    turn: int = 0
    role: Role | None = None
    titles: set[str] = field(default_factory=set)
    guesses: set[str] = field(default_factory=set)  # the titles that memvault made up, and may improve
    outcomes: set[str] = field(default_factory=set)
    files: dict[str, int] = field(default_factory=dict)  # how many files each writer has begun
    _added: list[list[str]] = field(default_factory=list)

    @classmethod
    def load(cls, root: Path, note_id: str) -> "Ledger":
        ledger = cls()
        for writer, path in paths_of(root, note_id).items():
            ledger.files[writer] = 0
            for line in decode((root / path).read_bytes()).splitlines():
                ledger._apply(writer, line.split())
        return ledger

    def news_in(self, event: Event) -> list[str]:
        """Return the keys of an event that no machine has captured yet."""
        if event.twin in self.turn_of:
            return []
        keys = [event.key, event.result_key] if isinstance(event, ToolCall) and event.result_key else [event.key]
        return [key for key in dict.fromkeys(keys) if key not in self.turn_of]

    def add(self, writer: str, *words: str) -> None:
        """Record a line: `turn NUMBER ROLE KEY...`, `file`, or `title`, `guess` or `outcome` with hashes."""
        self._apply(writer, list(words))
        if words[0] == "turn" and self._added and self._added[-1][:3] == list(words[:3]):
            self._added[-1] += words[3:]
        else:
            self._added.append(list(words))

    def take_added(self) -> str:
        """Return the lines added since the last call, as text to append to this machine's ledger."""
        lines, self._added = self._added, []
        return "".join(" ".join(words) + "\n" for words in lines)

    def _apply(self, writer: str, words: list[str]) -> None:
        match words:
            case ["turn", number, role, *keys] if number.isdecimal():
                self.turn_of.update(dict.fromkeys(keys, int(number)))
                if int(number) >= self.turn:
                    self.turn, self.role = int(number), "user" if role == "user" else "assistant"
            case ["title", *hashes]:
                self.titles.update(hashes)
            case ["guess", *hashes]:
                self.guesses.update(hashes)
            case ["outcome", *hashes]:
                self.outcomes.update(hashes)
            case ["file"]:
                self.files[writer] = self.files.get(writer, 0) + 1
