"""Picks the last version of each message from a chat in JSON lines.

The client writes a message again whenever it gains something. When it trims the model's history, it also copies the
messages that it keeps under new ids, and removes the old ones. Those were still said, so the copies are dropped here.
"""

from collections.abc import Iterator
from itertools import islice
from typing import IO

from memvault.events import Reading
from memvault.transcripts.common import event_log, jsonl, unknown
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.gemini.messages import Chat, wording

_KNOWN_KEYS = ("type", "$set", "$patch", "$rewindTo", "messages", "projectHash", "startTime")


def latest(file: IO[bytes], chat: Chat, reading: Reading) -> Iterator[Record]:
    """Yield the last version of each message after the bookmark, and leave a new bookmark in `reading`."""
    mark = event_log.resumed(file, reading)
    offset, number = mark.get("offset", 0), mark.get("line", 0)
    chat.prompts.update(mark.get("prompts", {}))
    versions = _Versions(set(mark.get("said", ())))
    for line in jsonl.lines(file, reading.problems, offset, number):
        chat.notice(mapping(line.record, "$set"))
        versions.notice(line.record, line.start)
        if line.record.keys().isdisjoint(_KNOWN_KEYS):
            unknown.report(reading.problems, next(iter(line.record), ""), line.record)
        if line.terminated:
            offset, number = line.end, line.number
    versions.settle()
    for start in versions.starts.values():
        for line in islice(jsonl.lines(file, [], start), 1):
            listed = _listed(line.record)
            if listed:
                yield from (listed[index] for index in versions.only_listed.get(start, ()))
            else:
                yield line.record
    reading.bookmark = event_log.bookmark(file, offset, number, prompts=chat.prompts, said=sorted(versions.said))


class _Versions:
    def __init__(self, said: set[str]) -> None:
        self.said = said  # the wording of each message, hashed
        self.starts: dict[str | int, int] = {}  # the offset of each message's last version, by its id
        self.only_listed: dict[int, list[int]] = {}  # by a list's offset, its messages that have no line of their own
        self._recent: dict[str | int, str] = {}  # the wording of the messages since the model last replied
        self._has_copied_reply = False

    def notice(self, record: Record, start: int) -> None:
        """Note the record that starts at byte `start`, in place of any earlier version of it."""
        listed = _listed(record)
        if listed or mapping(record, "$patch").get("removeIds"):
            if self._has_copied_reply:
                for name, words in self._recent.items():
                    if words in self.said:
                        del self.starts[name]
            self.settle()
            if new := [index for index, each in enumerate(listed) if wording(each) not in self.said]:
                self.starts[start], self.only_listed[start] = start, new
            self.said.update(map(wording, listed))
        elif "type" in record or "$rewindTo" in record:
            name = string(record, "id") or start
            self.starts[name], self._recent[name] = start, wording(record)
            if record.get("type") == "gemini" and ("model" in record or isinstance(record.get("content"), str)):
                self.settle()
            elif record.get("type") == "gemini":  # a copied reply: its content is a list of parts, and not text
                self._has_copied_reply = True

    def settle(self) -> None:
        """Count the recent messages as said, so that later copies of them are recognised."""
        self.said.update(self._recent.values())
        self._recent, self._has_copied_reply = {}, False


def _listed(record: Record) -> list[Record]:
    """Return the messages of a record that lists the whole history."""
    return items(mapping(record, "$set") or record, "messages")
