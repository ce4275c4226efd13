"""Collects the titles that the client gave a session."""

from memvault.transcripts.common.jsonl import Record, string

_FAILED_SUMMARY = ("API Error", "Invalid API key", "Credit balance", "Prompt is too long")


class Titles:
    def __init__(self, named: bool) -> None:
        self.named = named  # once the user has named a session, generated titles no longer count
        self._custom: list[str] = []
        self._generated: list[str] = []
        self._summaries: dict[str, str] = {}
        self._uuids: set[int] = set()

    def notice(self, record: Record) -> None:
        self._uuids.add(hash(string(record, "uuid")))
        kind = record.get("type")
        if kind == "custom-title" and (title := string(record, "customTitle").strip()):
            self._custom.append(title)
            self.named = True
        elif kind == "ai-title" and (title := string(record, "aiTitle").strip()):
            self._generated.append(title)
        elif kind == "summary" and (leaf := string(record, "leafUuid")):
            self._summaries[leaf] = string(record, "summary").strip()

    def ranked(self) -> list[str]:
        """The best is last."""
        if self.named and not self._custom:
            return []
        # A summary often describes another session: trust it only if its last message is in this file.
        own = [
            summary
            for leaf, summary in self._summaries.items()
            if summary and hash(leaf) in self._uuids and not summary.startswith(_FAILED_SUMMARY)
        ]
        return own + self._generated + self._custom
