"""Applies git's clean and smudge filters to attachments, and refuses a vault whose notes are filtered.

Merging, history and purge read notes straight from git's objects, so notes must be stored as they are. A filter's
command comes only from the user's git config, and it is git that runs it.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from memvault.errors import GitError, UsageError
from memvault.files import can_exist, read_if_present, write_atomic
from memvault.vault import layout
from memvault.vault.git import lfs
from memvault.vault.git.repository import Entry, Repository, Tree

ENCRYPTED = b"\0GITCRYPT\0"  # how a file that git-crypt encrypted begins


class NotesFiltered(GitError):
    """A note has a git filter."""


class Filters:
    """The filters that git's attributes give to some paths. Raises NotesFiltered if a note among them has one.

    `place` holds git options that take the attributes from another folder than the vault.
    """

    def __init__(self, repository: Repository, paths: Iterable[str], place: tuple[str, ...] = ()) -> None:
        self._repository = repository
        self._place = place
        self._found: dict[str, tuple[str, str]] = {}  # each filtered path's filter, and the path that has the attribute
        paths = [path for path in paths if not {"", ".", ".."} & set(path.split("/"))]
        names = self._names({*paths, *map(layout.original_of, paths)}) if paths else {}
        for path in sorted(paths) if names else ():
            # A conflict copy is as secret, or as large, as its original.
            named = path if path in names else layout.original_of(path)
            if named in names:
                if not is_attachment(path):
                    raise _refusal(path, names[named])
                self._found[path] = names[named], named

    def __contains__(self, path: str) -> bool:
        return path in self._found

    def clean(self, path: str, data: bytes) -> tuple[bytes | None, str]:
        """Return the bytes that git stores for a file, or None and the reason why it can't be committed."""
        if path not in self._found:
            return data, ""
        name, named = self._found[path]
        if lfs.is_pointer(data) or data.startswith(ENCRYPTED):
            is_harmless = self._repository.read_committed(path) in (None, data)
            return (data, "") if is_harmless else (None, f"it holds what the git filter {name} stores, not the file")
        if not self._is_defined(name, "clean"):
            return None, f"its git filter {name} isn't set up on this machine"
        try:
            blob = self._run(name, "hash-object", "-w", "--stdin", f"--path={named}", data=data)
        except GitError as error:
            return None, f"its git filter {name} failed: {error.cause}"
        return self._repository.read(blob.decode().strip()), ""

    def smudge(self, path: str, stored: bytes) -> bytes:
        """Return the file for the bytes that git stores. Raise GitError if this machine can't make it."""
        if path not in self._found:
            return stored
        name, named = self._found[path]
        if lfs.is_pointer(stored):  # its filter would use the network, under the write lock
            return lfs.content_of(self._repository, path, stored)
        if self._is_defined(name, "smudge"):
            blob = self._repository.pipe("hash-object", "-w", "--stdin", "--no-filters", data=stored).decode().strip()
            return self._run(name, "cat-file", "--filters", f"--path={named}", blob)
        if stored.startswith(ENCRYPTED):
            remedy = "Run `git-crypt unlock` in the vault, then run `memvault sync`."
            raise GitError(f"{path} is encrypted with git-crypt, and this machine has no key", remedy)
        return stored

    def _names(self, paths: set[str]) -> dict[str, str]:
        """Return the name of the filter of each path that has one."""
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        output = self._repository.pipe("check-attr", "-z", "--stdin", "filter", data=listed, options=self._place)
        words = os.fsdecode(output).split("\0")
        pairs = zip(words[::3], words[2::3], strict=False)
        return {path: name for path, name in pairs if name not in ("unspecified", "unset", "set", "")}

    def _is_defined(self, name: str, direction: str) -> bool:
        return any(self._repository.config(f"filter.{name}.{key}") for key in (direction, "process"))

    def _run(self, name: str, command: str, *arguments: str, data: bytes = b"") -> bytes:
        # Unless a filter is required, git goes on with the unfiltered bytes when it fails.
        options = *self._place, "-c", f"filter.{name}.required=true"
        return self._repository.pipe(command, *arguments, data=data, options=options)


def require_plain_notes(repository: Repository, paths: Iterable[str]) -> None:
    """Raise NotesFiltered if a note among the paths has a filter."""
    Filters(repository, paths)


@contextmanager
def filters_in(repository: Repository, commit: str) -> Iterator[Filters]:
    """Yield the filters of a commit's files, by its own `.gitattributes` and not those in the vault's folder."""
    tree = repository.tree(commit)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        write_atomic(folder / ".gitattributes", b"", is_durable=False)  # or git would take the one in its index
        for path, entry in tree.items():
            if is_attributes(path) and entry.is_file and can_exist(folder, path):
                try:
                    write_atomic(layout.inside(folder, path), repository.read(entry.blob), is_durable=False)
                except UsageError:
                    continue
        yield Filters(repository, tree, ("-C", str(folder), f"--git-dir={repository.git_dir}", "--work-tree=."))


def is_attachment(path: str) -> bool:
    return not layout.is_note(path) and not layout.is_bookkeeping(path)


def is_attributes(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitattributes"


def as_on_disk(
    repository: Repository, commit: str, paths: set[str], old: Tree, new: Tree, add: Callable[[bytes], Entry]
) -> tuple[Tree, Tree]:
    """Return two trees in which the filtered files among `paths` have their real content, not what git stores.

    `old` is checked out, and `new` is from `commit`. `add` makes an entry for some content.
    """

    def smudged(filters: Filters) -> Tree:
        filtered = (path for path in paths if path in filters and path in new)
        return new | {path: add(filters.smudge(path, repository.read(new[path].blob))) for path in filtered}

    if any(map(is_attributes, paths)):
        with filters_in(repository, commit) as incoming:
            new = smudged(incoming)
        present = Filters(repository, filter(is_attachment, paths))
    else:
        new = smudged(present := Filters(repository, paths))
    unchanged: Tree = {}
    for path in paths:
        data = read_if_present(repository.root / path) if path in present and path in old else None
        if data is not None and present.clean(path, data)[0] == repository.read(old[path].blob):
            unchanged[path] = add(data)
    return old | unchanged, new


def _refusal(path: str, name: str) -> NotesFiltered:
    cause = f"git's attributes put the filter {name} on {path}, and memvault can't commit or sync filtered notes"
    remedy = (
        "Notes are still saved in the folder. Commit, pull and push them with plain git, "
        "or take the filter off the notes and run `git add --renormalize .` in the vault."
    )
    return NotesFiltered(cause, remedy)
