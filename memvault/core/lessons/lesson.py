"""A lesson, and the sessions that it is counted from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from memvault.text import count

Kind = Literal["command", "pitfall", "instruction"]

_HALF_LIFE = 90 * 86_400


class Sighting(NamedTuple):
    """Where a session shows a lesson."""

    at: int  # Unix time
    note_id: str  # of the main session, if a subagent did it
    turn: int
    shown_in: str  # the id of the note that has the turn


@dataclass
class Lesson:
    kind: Kind
    text: str
    keys: list[str]  # what it is about, whatever its wording; its id is made from the first
    evidence: list[Sighting]  # one for each session, newest first
    telltales: list[list[str]]  # a text that has all the phrases of one of these says the same
    id: str = ""
    ids: list[str] = field(default_factory=list)  # one for each key; a dismissal names them all
    is_global: bool = False
    not_in: list[str] = field(default_factory=list)  # projects in which the user has since said otherwise
    machines: list[str] = field(default_factory=list)  # where alone it holds; empty if it holds everywhere
    dismissals: list[str] = field(default_factory=list)  # the ids under which the user dismissed it

    @property
    def is_dismissed(self) -> bool:
        return bool(self.dismissals)

    @property
    def sessions(self) -> int:
        return len(self.evidence)

    @property
    def tally(self) -> str:
        return count(self.sessions, "session") + (" across projects" if self.is_global else "")

    def weight(self, now: int) -> float:
        """Return the number of sessions, with older ones counting for less. `now` is the project's latest session."""
        return float(sum(0.5 ** (max(now - each.at, 0) / _HALF_LIFE) for each in self.evidence))

    def opposes(self, other: "Lesson") -> bool:
        """Return True if two instructions say the contrary of each other. Their keys are words with signs."""
        flipped = {" ".join(("-" if word[0] == "+" else "+") + word[1:] for word in key.split()) for key in self.keys}
        return self.kind == other.kind == "instruction" and not flipped.isdisjoint(other.keys)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "text": self.text,
            "sessions": self.sessions,
            "evidence": [{"id": each.shown_in, "turn": each.turn} for each in self.evidence],
            "global": self.is_global,
            "machines": self.machines,
            "dismissed": self.is_dismissed,
        }


def per_session(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Return the first sighting of each session, newest first."""
    first: dict[str, Sighting] = {}
    for sighting in sorted(sightings):
        first.setdefault(sighting.note_id, sighting)
    return list(first.values())[::-1]
