"""Finds the transcripts at a path that the user named, and tells from their content which host wrote them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.transcripts import READERS, Reader
from memvault.transcripts.common import database, documents, jsonl
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.packed import plain_name, stem_of
from memvault.transcripts.common.reader import Head

_ENDINGS = (".jsonl", ".json", ".db", ".vscdb", ".txt")
_TELLING_LINES = 4  # enough to recognise most transcripts
_SKIPPED_FOLDERS = ("tool-results", "model-calls", ".git", "node_modules")
# A host's own folder is known by a file in it. Only the listed subfolders of it hold transcripts.
_HOST_FOLDERS = (
    ("history.jsonl", ("projects", "sessions", "archived_sessions")),
    ("session_index.jsonl", ("sessions", "archived_sessions")),
    ("migration", ("session", "message")),
)


def at(path: Path, hosts: Sequence[str] = ()) -> dict[Path, Reader]:
    """Return each transcript at or under `path` with its reader, limited to `hosts` if any are given.

    The named file and any `.jsonl` file are listed even if no reader knows them, so that reading reports the problem.
    """
    fallback = READERS[hosts[0] if hosts else "claude-code"]
    if path.is_dir():
        found, files = {}, _candidates(path)
    else:
        reader = recognise(path)
        found = {path: reader if reader and reader.host in (hosts or READERS) else fallback}
        files = _subagents(path, found[path])
    for file in files:
        is_named = plain_name(file.name).lower().endswith(".jsonl") or not os.path.isfile(file)
        reader = recognise(file) or (fallback if is_named else None)
        if reader and reader.host in (hosts or READERS):
            found[file] = reader
    return found


def recognise(path: Path) -> Reader | None:
    """Return the reader for a file's format, or None if no reader knows it."""
    for lines in (_TELLING_LINES, jsonl.HEADER_LINES):
        try:
            head = _head(path, lines)
        except (OSError, ValueError, MemvaultError):
            # Let the readers go by the file's name, so that the right one reports what is wrong with it.
            head = Head([], {"unreadable"})
        for reader in READERS.values():
            if reader.recognises(path, head):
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
    """Yield the files under a folder that may be transcripts, parents before their subagents."""
    for file in files_under(folder, *_ENDINGS, prune=_prune):
        if not plain_name(file.name).endswith(".txt") or "agent-transcripts" in file.parts:
            yield file


def _prune(folders: list[str], names: list[str]) -> None:
    folders[:] = [name for name in folders if name not in _SKIPPED_FOLDERS]
    for sign, kept in _HOST_FOLDERS:
        if sign in names and set(kept) & set(folders):
            folders[:], names[:] = [name for name in folders if name in kept], []


def _subagents(path: Path, reader: Reader) -> Iterator[Path]:
    """Yield the transcripts of the subagents that belong to the session in `path`."""
    yield from files_under(path.with_name(stem_of(path)) / "subagents", ".jsonl")
    if reader.host == "cursor" and path.parent.name == stem_of(path):
        yield from files_under(path.parent / "subagents", ".jsonl")
    elif reader.host == "gemini":
        short_id = stem_of(path).rpartition("-")[2]
        if len(short_id) == 8 and short_id.isalnum():
            yield from sorted(path.parent.glob(f"{short_id}*/*.json*"))
