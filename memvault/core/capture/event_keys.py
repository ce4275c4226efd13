"""Keys for imported events, made from content and time so that the same event is recognised in a transcript.

A key is `<sort>:<gist>:<moment>:<place>`. The gist is a hash of how the event begins, once redacted. The moment adds
its time of day: claude-memory kept no date but the first. The place has the time alone, for when a purge or a new rule
has changed the gist since.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from memvault.events import Aside, Event, Speech, ToolCall
from memvault.model import ANSWERED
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
    """Makes the keys for one session's events, which must be given in order.

    `held` are the keys that are already in the session's ledgers.
    """

    def __init__(self, clean: Callable[[str], str], held: Iterable[str]) -> None:
        self._clean = clean
        self._seen: Counter[str] = Counter()
        self.imported = [Key(*parts) for key in held if len(parts := key.split(":")) == len(Key._fields)]
        self._by_name = {name: key for key in self.imported for name in (key.moment, key.place)}

    def gist(self, event: Event) -> str:
        return self._gist(event)[0]

    def earlier(self, event: Event) -> Key | None:
        """Return the key under which this event was already imported, or None."""
        return self._keys(event)[1]

    def assign(self, event: Event) -> None:
        """Set an event's key, reusing the one from an earlier import if there is one."""
        own, earlier = self._keys(event)
        event.key = ":".join(earlier or own)
        if isinstance(event, ToolCall) and event.result_key:
            event.result_key = digest(event.key, "result")

    def _keys(self, event: Event) -> tuple[Key, Key | None]:
        """Return the event's own key, and the key under which it was imported before, if any."""
        gist, is_redacted = self._gist(event)
        time = f"{event.at:%H:%M:%S}" if event.at else ""
        sort = SAID if isinstance(event, Speech) and not event.label else OTHER
        gists = [gist]
        if isinstance(event, ToolCall):
            if event.name != LONE_RESULT:
                is_whole = event.result_key and "…" not in event.output[-1:] + event.detail
                sort = CALL if is_whole else CUT_CALL
            gists.append(digest(event.name, "", length=8))  # as it would be if the copy had cut its subject off
        slot = digest(type(event).__name__, event.role, time)
        self._seen.update([gists[-1] + time, slot])
        moments = [digest(each, time, self._seen[gists[-1] + time]) for each in gists]
        place = digest(slot, self._seen[slot], length=8)
        names = [*moments, place] if is_redacted else moments
        earlier = next((self._by_name[name] for name in names if name in self._by_name), None)
        return Key(sort, gist, moments[0], place), earlier

    def _gist(self, event: Event) -> tuple[str, bool]:
        """Return a hash of how the event begins, and whether its text has anything redacted."""
        if isinstance(event, ToolCall):
            label, length = event.name, 24
            text = event.detail if event.language == "sh" else event.path
        else:
            assert isinstance(event, Speech | Aside)
            is_answer = isinstance(event, Speech) and event.label == ANSWERED
            label, length = str(event.role), 40
            text = "" if is_answer else event.text
        clean = self._clean(text[:2000])
        return digest(label, _NOT_WORDS.sub("", clean)[:length], length=8), "[REDACTED:" in clean
