"""Reads a data set into folders of Claude Code transcripts, each with its questions."""

import gzip
import json
import tarfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

CODING_QUESTIONS = Path(__file__).with_name("coding_questions.json")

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


def load(path: Path, questions: Path, scratch: Path) -> Iterator[Conversation]:
    """Yield the conversations of a data set.

    A recall file has its own questions. A folder or archive of transcripts gets those in the file `questions`.
    """
    if path.is_dir() or tarfile.is_tarfile(path):
        if not path.is_dir():
            with tarfile.open(path) as archive:
                archive.extractall(scratch / "unpacked", filter="data")
            path = scratch / "unpacked"
        folder = min(path.rglob("claude-code"), key=lambda found: len(found.parts), default=path)
        yield Conversation("transcripts", folder, _questions(json.loads(questions.read_bytes())))
        return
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
