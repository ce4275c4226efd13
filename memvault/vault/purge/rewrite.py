"""Copies history and tags without the purged text. No ref moves here.

The copy is exact but for that text, dates and authors included. So a machine that rewrites its own copy of the old
history arrives at the very commits that the purging machine pushed, and an ordinary merge does the rest.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.remote import copy_of
from memvault.vault.git.repository import SUBMODULE_MODE, Entry, Repository
from memvault.vault.layout import PURGED
from memvault.vault.purge.purge_records import path_hash
from memvault.vault.purge.scrubber import Scrubber

_CHANGE = re.compile(r":\d+ (\d+) \w+ (\w+) (\w)")
_PERSON_LINE = re.compile(rb"^(author|committer) (.*)( <.*> \d+ [+-]\d+)$", re.MULTILINE)
_TAG_SIGNATURE = re.compile(
    rb"^-----BEGIN (?:PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----\n.*", re.MULTILINE | re.DOTALL
)


@dataclass
class _Commit:
    id: str
    parents: list[str]
    changes: list[tuple[str, Entry | None]] = field(default_factory=list)  # against the first parent


class History:
    """The commits that are reachable from `tips` but not from `clean`, and which of them need rewriting."""

    def __init__(
        self,
        repository: Repository,
        scrubber: Scrubber,
        tips: Sequence[str],
        clean: Sequence[str] = (),
        dropped: Mapping[str, frozenset[str]] | None = None,
    ) -> None:
        """`dropped` has, for each purge record, the hashes of the paths to remove from the commits that lack it."""
        self._repository = repository
        self._scrubber = scrubber
        self._commits = self._read(tips, clean) if tips else []
        self._emptied = self._drop_files(dropped) if dropped else set()
        files = dict.fromkeys((path, entry) for commit in self._commits for path, entry in commit.changes)
        for path, entry in files:
            scrubber.learn(os.fsencode(path))
            if entry and entry.mode != SUBMODULE_MODE:
                scrubber.learn(repository.read(entry.blob))
        for commit in self._commits:
            scrubber.learn(repository.read(commit.id))
        self._dirty = {
            (path, entry)
            for path, entry in files
            if entry and entry.mode != SUBMODULE_MODE and self._content(path, entry) != repository.read(entry.blob)
        }
        self.rewritten: dict[str, _Commit] = {}
        for commit in self._commits:
            if self.rewritten.keys() & commit.parents or commit.id in self._emptied or self._holds_text(commit):
                self.rewritten[commit.id] = commit

    @property
    def first_rewritten(self) -> list[str]:
        """Return the rewritten commits that have no rewritten parent. All the others descend from these."""
        return [commit.id for commit in self.rewritten.values() if not self.rewritten.keys() & commit.parents]

    def rewrite(self) -> dict[str, str]:
        """Write the scrubbed commits, and return each old commit's new id."""
        marks: dict[str, str] = {}
        with building_commits(self._repository) as builder:
            for commit in self.rewritten.values():
                for path, entry in commit.changes:
                    if entry is None:
                        builder.delete(self._scrubber.path(path))
                    elif (path, entry) in self._dirty:
                        builder.put(self._scrubber.path(path), self._content(path, entry), entry.mode)
                    else:
                        builder.link(self._scrubber.path(path), entry)
                parents = list(dict.fromkeys(marks.get(parent, parent) for parent in commit.parents))
                marks[commit.id] = builder.add_commit(*self._description(commit, scrubbed=True), parents)
            return dict(zip(marks, builder.finish(), strict=True)) if marks else {}

    def _drop_files(self, dropped: Mapping[str, frozenset[str]]) -> set[str]:
        """Take the dropped files out of the commits' changes, and return the commits that had any."""
        known: dict[str, set[str]] = {}  # the records that each commit has or descends from
        emptied = set()
        for commit in self._commits:
            for parent in (each for each in commit.parents if each not in known):
                known[parent] = set(self._repository.tree(parent, PURGED))
            added = {path for path, _ in commit.changes if path in dropped}
            known[commit.id] = added.union(*(known[parent] for parent in commit.parents))
            due = [paths for record, paths in dropped.items() if record not in known[commit.id]]
            kept = [change for change in commit.changes if not any(path_hash(change[0]) in paths for paths in due)]
            if kept != commit.changes:
                commit.changes = kept
                emptied.add(commit.id)
        return emptied

    def _content(self, path: str, entry: Entry) -> bytes:
        return self._scrubber.content(path, self._repository.read(entry.blob))

    def _holds_text(self, commit: _Commit) -> bool:
        in_files = any(
            change in self._dirty or self._scrubber.path(change[0]) != change[0] for change in commit.changes
        )
        return in_files or self._description(commit, scrubbed=True) != self._description(commit, scrubbed=False)

    def _description(self, commit: _Commit, scrubbed: bool) -> tuple[bytes, bytes]:
        """Return a commit's author and committer lines, and its message."""
        header, _, message = self._repository.read(commit.id).partition(b"\n\n")
        people = b"".join(match[0] + b"\n" for match in _PERSON_LINE.finditer(header))
        return people, self._scrubber.content("", message) if scrubbed else message

    def _read(self, tips: Sequence[str], clean: Sequence[str]) -> list[_Commit]:
        """Return the commits with their changes, parents first."""
        listing = self._repository.run("rev-list", "--topo-order", "--reverse", "--parents", *tips, "--not", *clean)
        commits = {ids[0]: _Commit(ids[0], ids[1:]) for line in listing.splitlines() if (ids := line.split())}
        with tempfile.TemporaryFile() as pairs:
            pairs.writelines(" ".join([commit.id, *commit.parents[:1]]).encode() + b"\n" for commit in commits.values())
            pairs.seek(0)
            output = self._repository.run("diff-tree", "--stdin", "-r", "-z", "--root", "--no-renames", stdin=pairs)
        fields = iter(filter(None, output.split("\0")))
        changes: list[tuple[str, Entry | None]] = []
        for item in fields:
            if change := _CHANGE.match(item):
                changes.append((next(fields), None if change[3] == "D" else Entry(change[1], change[2])))
            else:
                changes = commits[item].changes
        return list(commits.values())


