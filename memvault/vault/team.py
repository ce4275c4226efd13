"""A team's git remote: a folder for each member, and a file for each note that they share.

No clone is kept. So a teammate's unredacted words don't stay on this machine, and purged history can't come back.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from memvault.errors import GitError, UsageError
from memvault.files import write_atomic
from memvault.system.state import load_state
from memvault.vault import layout
from memvault.vault.git import filters
from memvault.vault.git.commit_builder import building_commits
from memvault.vault.git.remote import Remote
from memvault.vault.git.repository import Repository
from memvault.vault.purge.rewrite import History, remote_updates
from memvault.vault.purge.scrubber import Scrubber
from memvault.vault.store import check_format

MAX_SHARED_BYTES = 5_000_000

_LITTER = ("thumbs.db", "desktop.ini", "@eadir", "lost+found")  # with dot-files, what systems put in an empty folder


class Team:
    def __init__(self, repository: Repository, remote: Remote) -> None:
        self._repository = repository
        self.remote = remote
        self.branch = self.tip = ""
        self.files: dict[str, str] = {}  # the blob of each note
        self.is_new = True
        self._has_attributes = False

    def fetch(self) -> None:
        self.branch = self.remote.fetch()
        self._move_to(self.remote.tip(self.branch))

    def read(self, path: str) -> bytes:
        return self._repository.read(self.files[path])

    def notes(self) -> Iterator[tuple[str, bytes]]:
        """Yield each note's path and bytes, skipping files over 5 MB."""
        listing = self._repository.run("ls-tree", "-r", "-z", "--long", self.tip) if self.tip else ""
        for about, _, path in (line.partition("\t") for line in listing.split("\0")):
            if path in self.files and int(about.split()[3]) <= MAX_SHARED_BYTES:
                yield path, self.read(path)

    def publish(self, changes: Mapping[str, bytes | None]) -> bool:
        """Commit and push changes, where None withdraws a file. Return False if someone else pushed first."""
        with building_commits(self._repository) as builder:
            if self.is_new:
                builder.put(layout.TEAM_FILE, f"format: {layout.FORMAT}\n".encode())
            for path, data in changes.items():
                if data is None:
                    builder.delete(path)
                else:
                    builder.put(path, data)
            commit = builder.commit("Update shared notes", [self.tip])
        if self._has_attributes:
            with filters.filters_in(self._repository, commit):  # raises if the team encrypts or filters its notes
                pass
        if is_pushed := self.remote.push(commit, self.branch):
            self._move_to(commit)
        return is_pushed

    def scrub(self, scrubber: Scrubber) -> bool:
        """Rewrite every branch and tag without the purged text. Return False if someone else pushed first."""
        refs = self.remote.branches() | self.remote.fetch_tags()
        renewed = History(self._repository, scrubber, list(refs.values())).rewrite()
        updates = remote_updates(self._repository, scrubber, renewed, refs)
        if updates and not self.remote.force_push(updates):
            return False
        self._move_to(renewed.get(self.tip, self.tip))
        return True

    def _move_to(self, tip: str) -> None:
        """Take `tip` as the team's current state. Raise GitError if it holds something other than a team's notes."""
        tree = self._repository.tree(tip)
        remedy = "Use an empty repository for the team, such as one made by `git init --bare`."
        if layout.FORMAT_FILE in tree:
            raise GitError("that remote holds a whole vault, not a team's notes", remedy)
        if layout.TEAM_FILE in tree:
            check_format(self._repository.read(tree[layout.TEAM_FILE].blob), "the team's remote", layout.TEAM_FILE)
        elif not layout.looks_like_notes(tree):
            raise GitError("that remote holds another project", remedy)
        self.tip, self.is_new = tip, layout.TEAM_FILE not in tree
        self._has_attributes = any(map(filters.is_attributes, tree))
        notes = (path for path, entry in tree.items() if entry.is_file and layout.is_note(path) and "/" in path)
        self.files = {path: tree[path].blob for path in notes}


def is_empty_folder(address: str) -> bool:
    """Return True if a team's address is a folder with nothing in it, and raise if it is one of other files."""
    folder = _folder_at(address)
    if not folder.is_absolute() or not folder.is_dir() or (folder / "HEAD").is_file() or (folder / ".git").exists():
        return False
    if any(not each.name.startswith(".") and each.name.lower() not in _LITTER for each in folder.iterdir()):
        remedy = "Give the team an empty folder. To only search this one, leave out --team."
        raise UsageError(f"{folder} holds other files, and is no git repository", remedy)
    return True


def prepare_folder(address: str) -> None:
    """If a team's address is an empty folder, make it a bare repository that the folder's group can write to."""
    if is_empty_folder(address):
        repository = Repository(_folder_at(address))
        try:
            repository.run("init", "--quiet", "--bare", "--shared=group", "--template=")
            # `--shared` turns this on, and it would refuse a purge.
            repository.run("config", "--file", "config", "receive.denyNonFastforwards", "false")
        finally:
            repository.close()


def _folder_at(address: str) -> Path:
    return Path(address.removeprefix("file://"))


@contextmanager
def opened(folder: Path, url: str, timeout: int, agree: bool = False) -> Iterator[Team]:
    """Yield a team in a temporary repository at `folder`, with nothing fetched yet. Hold the sync lock.

    With `agree`, the user has just agreed to share with the addresses that `url` leads to.
    """
    shutil.rmtree(folder, ignore_errors=True)  # left by a kill
    folder.mkdir(parents=True)
    repository = Repository(folder)
    try:
        repository.run("init", "--quiet", "--template=")
        repository.run("symbolic-ref", "HEAD", "refs/heads/main")
        remote = Remote(repository, timeout, remedy="Check that git reaches it with no prompt, then run this again.")
        remote.point_to(url)
        _require_agreement(remote, folder.with_name("agreed.json"), agree)
        yield Team(repository, remote)
    finally:
        repository.close()
        shutil.rmtree(folder, ignore_errors=True)


def _require_agreement(remote: Remote, record: Path, agree: bool) -> None:
    """Raise GitError if git's config now sends the team's pushes to an address that the user hasn't agreed to."""
    agreed: list[str] = load_state(record, list, [])
    if not agree and (new := remote.not_among(agreed)):
        remedy = "To agree, add the team again with `memvault sources add`. Otherwise change git's config back."
        raise GitError(f"git's config now sends this team's notes to {', '.join(new)}", remedy)
    if agreed != remote.push_addresses:
        write_atomic(record, json.dumps(remote.push_addresses).encode())
