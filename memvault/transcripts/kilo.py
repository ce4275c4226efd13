"""Reads Kilo's sessions: a database in opencode's format, and before version 7 tasks in Cline's."""

from collections.abc import Iterator
from pathlib import Path

from memvault.events import Reading, Session
from memvault.system.host_folders import in_homes, named_by
from memvault.transcripts import opencode
from memvault.transcripts.common import database, tasks
from memvault.transcripts.common.reader import Head, Reader

_EXTENSION = "kilocode.kilo-code"


def _folders() -> list[Path]:
    homes = named_by("XDG_DATA_HOME", "kilo") + in_homes(".local", "share", "kilo")
    return [*homes, *tasks.folders(_EXTENSION), *in_homes(".kilocode", "cli", "global", "tasks")]


def _find(folder: Path) -> Iterator[Path]:
    yield from sorted(folder.glob("kilo*.db"))  # each release channel has its own
    yield from tasks.find(folder)


def _recognises(path: Path, head: Head) -> bool:
    if head.tables:
        return "kilo_board" in head.tables or path.match("kilo*.db")
    return tasks.is_task(path) and bool({_EXTENSION, ".kilocode"} & set(path.parts))


def _read(path: Path, reading: Reading) -> Iterator[Session]:
    if tasks.is_task(path):
        yield from tasks.read("kilo", path, reading)
        return
    for session in opencode.READER.read(path, reading):
        session.host = "kilo"
        yield session


READER = Reader("kilo", _folders, _find, _recognises, _read, stamp=database.stamp)
