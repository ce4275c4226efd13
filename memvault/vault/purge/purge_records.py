"""What a purge leaves in the vault: fingerprints of the text, and a way to recognise the history that held it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from memvault.errors import Unparsable
from memvault.files import decode
from memvault.redact.values import Secret
from memvault.text import digest
from memvault.vault.git.repository import Repository
from memvault.vault.layout import PURGED

if TYPE_CHECKING:
    from memvault.redact.fingerprints import Fingerprint

# Only the end of a commit's id is stored: enough to recognise it, but useless for fetching it from a host.
_ID_END = 16
# A release that knows no `drop` lines would push the old history back. It stops at this fingerprint, which it can't
# read, and names the record's file.
_STOPS_OLD_RELEASES = "-"
DROPPING_SUFFIX = "-needs-a-newer-memvault"


@dataclass(frozen=True)
class Record:
    texts: tuple[str, ...] = ()  # fingerprints
    old_commits: tuple[str, ...] = ()  # the first commits that were rewritten; all old history descends from one
    dropped: tuple[str, ...] = ()  # hashes of the paths that no earlier commit keeps

    def encode(self) -> bytes:
        lines = [*(f"text {text}" for text in self.texts), *(f"old {commit[-_ID_END:]}" for commit in self.old_commits)]
        if self.dropped:
            lines += [f"text {_STOPS_OLD_RELEASES}", *(f"drop {path}" for path in self.dropped)]
        return "".join(f"{line}\n" for line in lines).encode()

    @classmethod
    def parse(cls, data: bytes) -> "Record":
        lines = [line.strip().partition(" ") for line in decode(data).splitlines()]
        texts = tuple(rest for word, _, rest in lines if word == "text" and rest != _STOPS_OLD_RELEASES)
        old_commits = tuple(rest for word, _, rest in lines if word == "old")
        return cls(texts, old_commits, tuple(rest for word, _, rest in lines if word == "drop"))


Records = dict[str, Record]  # by path; paths sort in the order of the purges


def in_commit(repository: Repository, commit: str) -> Records:
    """Return the purge records that a commit holds."""
    tree = repository.tree(commit, PURGED) if commit else {}
    return {path: Record.parse(repository.read(entry.blob)) for path, entry in tree.items() if path.endswith(".txt")}


def fingerprints(records: Records) -> list["Fingerprint"]:
    """Return the fingerprints of all purged texts, in the order of the purges."""
    from memvault.redact.fingerprints import Fingerprint  # numpy, which most vaults' captures can do without

    found = []
    for path in sorted(records):
        try:
            found += [Fingerprint.parse(text) for text in records[path].texts]
        except ValueError:
            raise Unparsable(f"{path} in the vault is damaged", "Restore it from git.") from None
    return found


def dropped(records: Records) -> dict[str, frozenset[str]]:
    """Return the hashes of the paths that each record removes from the history before it."""
    return {path: frozenset(record.dropped) for path, record in records.items() if record.dropped}


def path_hash(path: str) -> str:
    return digest("path", path, length=16)


def holds_old_history(repository: Repository, records: Records, tips: Iterable[str]) -> bool:
    """Return True if any of `tips` descends from a commit that a purge replaced."""
    ends = {end for record in records.values() for end in record.old_commits}
    commits = [tip for tip in tips if tip]
    if not ends or not commits:
        return False
    return any(line[-_ID_END:] in ends for line in repository.run("rev-list", *commits).split())


class PurgedText:
    """A redaction rule that finds purged text. It reloads the vault's purge records when they change."""

    def __init__(self, root: Path) -> None:
        self._folder = root / PURGED
        self._name = str(self._folder)
        self._stamp = 0
        self._fingerprints: list[Fingerprint] = []

    def __call__(self, text: str) -> Iterator[Secret]:
        if not os.access(self._name, os.F_OK):  # this runs for every text, and is cheaper than an exception
            return
        try:
            stamp = self._folder.stat().st_mtime_ns
        except OSError:
            return
        from memvault.redact.fingerprints import Letters

        if stamp != self._stamp:
            records = {f"{PURGED}/{file.name}": Record.parse(file.read_bytes()) for file in self._folder.glob("*.txt")}
            self._fingerprints, self._stamp = fingerprints(records), stamp
        letters = Letters(text)
        for fingerprint in self._fingerprints:
            yield from (Secret(start, end, "purged") for start, end in fingerprint.find(letters))
