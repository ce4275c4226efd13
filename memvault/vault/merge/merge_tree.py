"""Merges two states of the whole vault: pairs renamed notes, and turns every clash into a conflict copy."""

from collections.abc import Callable
from pathlib import PurePosixPath

from memvault.files import decode
from memvault.text import digest
from memvault.vault import layout, markers
from memvault.vault.conflict_copies import blob_id, conflict_copy
from memvault.vault.git.repository import FILE_MODE, SUBMODULE_MODE, Entry, Tree
from memvault.vault.merge import merge_note
from memvault.vault.notes import frontmatter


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
        return entry.blob.encode() if entry.mode == SUBMODULE_MODE else self._read(entry.blob)


def merge(base: Tree, one: Tree, other: Tree, blobs: Blobs, one_wins: bool = False) -> Tree:
    """Return the tree that has both sides' changes to `base`. New file contents are added to `blobs`."""
    result = _Result(blobs, one_wins)
    sides = [_Side(base, tree, blobs) for tree in (one, other)]
    for path, old in base.items():
        places = [side.moved.get(path, path) for side in sides]
        first, second = (side.tree.get(place) for side, place in zip(sides, places, strict=True))
        place = min((place for place in places if place not in (path, "")), default=path)
        if first and second:
            result.combine(place, old, first, second)
        elif (kept := first or second) and (kept != old or place != path):
            # An edit outlives a deletion, but not `forget`. A note with an id is left to its marker.
            marker, deleter = markers.path_of(layout.id_by_path(path)), other if first else one
            if marker in base or marker not in deleter or _was_pruned(marker, deleter):
                result.place(place, kept)
    twins = _twins(sides[0], sides[1], blobs)
    for side in sides:
        for path in side.added:
            result.place(twins.get(path, path), side.tree[path])
    return result.finished()


def _was_pruned(marker: str, tree: Tree) -> bool:
    """Return True if a marker comes with a cut-off, and so from pruning."""
    return any(path.startswith(f"{marker.removesuffix('.txt')}-") for path in tree)


def _twins(one: "_Side", other: "_Side", blobs: Blobs) -> dict[str, str]:
    """Return one path for each session file that both sides began under different titles, as cloned machines can."""
    ours, theirs = (
        {path.rpartition("-")[2]: path for path in sorted(paths) if path.startswith("sessions/")}
        for paths in (set(one.added) - set(other.added), set(other.added) - set(one.added))
    )
    twins = {}
    for ending in ours.keys() & theirs.keys():
        first, second = ours[ending], theirs[ending]
        if merge_note.is_one_capture(decode(blobs.read(one.tree[first])), decode(blobs.read(other.tree[second]))):
            twins[max(first, second)] = min(first, second)
    return twins


def _identity(path: str, entry: Entry, blobs: Blobs) -> tuple[str, str] | None:
    """Return a note's id and part, or None if the file has no id."""
    found = frontmatter.parse_bytes(blobs.read(entry)).identity if layout.is_note(path) else None
    return found if found and found[0] else None


class _Side:
    """One side's moves, deletions and additions. Files are followed by id or, lacking one, by unchanged content."""

    def __init__(self, base: Tree, tree: Tree, blobs: Blobs) -> None:
        self.tree = tree
        replaced = set()  # the path is still there, but holds another note
        changed = [path for path in base.keys() & tree.keys() if base[path] != tree[path]]
        for path in changed:
            before, after = (_identity(path, each[path], blobs) for each in (base, tree))
            if before and after and before != after:
                replaced.add(path)
        self.moved = dict.fromkeys(sorted(base.keys() - tree.keys() | replaced), "")  # the new path; empty if deleted
        gone = {_identity(path, base[path], blobs) or base[path].blob: path for path in self.moved}
        self.added = []
        for path in sorted(tree.keys() - base.keys() | replaced):
            if gone and (old := gone.pop(_identity(path, tree[path], blobs) or tree[path].blob, None)):
                self.moved[old] = path
            else:
                self.added.append(path)


class _Result:
    def __init__(self, blobs: Blobs, one_wins: bool) -> None:
        self._blobs = blobs
        self._one_wins = one_wins
        self._tree: Tree = {}

    def place(self, path: str, entry: Entry) -> None:
        """Add a file to the result. If its path is taken, merge the two or give one another name."""
        present = self._tree.pop(path, entry)
        identities = [_identity(path, each, self._blobs) for each in (present, entry)] if present != entry else []
        if len(set(identities)) < 2:
            self.combine(path, None, present, entry)
            return
        # Two notes that merely share a name stay two notes. One with no id keeps the name, which is its identity.
        sort_keys = [identity or ("", "") for identity in identities]
        (_, kept), (identity, renamed) = sorted(zip(sort_keys, (present, entry), strict=True))
        self._tree[path] = kept
        self.place(f"{path[:-3]} {digest(*identity, length=6)}{path[-3:]}", renamed)

    def combine(self, path: str, old: Entry | None, first: Entry, second: Entry) -> None:
        """Merge two versions of one file into the result, with a conflict copy if they clash."""
        if second.blob == first.blob or old in (first, second):
            entry = second if first == old else first
        elif path.startswith(f"{layout.LEDGERS}/") and layout.is_bookkeeping(path):
            entry = self._blobs.add(merge_note.merge_ledger(self._blobs.read(first), self._blobs.read(second)))
        else:
            read = self._blobs.read
            base = read(old) if old else None
            merged = merge_note.merge(base, read(first), read(second), layout.is_note(path), self._one_wins)
            entry = self._blobs.add(merged.data)
            if merged.loser is not None:
                copy, data = conflict_copy(path, merged.loser)
                self._tree[copy] = self._blobs.add(data)
        if path in self._tree:
            self.place(path, entry)
        else:
            self._tree[path] = entry

    def finished(self) -> Tree:
        """Return the merged tree. A file with the same path as a folder gets a conflict name."""
        folders = {path.rpartition("/")[0] for path in self._tree}
        folders |= {str(parent) for folder in folders for parent in PurePosixPath(folder).parents}
        return {
            layout.conflict_path(path, entry.blob) if path in folders else path: entry
            for path, entry in self._tree.items()
        }
