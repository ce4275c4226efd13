"""Fetches from and pushes to an encrypted remote. To sync and purge it looks like a plain remote with one branch."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from memvault.errors import GitError
from memvault.files import write_atomic
from memvault.system.state import load_state
from memvault.text import digest
from memvault.vault.git import lfs
from memvault.vault.git.encrypted import bundles, checks, guard, keys, log
from memvault.vault.git.encrypted.checks import Seen
from memvault.vault.git.encrypted.errors import Damaged, WentBack
from memvault.vault.git.encrypted.log import Index
from memvault.vault.git.encrypted.mirror import Mirror
from memvault.vault.git.remote import ENCRYPTED_URL, Remote, copy_of, push_until_accepted
from memvault.vault.git.repository import Repository, Tree

_LFS_REMEDY = "Take its pattern out of .gitattributes, run `git add --renormalize .` in the vault, and commit."


class EncryptedRemote(Remote):
    """A remote that stores the vault's commits as encrypted bundles. Hold the sync lock to use it.

    `state` is the vault's local state folder, and `machine` returns this machine's id.
    """

    is_encrypted = True

    def __init__(
        self, repository: Repository, timeout: int, url: str, home: Path, state: Path, machine: Callable[[], str]
    ) -> None:
        super().__init__(repository, timeout)
        self._url = url
        self._machine = machine
        self._mirror = Mirror(state / "encrypted" / digest(url), url, repository, timeout)
        self._index = Index()  # as last fetched or pushed
        self._key = ""  # the one that opens it
        self.keyring = keys.Keyring(home, url)
        self.new_key = ""  # the key that `connect` made, for the user to be shown

    @property
    def url(self) -> str:
        return self._url

    @property
    def push_addresses(self) -> list[str]:
        return self._mirror.push_addresses()

    def not_among(self, agreed: list[str]) -> list[str]:
        return [address for address in self.push_addresses if address not in (agreed or [self.url])]

    def close(self) -> None:
        self._mirror.close()

    def connect(self, earlier_key: str = "") -> None:
        """Make this the vault's remote, if it is unused or a key opens it. Otherwise nothing is changed.

        An unused remote gets the key that this machine has for it, or the vault's `earlier_key`, or else a new one.
        """
        self._require_sendable(self._repository.head())
        self._mirror.fetch()
        self.keyring.earlier = earlier_key
        if self._mirror.is_unused() and not any(self.keyring.candidates()) and not self._seen().pushes:
            self.new_key = keys.generate()
            self.keyring.save(self.new_key)
        self._open()
        self.take_over()

    def take_over(self) -> None:
        """Make this the vault's remote, without trying it."""
        if self._repository.setting(ENCRYPTED_URL) != self.url:
            self._track("")  # what an earlier remote had says nothing of this one
            self._mirror.discard_others()
        guard.install(self._repository, self.url)

    def fetch(self) -> str:
        """Fetch, check and decrypt what is new. The remote names no branch, so this returns the vault's own."""
        guard.install(self._repository, self.url)
        self._mirror.fetch()
        self._open()
        self._unpack(self._index)
        self._note_state()
        return self._repository.branch()

    def fetch_tags(self) -> dict[str, str]:
        return {}

    def download_attachments(self, commit: str) -> None:
        raise GitError("a file was put in Git LFS, which an encrypted remote doesn't carry", _LFS_REMEDY)

    def other_branches(self) -> list[str]:
        return self._mirror.other_branches()

    def push(self, commit: str, branch: str) -> bool:
        """Add a bundle to the log, and compact the log if it is full."""
        self._require_sendable(commit)
        if (tip := self._index.tip) and self._repository.ask("merge-base", tip, commit) != tip:
            return False  # it would drop commits, which the host can't see and so can't refuse
        kept = self._index.bundles_to_keep()
        files = self._write(commit, kept, self._key)
        if kept < len(self._index.bundles):
            with suppress(GitError):  # a host that refuses forced pushes keeps the replaced bundles in its history
                return self._mirror.replace(files, kept) and self._pushed(self._key)
        return self._mirror.append(files) and self._pushed(self._key)

    def force_push(self, updates: dict[str, str]) -> bool:
        """Replace the whole log with one bundle, so that none holds the history from before a purge."""
        (commit,) = updates.values()
        return self._start_anew(commit, self._key)

    def drop_copies(self, is_unwanted: Callable[[str], bool]) -> None:
        """Also delete the ciphertext of unwanted commits, which the key on this machine would open."""
        self._mirror.discard_others()
        if any(map(is_unwanted, self.branches().values())):
            self._mirror.discard()
        self._mirror.prune()
        super().drop_copies(is_unwanted)

    def replace_key(self) -> str:
        """Encrypt the whole remote with a new key, and return that key. It is safe to interrupt and to repeat."""

        def attempt() -> bool:
            self.fetch()
            # Stored before the push, so that the remote never has a key that no one holds.
            new = [*self.keyring.stored()[1:], keys.generate()][0]
            self.keyring.save(self._key, new)
            return self._start_anew(self._index.tip, new) if self._index.tip else self._pushed(new)

        push_until_accepted(attempt)
        return self._key

    def repair(self) -> bool:
        """Write a remote anew if it is damaged or went back in time, and return True if it was.

        What can still be read of it is kept. Otherwise it gets this machine's history.
        """
        was_needed = False

        def attempt() -> bool:
            nonlocal was_needed
            try:
                self.fetch()
                return True
            except (Damaged, WentBack):
                if not (seen := self._seen().pushes):
                    raise  # this machine never had the notes, so it would only erase them
            was_needed, index = True, Index()
            key = self.keyring.first()
            with suppress(Damaged, WentBack):
                found, self._key = self._read_index()
                key = self._key if found.includes(seen) else key  # an older log may have a key that was replaced
                self._unpack(found)
                index = found
            pushes = {name: max(seen.get(name, 0), index.pushes.get(name, 0)) for name in seen | index.pushes}
            self._index = Index([], pushes)
            return self._start_anew(index.tip or self._repository.head(), key)

        push_until_accepted(attempt)
        return was_needed

    def _open(self) -> None:
        """Read and check the fetched index, and store the key that opened it."""
        index, key = self._read_index()
        checks.require_intact(self._mirror, index, self._seen())
        if self.keyring.stored()[:1] != [key]:
            self.keyring.save(key)
        self._index, self._key = index, key

    def _read_index(self) -> tuple[Index, str]:
        return checks.read_index(self._mirror, self.keyring, self._seen())

    def _unpack(self, index: Index) -> None:
        """Decrypt the bundles whose commits the vault lacks, and add those to it."""
        known, lacking = self.branches().values(), []
        for position, bundle in reversed(list(enumerate(index.bundles))):
            if bundle.tip in known or bundles.has_whole(self._repository, bundle.tip):
                break
            lacking.append(position)
        for position in reversed(lacking):
            bundles.read(self._repository, self._pieces(index, position))
        if lacking and not bundles.has_whole(self._repository, index.tip):
            raise Damaged("its bundles don't add up to a whole history")

    def _pieces(self, index: Index, position: int) -> Iterator[bytes]:
        for number, blob in enumerate(index.bundles[position].pieces):
            if (piece := keys.decrypt(self._mirror.read(blob), self._key)) is None:
                raise Damaged(f"{log.piece_path(position, number)} can't be read")
            yield piece

    def _write(self, commit: str, kept: int, key: str) -> Tree:
        """Return the files of a log with the first `kept` bundles, and one more that leads on to `commit`."""
        before, machine = self._index.bundles[:kept], self._machine()
        pushes = self._index.pushes | {machine: self._index.pushes.get(machine, 0) + 1}
        pieces = bundles.write(self._repository, commit, Index(before).tip)
        return self._mirror.write(before, commit, pieces, pushes, key)

    def _start_anew(self, commit: str, key: str) -> bool:
        return self._mirror.replace(self._write(commit, 0, key), 0) and self._pushed(key)

    def _pushed(self, key: str) -> bool:
        """Take note of a push that went through, and return True."""
        self.keyring.save(key)
        self._index, self._key = self._read_index()
        self._note_state()
        return True

    def _note_state(self) -> None:
        """Point the tracking branch at the remote's commit, and remember what a later fetch must still find."""
        self._track(self._index.tip)
        seen, pieces = self._seen(), list(self._index.files().values())
        if seen.pushes != self._index.pushes:
            if seen.last_piece not in ("", *pieces):  # the log was compacted or replaced
                self._mirror.prune()
            seen = Seen(self._index.pushes, list(dict.fromkeys([*seen.first_pieces, pieces[0]])), pieces[-1])
            write_atomic(self._seen_file, json.dumps(seen).encode())

    def _track(self, commit: str) -> None:
        """Leave the vault one tracking branch, at `commit`, or none if that is empty."""
        repository = self._repository
        wanted = {f"refs/heads/{repository.branch()}": commit} if commit else {}
        if (found := self.branches()) != wanted:
            with repository.changing("remote"):
                for ref in found.keys() - wanted.keys():
                    repository.run("update-ref", "-d", copy_of(ref))
                for ref in wanted:
                    repository.run("update-ref", copy_of(ref), commit)

    def _seen(self) -> Seen:
        return load_state(self._seen_file, Seen._make, Seen({}, [], ""))

    @property
    def _seen_file(self) -> Path:
        return self._repository.scratch / f"seen-{digest(self.url)}.json"

    def _require_sendable(self, commit: str) -> None:
        """Raise unless a bundle of the commit would give another machine the whole vault. No host can check that."""
        if (self._repository.common_dir / "shallow").exists():
            remedy = "Run `git fetch --unshallow` in it, while it still has its plain remote."
            raise GitError("the vault is a shallow clone, so its history can't be sent whole", remedy)
        if commit and lfs.is_used(self._repository) and (paths := lfs.pointers_in(self._repository, commit)):
            raise GitError(f"{paths[0]} is kept in Git LFS, which an encrypted remote doesn't carry", _LFS_REMEDY)
