"""Tracks prompts typed while the agent works. Most arrive later as a message; the rest are only in the queue's log."""

from dataclasses import dataclass
from datetime import datetime

from memvault.events import Aside, Speech
from memvault.model import QUEUED, SENT, TAKEN_BACK

Queued = Speech | Aside


@dataclass(eq=False)
class _Entry:
    event: Queued | None  # None for a notice, which matters only once it is delivered
    raw: str
    removed: bool = False
    removed_at: datetime | None = None

    def fits(self, raw: str, text: str) -> bool:
        return self.raw == raw or bool(self.event and self.event.text.strip() == text.strip())


class PromptQueue:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._handed_over: list[_Entry] = []  # their own record may still follow
        self._taken_back: list[_Entry] = []  # they are often sent again
        self._dequeued = False

    @property
    def is_empty(self) -> bool:
        return not (self._handed_over or self._taken_back or any(entry.event for entry in self._entries))

    def operate(self, operation: str, raw: str, event: Queued | None, at: datetime | None) -> list[Queued]:
        """Apply one queue operation, and return the prompts that will now never be delivered."""
        if operation == "enqueue":
            self._entries.append(_Entry(event, raw))
            return self.abandoned(event.text) if isinstance(event, Speech) else []
        self._dequeued = operation == "dequeue"
        concerned = [entry for entry in self._entries if not entry.removed and (not raw or entry.raw == raw)]
        if operation == "remove" and concerned:
            # The client takes prompts before its own notices, which may stay queued for hours.
            entry = min(concerned, key=lambda entry: not isinstance(entry.event, Speech))
            entry.removed, entry.removed_at = True, at
        elif operation == "popAll":
            self._taken_back += self._take(concerned[:1] if raw else concerned)
        return []

    def delivered(self, raw: str, text: str, is_mid_turn: bool = False) -> str:
        """Take a message that has arrived out of the queue. Return the key that it had there, or ""."""
        dequeued, self._dequeued = self._dequeued, False
        handed_over = self._handed_over
        if not is_mid_turn:
            self._handed_over = []
        for entries in (self._entries, handed_over if dequeued or is_mid_turn else []):
            for entry in entries:
                if entry.fits(raw, text):
                    entries.remove(entry)
                    return entry.event.key if entry.event else ""
        if dequeued or is_mid_turn:  # several prompts joined, or one with more added
            within = [entry for entry in self._entries if entry.event and entry.event.text in text]
            self._take([entry for entry in within if dequeued or entry.removed])
        return ""

    def abandoned(self, typed: str) -> list[Queued]:
        """Remove the prompts that were taken back, and return those that the next one, `typed`, doesn't repeat."""
        entries, self._taken_back = self._taken_back, []
        lines = f"\n{typed}"
        return _labelled([each for each in entries if each.event and f"\n{each.event.text}" not in lines], TAKEN_BACK)

    def handed_over(self, reply_at: datetime | None) -> list[Queued]:
        """Remove and return the prompts that went to the model with no record of their own, as in older clients.

        The queue's log is written ahead of the messages, so a reply that is older than a removal doesn't count.
        """
        if not self._entries:
            return []
        removed = (entry for entry in self._entries if entry.removed)
        due = self._take(
            [each for each in removed if not (reply_at and each.removed_at and reply_at < each.removed_at)]
        )
        self._handed_over += due
        return _labelled(due, SENT)

    def remaining(self) -> list[Queued]:
        """Remove and return the prompts that are still queued at the end of the transcript."""
        # One that has just left the queue is an ordinary prompt, whose own record is about to be written.
        leaving = _labelled(self._take(self._entries[:1] if self._dequeued else []), "")
        return self.abandoned("") + leaving + _labelled(self._take(list(self._entries)), QUEUED)

    def _take(self, entries: list[_Entry]) -> list[_Entry]:
        """Remove entries from the queue, and return those that have an event."""
        for entry in entries:
            self._entries.remove(entry)
        return [entry for entry in entries if entry.event]


def _labelled(entries: list[_Entry], label: str) -> list[Queued]:
    events = [entry.event for entry in entries if entry.event]
    for event in events:
        if isinstance(event, Speech):
            event.label = label
    return events
