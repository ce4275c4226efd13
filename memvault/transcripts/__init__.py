"""One reader per host: transcript files in, sessions out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from memvault.model import Reading, Session
from memvault.transcripts import claude_code


@dataclass(frozen=True)
class Reader:
    find: Callable[[Path], Iterator[Path]]
    read: Callable[[Path, Reading], Iterator[Session]]


READERS = {claude_code.HOST: Reader(claude_code.find, claude_code.read)}