def remote_updates(
    repository: Repository, scrubber: Scrubber, renewed: Mapping[str, str], refs: Iterable[str]
) -> dict[str, str]:
    """Return the new target of each of a remote's fetched refs that must move."""
    targets = {ref: renewed_target(repository, scrubber, renewed, copy_of(ref)) for ref in refs}
    return {ref: target for ref, target in targets.items() if target}


def renewed_target(repository: Repository, scrubber: Scrubber, renewed: Mapping[str, str], ref: str) -> str:
    """Return a ref's new target, or empty if it can stay. `renewed` maps old commits to new ones."""
    old = repository.run("rev-parse", "--verify", ref)
    new = _renewed(repository, scrubber, renewed, old)
    return "" if new == old else new


def _renewed(repository: Repository, scrubber: Scrubber, renewed: Mapping[str, str], name: str) -> str:
    """Return the new id of a commit or annotated tag. A tag is copied if its message or target changes."""
    data = repository.read(name)
    if not data.startswith(b"object "):
        return renewed.get(name, name)
    header, _, signed = data.partition(b"\n\n")
    first, _, rest = header.partition(b"\n")
    target, message = first.split()[1].decode(), _TAG_SIGNATURE.sub(b"", signed)  # no signature would fit the copy
    scrubber.learn(message)
    new_target, new_message = _renewed(repository, scrubber, renewed, target), scrubber.content("", message)
    if (new_target, new_message) == (target, message):
        return name
    with tempfile.TemporaryFile() as file:
        file.write(b"object %s\n%s\n\n%s" % (new_target.encode(), rest, new_message))
        file.seek(0)
        return repository.run("hash-object", "-t", "tag", "-w", "--stdin", stdin=file)
