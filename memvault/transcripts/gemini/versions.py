"""Picks the lines of a chat that are worth reading.

A message is written again whenever it gains something, and the last version counts. When the client trims the model's
history it writes what it keeps once more under new ids, and then removes the old ones. What is removed was still
said, so here it is the copies that go.
"""

from collections.abc import Iterator
from itertools import islice
from typing import IO

from memvault.model import Reading
from memvault.transcripts.common import event_log, jsonl
from memvault.transcripts.common.jsonl import Record, items, mapping, string
from memvault.transcripts.gemini.messages import Chat, wording


def latest(file: IO[bytes], chat: Chat, reading: Reading) -> Iterator[Record]:
    mark = event_log.resumed(file, reading)
    offset, number = mark.get("offset", 0), mark.get("line", 0)
    chat.prompts.update(mark.get("prompts", {}))
    versions = _Versions(set(mark.get("said", ())))
    for line in jsonl.lines(file, reading.problems, offset, number):
        chat.notice(mapping(line.record, "$set"))
        versions.notice(line.record, line.start)
        if line.terminated:
            offset, number = line.end, line.number
    versions.settle()
    for start in versions.starts.values():
        for line in islice(jsonl.lines(file, [], start), 1):
            listed = _listed(line.record)
            yield from (listed[index] for index in versions.only_listed.get(start, ())) if listed else [line.record]
    reading.bookmark = event_log.bookmark(file, offset, number, prompts=chat.prompts, said=sorted(versions.said))


class _Versions:
    def __init__(self, said: set[str]) -> None:
        self.said = said  # the wording of each message, hashed
        self.starts: dict[str | int, int] = {}
        self.only_listed: dict[int, list[int]] = {}  # messages that are in a list of all, and on no line of their own
        self._recent: dict[str | int, str] = {}  # those since the model last replied
        self._has_copied_reply = False

    def notice(self, record: Record, start: int) -> None:
        listed = _listed(record)
        if listed or mapping(record, "$patch").get("removeIds"):
            for name, words in self._recent.items() if self._has_copied_reply else ():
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
            elif record.get("type") == "gemini":  # a reply is text; a copy is in the parts that the model is sent
                self._has_copied_reply = True

    def settle(self) -> None:
        self.said.update(self._recent.values())
        self._recent, self._has_copied_reply = {}, False


def _listed(record: Record) -> list[Record]:
    return items(mapping(record, "$set") or record, "messages")
