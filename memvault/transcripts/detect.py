"""Finds the transcripts at a path that the user named, and tells their formats by their content."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.transcripts import READERS, Reader
from memvault.transcripts.common import database, documents, jsonl
from memvault.transcripts.common.reader import Head, files_under

_ENDINGS = (".jsonl", ".json", ".db", ".vscdb", ".txt")
_TELLING_LINES = 4  # enough for most transcripts
_NEVER = ("tool-results", "model-calls", ".git", "node_modules")
# Hosts' own folders, each by a file and the folder of transcripts beside it. The rest in them is something else.
_HOST_FOLDERS = (
    ("history.jsonl", ("projects", "sessions", "archived_sessions")),
    ("session_index.jsonl", ("sessions", "archived_sessions")),
    ("migration", ("session", "message")),
)


def at(path: Path, hosts: Sequence[str] = ()) -> dict[Path, Reader]:
    """A file that was named, or that looks like a log, is listed even if no reader knows it: reading it says so."""
    fallback = READERS[hosts[0] if hosts else "claude-code"]
    if path.is_dir():
        found, files = {}, _candidates(path)
    else:
        reader = recognise(path)
        found = {path: reader if reader and reader.host in (hosts or READERS) else fallback}
        files = _subagents(path, found[path])
    for file in files:
        reader = recognise(file) or (fallback if file.suffix.lower() == ".jsonl" else None)
        if reader and reader.host in (hosts or READERS):
            found[file] = reader
    return found


def recognise(path: Path) -> Reader | None:
    for lines in (_TELLING_LINES, jsonl.HEADER_LINES):
        try:
            head = _head(path, lines)
        except (OSError, ValueError, MemvaultError):
            # By its name alone, so that the right reader says what is wrong with it.
            head = Head([], {"unreadable"})
        if reader := next((reader for reader in READERS.values() if reader.recognises(path, head)), None):
            return reader
    return None


def _head(path: Path, lines: int) -> Head:
    if database.is_database(path):
        with database.Database(path) as opened:
            return Head([], opened.tables())
    with jsonl.opened(path) as file:
        if documents.is_document(file):
            return Head([documents.opening(file)], set())
        return Head(jsonl.header(file, lines) or [], set())


def _candidates(folder: Path) -> Iterator[Path]:
    """Parents come before their subagents."""
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _NEVER)
        for sign, kept in _HOST_FOLDERS:
            if sign in names and set(kept) & set(folders):
                folders[:], names = [name for name in folders if name in kept], []
        for name in sorted(names, key=lambda name: (name.startswith("agent-"), name)):
            if name.lower().endswith(_ENDINGS) and (not name.endswith(".txt") or "agent-transcripts" in root):
                yield Path(root, name)


def _subagents(path: Path, reader: Reader) -> Iterator[Path]:
    yield from files_under(path.with_suffix("") / "subagents", ".jsonl")
    if reader.host == "cursor" and path.parent.name == path.stem:
        yield from files_under(path.parent / "subagents", ".jsonl")
    elif reader.host == "gemini" and len(short_id := path.stem.rpartition("-")[2]) == 8 and short_id.isalnum():
        yield from sorted(path.parent.glob(f"{short_id}*/*.json*"))
