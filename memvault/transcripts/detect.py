"""Finds the transcripts at a path that the user named, and tells from their content which host wrote them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from memvault.errors import MemvaultError
from memvault.events import Reading, Session
from memvault.transcripts import READERS, Reader
from memvault.transcripts.common import database, documents, jsonl
from memvault.transcripts.common.folders import files_under
from memvault.transcripts.common.packed import plain_name
from memvault.transcripts.common.reader import Head, unknown_format

_ENDINGS = (".jsonl", ".json", ".db")
_TELLING_LINES = 4  # enough to recognise most transcripts
_SKIPPED_FOLDERS = (".git", "node_modules")


def at(path: Path, hosts: Sequence[str] = ()) -> dict[Path, Reader]:
    """Return each transcript at or under `path` with its reader, limited to `hosts` if any are given.

    The named file and any `.jsonl` file are listed even if no reader knows them, so that reading reports the problem.
    """
    presumed = READERS[hosts[0]] if hosts else _UNKNOWN
    if path.is_dir():
        found, files = {}, _candidates(path)
    else:
        reader = recognise(path)
        found = {path: reader if reader and reader.host in (hosts or READERS) else presumed}
        files = found[path].subagents(path)
    for file in files:
        if reader := recognise(file):
            if reader.host in (hosts or READERS):
                found[file] = reader
        elif plain_name(file.name).lower().endswith(".jsonl") or not os.path.isfile(file):
            found[file] = presumed
    return found


def _refuse(path: Path, reading: Reading) -> Iterator[Session]:
    """Raise for a file that no reader knows, unless its first record is still to be written."""
    with jsonl.opened(path) as file:
        if jsonl.header(file) is None:
            return iter(())
    raise unknown_format("it is no transcript of a host that memvault reads")


_UNKNOWN = Reader("unknown", list, lambda folder: iter(()), lambda path, head: False, _refuse)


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
    others = re.compile("|".join(reader.other_files for reader in READERS.values() if reader.other_files))
    skipped = {*_SKIPPED_FOLDERS, *(name for reader in READERS.values() for name in reader.skipped_folders)}
    signs = [sign for reader in READERS.values() for sign in reader.home_signs.items()]

    def prune(folders: list[str], names: list[str]) -> None:
        folders[:] = [name for name in folders if name not in skipped]
        kept = {name for sign, subfolders in signs if sign in names for name in subfolders}
        if kept & set(folders):
            folders[:], names[:] = [name for name in folders if name in kept], []

    for file in files_under(folder, "", prune=prune):
        name = plain_name(str(file))
        is_lost_folder = "." not in file.name and not os.path.exists(file)
        if name.lower().endswith(_ENDINGS) or others.search(name) or is_lost_folder or os.path.isdir(file):
            yield file
