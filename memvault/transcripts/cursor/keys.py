"""Keys made from content, since a transcript has no ids and the database may hold the same conversation."""

import posixpath
from collections import Counter

from memvault.model import Event, Speech, ToolCall
from memvault.text import digest


class Keys:
    def __init__(self) -> None:
        self._prompt = ""
        self._seen: Counter[str] = Counter()

    def give(self, event: Event) -> None:
        """A key covers the prompt before: words said again after a rewind are new, unless they follow the same."""
        if isinstance(event, ToolCall):
            content = event.name, posixpath.basename(event.path) or (event.detail if event.name == "Bash" else "")
        else:
            content = str(event.role), "".join(getattr(event, "text", "").split())
        place = digest(self._prompt, *content)
        self._seen[place] += 1
        event.key = digest(place, self._seen[place])
        if isinstance(event, Speech) and event.role == "user":
            self._prompt = digest(*content)
