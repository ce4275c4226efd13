"""Tracks prompts typed while the agent works. Most arrive later as a message; the rest are only in the queue's log."""

from dataclasses import dataclass

from memvault.model import Speech


@dataclass
class _Entry:
    prompt: Speech | None  # None for what the client queued itself
    raw: str
    removed: bool = False


class PromptQueue:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._dequeued = False

    @property
    def is_empty(self) -> bool:
        return not any(entry.prompt for entry in self._entries)

    def operate(self, operation: str, raw: str, prompt: Speech | None) -> list[Speech]:
        """Apply one queue operation, and return the prompts that will now never be delivered."""
        if operation == "enqueue":
            self._entries.append(_Entry(prompt, raw))
            return []
        self._dequeued = operation == "dequeue"
        concerned = [entry for entry in self._entries if not entry.removed and (not raw or entry.raw == raw)]
        if operation == "remove" and concerned:
            concerned[0].removed = True
        elif operation == "popAll":
            return self._release(concerned[:1] if raw else concerned, "Typed, then taken back")
        return []

    def delivered(self, raw: str, text: str) -> str:
        """Take a message that has arrived out of the queue. Return the key that it had there, or ""."""
        dequeued, self._dequeued = self._dequeued, False
        for entry in self._entries:
            if entry.raw == raw or (entry.prompt and entry.prompt.text.strip() == text.strip()):
                self._entries.remove(entry)
                return entry.prompt.key if entry.prompt else ""
        if dequeued:  # several prompts joined, or one with more added
            self._entries = [entry for entry in self._entries if not (entry.prompt and entry.prompt.text in text)]
        return ""

    def handed_over(self) -> list[Speech]:
        """Remove and return the prompts that went to the model with no record of their own, as in older clients."""
        return self._release([entry for entry in self._entries if entry.removed], "Sent while the agent worked")

    def remaining(self) -> list[Speech]:
        """Remove and return the prompts that are still queued at the end of the transcript."""
        return self._release(list(self._entries), "Typed while the agent worked")

    def _release(self, entries: list[_Entry], label: str) -> list[Speech]:
        prompts = []
        for entry in entries:
            self._entries.remove(entry)
            if entry.prompt:
                entry.prompt.label = label
                prompts.append(entry.prompt)
        return prompts
