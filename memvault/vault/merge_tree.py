"""Merges two states of the whole vault: pairs renamed notes, and turns every clash into a conflict copy."""

import hashlib
from collections.abc import Callable
from pathlib import PurePosixPath

from memvault.files import decode
from memvault.vault import frontmatter, layout, merge_note
from memvault.vault.repository import FILE_MODE, Entry, Tree


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def conflict_copy(path: str, data: bytes) -> tuple[str, bytes]:
    """Named by its content, so that every machine makes the same copy."""
    copy = layout.conflict_path(path, blob_id(data))
    return copy, merge_note.as_conflict_copy(data, copy) if layout.is_note(path) else data


class Blobs:
    """The repository's file contents, and new ones that aren't in it yet."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self.new: dict[str, bytes] = {}

    def add(self, data: bytes) -> Entry:
        entry = Entry(FILE_MODE, blob_id(data))
        self.new[entry.blob] = data
        return entry

    def read(self, entry: Entry) -> bytes:
        if entry.blob in self.new:
            return self.new[entry.blob]
        return entry.blob.encode() if entry.mode == "160000" else self._read(entry.blob)


def merge(base: Tree, one: Tree, other: Tree, blobs: Blobs, one_wins: bool = False) -> Tree:
    result = _Result(blobs, one_wins)
    moves = [_moves(base, side, blobs) for side in (one, other)]
    for path, old in base.items():
        places = [moved.get(path, path) for moved in moves]
        first, second = one.get(places[0]), other.get(places[1])
        place = min((place for place in places if place != path), default=path)
        if first and second:
            result.combine(place, old, first, second)
        elif (kept := first or second) and (kept != old or place != path):
            result.place(place, kept)  # an edit outlives a deletion
    for side, moved in zip((one, other), moves, strict=True):
        for path in sorted(side.keys() - base.keys() - set(moved.values())):
            result.place(path, side[path])
    return result.finished()


def _moves(base: Tree, side: Tree, blobs: Blobs) -> dict[str, str]:
    """Old path to new, for files with the same id or, lacking one, the same content."""

    def identity(path: str, entry: Entry) -> object:
        if layout.is_note(path):
            found = frontmatter.parse(decode(blobs.read(entry))).identity
            if found[0]:
                return found
        return entry.blob

    gone = {identity(path, entry): path for path, entry in sorted(base.items()) if path not in side}
    moves = {}
    for path in sorted(side.keys() - base.keys()) if gone else ():
        if old := gone.pop(identity(path, side[path]), None):
            moves[old] = path
    return moves


class _Result:
    def __init__(self, blobs: Blobs, one_wins: bool) -> None:
        self._blobs = blobs
        self._one_wins = one_wins
        self._tree: Tree = {}

    def place(self, path: str, entry: Entry) -> None:
        if path in self._tree:
            self.combine(path, None, self._tree.pop(path), entry)
        else:
            self._tree[path] = entry

    def combine(self, path: str, old: Entry | None, first: Entry, second: Entry) -> None:
        if second.blob == first.blob or second == old:
            return self.place(path, first)
        if first == old:
            return self.place(path, second)
        read = self._blobs.read
        versions = read(first), read(second)
        mergeable = layout.is_note(path)
        if mergeable and old is None:  # two notes that merely share a name stay two notes
            mergeable = len({frontmatter.parse(decode(data)).identity for data in versions}) == 1
        merged = merge_note.merge(read(old) if old else None, *versions, mergeable, self._one_wins)
        self.place(path, self._blobs.add(merged.data))
        if merged.loser is not None:
            copy, data = conflict_copy(path, merged.loser)
            self._tree[copy] = self._blobs.add(data if mergeable else merged.loser)
        return None

    def finished(self) -> Tree:
        """A file gives way to a folder of the same name."""
        folders = {path.rpartition("/")[0] for path in self._tree}
        folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
        return {
            layout.conflict_path(path, entry.blob) if path in folders else path: entry
            for path, entry in self._tree.items()
        }
