"""The files in `forgotten/` and `excluded/`, which keep a note out of the vault on every machine.

They hold only ids and hashes. `docs/vault-format.md` describes their names.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memvault.files import decode, read_if_present
from memvault.model import known_to_host
from memvault.patterns import lazy
from memvault.policy import Mark
from memvault.text import digest
from memvault.vault.layout import DISMISSED, EXCLUDED, FORGOTTEN

FOLDERS = (FORGOTTEN, EXCLUDED)

_ID = lazy(r"[0-9a-f]{12}")
_CUT_OFF = lazy(r"([0-9a-f]{12})-(\d{1,12})-[0-9a-f]+")
_HISTORY = lazy(r"([0-9a-f]{12})-history-(\d{1,12})-[0-9a-f]+")
_MOVED = "-moved"
_LATEST = 2**34  # Unix time; a name may state one that no date can hold


class CutOff(NamedTuple):
    """Where a note had ended when it was pruned for its age."""

    ended: int  # Unix time
    path: str  # of the file that lists its events' keys


class History(NamedTuple):
    """The events of a forgotten or excluded session, by which a fork of it is recognised."""

    note_id: str
    private_id: str
    keys: set[str]


@dataclass(frozen=True)
class Markers:
    """The names, without `.txt`, of the markers that a vault had when it was read."""

    root: Path
    forgotten: frozenset[str]
    excluded: frozenset[str]

    @classmethod
    def read(cls, root: Path) -> "Markers":
        return cls(root, _names_in(root / FORGOTTEN), _names_in(root / EXCLUDED))

    def marks_of(self, note_id: str) -> Mark:
        """Return the marks that markers give to the note with this id."""
        name, marks = name_of(note_id), Mark.NONE
        if name in self.forgotten:
            marks |= Mark.FORGOTTEN
        if name in self.excluded:
            marks |= Mark.EXCLUDED
        return marks

    def paths(self) -> set[str]:
        return {f"{FORGOTTEN}/{name}.txt" for name in self.forgotten} | {
            f"{EXCLUDED}/{name}.txt" for name in self.excluded
        }

    @cached_property
    def cut_offs(self) -> dict[str, CutOff]:
        """Return the latest cut-off of each note that was pruned and has not been forgotten for good since, by id."""
        matches = filter(None, map(_CUT_OFF.fullmatch, sorted(self.forgotten)))
        return {
            match[1]: CutOff(int(match[2]), f"{FORGOTTEN}/{match[0]}.txt")
            for match in sorted(matches, key=lambda match: int(match[2]))
            if final_id(match[1]) not in self.forgotten
        }

    @cached_property
    def forgotten_for_good(self) -> frozenset[str]:
        """Return the names of the notes that were forgotten, and not only pruned."""
        return frozenset(name for name in self.forgotten if "-" not in name and name not in self.cut_offs)

    @cached_property
    def moved(self) -> frozenset[str]:
        """Return the names of the notes that are marked as forgotten only because they went to another vault."""
        return frozenset(name.removesuffix(_MOVED) for name in self.forgotten if name.endswith(_MOVED))

    def histories(self, started: int) -> list[History]:
        """Return the histories of the sessions that began at a Unix time."""
        found = []
        for note_id, path in self._history_files.get(str(started), ()):
            private, *keys = self.words_in(path) or [""]
            found.append(History(note_id, private, set(keys)))
        return found

    def words_in(self, path: str) -> list[str]:
        return decode(read_if_present(self.root / path) or b"").split()

    @cached_property
    def _history_files(self) -> dict[str, list[tuple[str, str]]]:
        files: dict[str, list[tuple[str, str]]] = {}
        for folder, names in ((FORGOTTEN, self.forgotten), (EXCLUDED, self.excluded)):
            for match in filter(None, map(_HISTORY.fullmatch, names)):
                if match[1] in names:  # older releases leave the history behind when they undo an exclusion
                    files.setdefault(match[2], []).append((match[1], f"{folder}/{match[0]}.txt"))
        return files


@dataclass(frozen=True)
class SharedMarkers(Markers):
    """A vault's markers, with those of the machine's other vaults."""

    roots: tuple[Path, ...]

    @classmethod
    def of(cls, own: Markers, others: list[Markers], is_captured: Callable[[str], bool]) -> "SharedMarkers":
        """Return a vault's markers joined with the others'.

        Theirs don't count for a note that they moved away, or for a forgotten copy of a session that this vault has.
        """
        forgotten = {
            name for each in others for name in each.forgotten if (about := id_in(name)) not in each.moved
            if not is_captured(about)
        }  # fmt: skip
        excluded = own.excluded.union(*(each.excluded for each in others))
        return cls(own.root, own.forgotten | forgotten, excluded, (own.root, *(each.root for each in others)))

    def words_in(self, path: str) -> list[str]:
        return decode(next(filter(None, (read_if_present(root / path) for root in self.roots)), b"")).split()


def name_of(note_id: str) -> str:
    """Return the name of a note's marker. An id that a person chose is hashed: it may not suit a file name."""
    return note_id if _ID.fullmatch(note_id) else digest(note_id)


