"""Defines `Reader`, through which capture reads any host's transcripts, and helpers for writing one."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple

from memvault.errors import Unparsable
from memvault.events import Reading, Session
from memvault.transcripts.common import jsonl
from memvault.transcripts.common.jsonl import Record

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# A file with no messages and more than this in unknown records is in a format that we don't read.
UNKNOWN_BYTES = 2000
# Keys of a bookmark that capture understands.
SESSIONS = "sessions"  # the file holds many sessions: the state of each when it was last read
UNFINISHED = "unfinished"  # a reply was still being written: read again, even if the file doesn't change


class Head(NamedTuple):
    """The start of a file, from which readers recognise their format."""

    records: list[Record]  # the first lines, or the members of one JSON document
    tables: set[str]  # of a database


def stamp_of(path: Path) -> str:
    """Return a text that changes whenever the file does. It starts with the file's size."""
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def stamp_if_present(path: Path) -> str:
    try:
        return stamp_of(path)
    except (OSError, ValueError):
        return ""


@dataclass(frozen=True)
class Reader:
    host: str
    folders: Callable[[], list[Path]]  # where the host keeps transcripts
    find: Callable[[Path], Iterator[Path]]  # yields the transcripts in one of those folders
    recognises: Callable[[Path, Head], bool]
    read: Callable[[Path, Reading], Iterator[Session]]
    stamp: Callable[[Path], str] = stamp_of  # starts with the size, and changes when there may be more to read
    alias: Callable[[str], str] = str  # a folder's hash or slug, which is `cwd` when the path is unknown
    has_file_per_session: bool = False  # whose name ends with the session's id; such files can be read in any order
    # The rest is for a file or folder that the user names.
    subagents: Callable[[Path], Iterator[Path]] = lambda path: iter(())  # yields those of a transcript's session
    other_files: str = ""  # a pattern for the paths of its transcripts that end in neither .json, .jsonl nor .db
    skipped_folders: tuple[str, ...] = ()  # names of folders whose files only look like transcripts
    # A file by which the host's own folder is known, and the only subfolders of that which hold transcripts.
    home_signs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def first_session(self, path: Path) -> Session:
        """Return a transcript's first session, whose events can't be read. Raise StopIteration if it has none."""
        return next(self.read(path, Reading()))


def unknown_format(what: str) -> Unparsable:
    return Unparsable(f"unknown format: {what}", "It is tried again at every scan.")


def known_header(path: Path, file: IO[bytes], recognises: Callable[[Path, Head], bool], what: str) -> list[Record]:
    """Return the first records of a log, or none while nothing has been written.

    If `recognises` rejects them, raise an error that says that the file holds no `what`.
    """
    header = jsonl.header(file)
    if header is not None and not recognises(path, Head(header, set())):
        raise unknown_format(f"it holds no {what}")
    return header or []


def is_being_written(path: Path) -> bool:
    """Return True if an unfinished reply in this file may yet go on. After ten minutes it is taken as it is."""
    return abs(time.time() - path.stat().st_mtime) < 600


def modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
