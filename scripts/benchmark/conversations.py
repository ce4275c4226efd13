"""Reads a data set into folders of Claude Code transcripts, each with its questions."""

import gzip
import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Place = tuple[str, int]  # a session's id and a turn


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    evidence: frozenset[Place]


@dataclass(frozen=True)
class Conversation:
    name: str
    transcripts: Path
    questions: list[Question]


def load(path: Path, scratch: Path) -> Iterator[Conversation]:
    """Yield the conversations of a recall file."""
    data = path.read_bytes()
    for number, conversation in enumerate(json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)):
        folder = scratch / f"transcripts-{number}"
        folder.mkdir()
        for session_id, session in enumerate(conversation["sessions"], 1):
            lines = (json.dumps(record) + "\n" for record in records(str(session_id), session))
            (folder / f"{session_id}.jsonl").write_text("".join(lines))
        yield Conversation(conversation["name"], folder, _questions(conversation["questions"]))


def _questions(items: list[dict[str, Any]]) -> list[Question]:
    return [
        Question(
            item["question"],
            str(item.get("category", "")),
            frozenset((str(place["session"]), place["turn"]) for place in item["evidence"]),
        )
        for item in items
    ]


def records(session_id: str, session: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a session's turns as the records of a Claude Code transcript."""
    started = datetime.fromisoformat(session["started"])
    previous = None
    for index, text in enumerate(session["turns"]):
        role = "assistant" if index % 2 else "user"
        record_id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session_id} {index}"))
        yield {
            "type": role,
            "uuid": record_id,
            "parentUuid": previous,
            "sessionId": session_id,
            "cwd": "/benchmark/conversation",
            "timestamp": (started + timedelta(seconds=index)).isoformat(),
            "message": {"role": role, "content": [{"type": "text", "text": text}] if index % 2 else text},
        }
        previous = record_id
