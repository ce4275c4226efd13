"""Keys for imported events. They come from what an event says and when, so the transcript's event can be told too.

A key is `<sort>:<gist>:<moment>:<place>`. The gist is a hash of how the event begins, once redacted. The moment adds
its time of day: claude-memory kept no date but the first. The place has the time alone, for when a purge or a new rule
has changed the gist since.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from memvault.model import Aside, Event, Speech, ToolCall
from memvault.text import digest

SAID, CALL, CUT_CALL, OTHER = "said", "call", "cut", "other"
LONE_RESULT = "Result"  # the reader's name for a result whose call is unknown
_NOT_WORDS = re.compile(r"\[(?:image|document)\]|[\W_]+")


class Key(NamedTuple):
    sort: str
    gist: str
    moment: str
    place: str


class Keys:
    """Give it one session's events, in order. `held` are the keys in that session's ledgers."""

    def __init__(self, clean: Callable[[str], str], held: Iterable[str]) -> None:
        self._clean = clean
        self._seen: Counter[str] = Counter()
        self.imported = [Key(*parts) for key in held if len(parts := key.split(":")) == len(Key._fields)]
        self._by_name = {name: key for key in self.imported for name in (key.moment, key.place)}

    def gist(self, event: Event) -> str:
        return self._gist(event)[0]

    def earlier(self, event: Event) -> Key | None:
        """The key under which an import has brought this event."""
        return self._keys(event)[1]

    def assign(self, event: Event) -> None:
        own, earlier = self._keys(event)
        event.key = ":".join(earlier or own)
        if isinstance(event, ToolCall) and event.result_key:
            event.result_key = digest(event.key, "result")

    def _keys(self, event: Event) -> tuple[Key, Key | None]:
        gist, is_redacted = self._gist(event)
        time = f"{event.at:%H:%M:%S}" if event.at else ""
        sort, gists = SAID if isinstance(event, Speech) and not event.label else OTHER, [gist]
        if isinstance(event, ToolCall):
            sort = CALL if event.result_key and "…" not in event.output[-1:] + event.detail else CUT_CALL
            sort = OTHER if event.name == LONE_RESULT else sort
            gists.append(digest(event.name, "", length=8))  # as it would be if the copy had cut its subject off
        slot = digest(type(event).__name__, event.role, time)
        self._seen.update([gists[-1] + time, slot])
        moments = [digest(each, time, self._seen[gists[-1] + time]) for each in gists]
        place = digest(slot, self._seen[slot], length=8)
        names = [*moments, *[place] * is_redacted]
        return Key(sort, gist, moments[0], place), next(filter(None, map(self._by_name.get, names)), None)

    def _gist(self, event: Event) -> tuple[str, bool]:
        """And whether redaction had a hand in it."""
        if isinstance(event, ToolCall):
            label, text, length = event.name, event.detail if event.language == "sh" else event.path, 24
        else:
            assert isinstance(event, Speech | Aside)
            is_answer = isinstance(event, Speech) and event.label == "The user answered"
            label, text, length = str(event.role), "" if is_answer else event.text, 40
        clean = self._clean(text[:2000])
        return digest(label, _NOT_WORDS.sub("", clean)[:length], length=8), "[REDACTED:" in clean
