"""What a session is told of where work stopped, and how that is fitted into a budget."""

from dataclasses import dataclass
from datetime import datetime

from memvault import dates, local_time
from memvault.text import tokens

MOST_TOKENS = 300  # for a session's digest with its heading and the lines on other sessions

Line = tuple[int, str]  # its worth to the next session, from 1 to 9, and its text


@dataclass(frozen=True)
class LastWork:
    """The handoff or session that says where work on a project stopped."""

    note_id: str
    kind: str  # handoff or session
    at: datetime
    machine: str
    text: str
    session_id: str
    part: str = ""  # of a captured session's latest file
    dated: datetime | None = None  # the note's own time, if that is in the future and `at` stands in for it
    branches: tuple[str, ...] = ()
    rank: int = 0  # from `rank_of`
    lines: tuple[Line, ...] = ()  # those of a session's `text`
    around: tuple[Line, ...] = ()  # on its branch, and on other sessions

    @property
    def key(self) -> str:
        return f"stop {self.note_id} {int(self.at.timestamp())}/{self.rank}"

    def is_from(self, machine_id: str) -> bool:
        """Return True if that machine captured the session's latest file."""
        from memvault.vault.sessions.writer import writer_id, writer_of

        return writer_of(self.part) == writer_id(self.note_id, machine_id)

    def is_news(self, told: list[str]) -> bool:
        """Return True if the keys in `told` name neither this note nor any work that would be chosen before it."""
        own, horizon = (self.rank, self.at.timestamp()), dates.horizon().timestamp()
        for name, standing in (key.rsplit(" ", 1) for key in told if key.startswith("stop ")):
            at, _, rank = standing.partition("/")
            if name == f"stop {self.note_id}" or (own < (int(rank or self.rank), int(at)) and int(at) <= horizon):
                return False
        return True

    @property
    def heading(self) -> str:
        where = f" on {self.machine}" if self.machine else ""
        where += ", dated in the future" if self.dated else ""
        return f"Where work stopped ({self.kind} {self.note_id}, {local_time.minute(self.dated or self.at)}{where}):"

    def within(self, most_tokens: int) -> str:
        """Return the heading and as much as fits. The lines of least worth go first, and a handoff's end last."""
        if self.kind == "session":
            return _fitted([(10, self.heading), *self.lines, *self.around], min(most_tokens, MOST_TOKENS))
        needed = [line for line in self.around if line[0] >= 9]
        room = most_tokens - tokens("\n".join([self.heading, *(text for _, text in needed), ""]))
        text, rest = self.text, f"… (read {self.note_id} for the rest)"
        limit = len(text)
        while limit and tokens(text) > room:
            limit = min(limit * 9 // 10, max(room, 0) * 4)
            text = self.text[:limit].rstrip() + rest
        others = self.around if tokens(text) < MOST_TOKENS else needed
        return _fitted([(10, self.heading), (10, text), *others], most_tokens)


def rank_of(is_substantial: bool, is_on_branch: bool) -> int:
    """Return a session's rank, which outweighs recency: 2 for real work on this branch, 1 on another, else 0."""
    return 1 + is_on_branch if is_substantial else 0


def _fitted(lines: list[Line], most_tokens: int) -> str:
    """Return the lines of most worth that fit, in their own order. Those worth 10 always stay."""
    kept: set[int] = set()
    for index in sorted(range(len(lines)), key=lambda index: -lines[index][0]):
        if lines[index][0] == 10 or tokens("\n".join(lines[each][1] for each in {*kept, index})) <= most_tokens:
            kept.add(index)
    return "\n".join(lines[index][1] for index in sorted(kept))
