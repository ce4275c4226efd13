"""Keeps events in the order that a person would read them, though a call's result comes records later."""

from collections import deque
from collections.abc import Iterator

from memvault.model import Event, Speech, ToolCall

# A call whose result never comes must not make the rest of a huge reply pile up in memory.
MAX_HELD = 100


class Held(deque[Event]):
    """Events wait here behind any call that has no result yet."""

    def has(self, call: ToolCall) -> bool:
        return any(held is call for held in self)

    def ready(self) -> Iterator[Event]:
        while self and (not self._awaits_result(self[0]) or len(self) > MAX_HELD):
            yield self.popleft()

    def _awaits_result(self, event: Event) -> bool:
        if not isinstance(event, ToolCall) or event.result_key:
            return False
        # Once the user has spoken again, the result isn't coming.
        return not any(isinstance(later, Speech) and later.role == "user" for later in self)