def path_of(note_id: str, folder: str = FORGOTTEN) -> str:
    return f"{folder}/{name_of(note_id)}.txt"


def moved_path(note_id: str) -> str:
    """Return the path of the marker which says that a forgotten note has only gone to another vault."""
    return f"{FORGOTTEN}/{name_of(note_id)}{_MOVED}.txt"


def id_in(path: str) -> str:
    """Return the name of the note that a marker, cut-off or history is about."""
    return path.rpartition("/")[2].removesuffix(".txt").partition("-")[0]


def start_in(path: str) -> datetime | None:
    """Return when the session of a history began, or None for any other path."""
    match = _HISTORY.fullmatch(path.rpartition("/")[2].removesuffix(".txt"))
    return datetime.fromtimestamp(min(int(match[2]), _LATEST), UTC) if match else None


def is_marker(path: str) -> bool:
    folder, _, name = path.partition("/")
    return folder in FOLDERS and name.endswith(".txt") and "/" not in name


def private_id(name: str) -> str:
    """Return the id that is marked when a private note goes, so that what was made from it stays private.

    `name` is a session's id as its host knows it, or any other note's id.
    """
    return digest("private", known_to_host(name))


def final_id(note_id: str) -> str:
    """Return the id that is marked when a note that outlived its pruning is forgotten after all."""
    return digest("final", name_of(note_id))


def cut_off_file(note_id: str, ended: int, keys: list[str]) -> tuple[str, bytes] | None:
    """Return the path and content of a cut-off, or None if the id or time can't be part of its name."""
    text = "".join(f"{key}\n" for key in sorted(keys))
    name = f"{name_of(note_id)}-{ended}-{digest(text, length=6)}"  # from the content, so two machines never clash
    return (f"{FORGOTTEN}/{name}.txt", text.encode()) if _CUT_OFF.fullmatch(name) else None


def history_file(folder: str, note_id: str, session_id: str, started: int, keys: list[str]) -> tuple[str, bytes]:
    """Return the path and content of a history. `started` is a Unix time."""
    text = "".join(f"{word}\n" for word in (private_id(session_id), *sorted(keys)))
    return f"{folder}/{name_of(note_id)}-history-{started}-{digest(text, length=6)}.txt", text.encode()


def dismissed_in(root: Path) -> frozenset[str]:
    """Return the ids of the lessons that the user has dismissed."""
    return _names_in(root / DISMISSED)


def _names_in(folder: Path) -> frozenset[str]:
    try:
        return frozenset(name[:-4] for name in os.listdir(folder) if name.endswith(".txt"))
    except OSError:
        return frozenset()
