"""Fetches from and pushes to a git remote. No call prompts, and each has a time limit."""

import os
import random
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from memvault.errors import GitError, UsageError
from memvault.system import processes
from memvault.vault.git import agreement, lfs
from memvault.vault.git.repository import Repository, failure
from memvault.vault.layout import FORMAT_FILE, is_note

NAME = "origin"
ENCRYPTED_URL = "memvault.encryptedRemote"  # the setting that holds the address in place of `origin`

_TRACKING = f"refs/remotes/{NAME}/"
_TAGS = "refs/memvault/remote-tags/"
_LONGEST_TRANSFER = 3600
_PUSH_ATTEMPTS = 8
_REFUSALS_AT_REST = 5  # a remote that refuses this many pushes without moving isn't in a race
# What git says when another machine pushed first.
_MOVED = (
    "fetch first",
    "non-fast-forward",
    "cannot lock ref",
    "failed to update ref",
    "incorrect old value",
    "stale info",
)
_LOCKED = re.compile(r"Unable to create '(.*\.lock)': File exists")
_GCRYPT = (
    "A gcrypt remote accepts a push that drops another machine's commits. They come back only when that machine "
    "syncs again, so sync one machine at a time, or use an ordinary private remote."
)
_PROTECTED = ("denying non-fast-forward", "protected branch", "force push", "force-push")
_REMEDY = (
    "Your notes are safe here. Check that `git -C {root} {command}` works with no prompt, then run `memvault sync`."
)


def address_of(typed: str) -> str:
    """Return a remote's address as git needs it.

    A local path is made absolute, because git would resolve it from the vault and not from where it was typed.
    """
    if typed.startswith("-") or not typed.strip():
        raise UsageError(f"{typed!r} is not the address of a git repository")
    path = os.path.expanduser(typed)
    return os.path.abspath(path) if os.path.exists(path) else typed


def copy_of(ref: str) -> str:
    """Return the local ref that holds a remote's branch or tag once it is fetched."""
    if ref.startswith("refs/tags/"):
        return _TAGS + ref.removeprefix("refs/tags/")
    return _TRACKING + ref.removeprefix("refs/heads/")


class Remote:
    is_encrypted = False

    def __init__(self, repository: Repository, timeout: int, remedy: str = _REMEDY) -> None:
        self._repository = repository
        self._remedy = remedy
        self._timeout = timeout
        self._refused_at: list[dict[str, str]] = []  # the remote's branches at each push that it has just refused

    @property
    def url(self) -> str:
        return self._repository.setting(f"remote.{NAME}.url")

    @property
    def push_addresses(self) -> list[str]:
        return agreement.push_addresses(self._repository, NAME)

    @property
    def caution(self) -> str:
        """Return a warning if this kind of remote can lose commits, or else empty."""
        return _GCRYPT if self.url and any(each.startswith("gcrypt::") for each in self.push_addresses) else ""

    @property
    def is_agreed(self) -> bool:
        """Return True if the user has agreed to this remote, and to every address that a push goes to."""
        if not self.url or self._repository.setting("memvault.agreed") != self.url:
            return False
        return not self.not_among(self._repository.setting("memvault.agreedAddresses").splitlines())

    def not_among(self, agreed: list[str]) -> list[str]:
        """Return the addresses that a push goes to and that an agreement doesn't cover."""
        return agreement.not_agreed(self._repository, NAME, self.url, agreed)

    def agree(self) -> None:
        for key, value in {"agreedAddresses": "\n".join(self.push_addresses), "agreed": self.url}.items():
            if self._repository.setting(f"memvault.{key}") != value:
                self._repository.configure(f"memvault.{key}", value)

    def point_to(self, url: str) -> None:
        if self.url != url and self._repository.setting(f"remote.{NAME}.pushurl"):  # it belongs to the old remote
            self._repository.run("config", "--local", "--unset-all", f"remote.{NAME}.pushurl")
        self._repository.configure(f"remote.{NAME}.url", url)
        self._repository.configure(f"remote.{NAME}.fetch", f"+refs/heads/*:{_TRACKING}*")

    def fetch(self) -> str:
        """Fetch, and return the name of the branch that holds the vault, or that will."""
        with self._repository.changing("remote"):
            self._require("fetch", "--progress", "--prune", "--no-tags", NAME, f"+refs/heads/*:{_TRACKING}*")
        names = [ref.removeprefix("refs/heads/") for ref in self.branches()]
        if len(names) == 1:
            return names[0]
        preferred = (self._repository.branch(), "main", "master")
        names.sort(key=lambda name: preferred.index(name) if name in preferred else len(preferred))
        for name in names:
            if self._repository.ask("rev-parse", "--verify", "--quiet", f"{_TRACKING}{name}:{FORMAT_FILE}"):
                return name
        return names[0] if names else self._unborn_branch() or preferred[0]

    def download_attachments(self, commit: str) -> None:
        """Fetch the files that a commit keeps in Git LFS."""
        self._require("lfs", "fetch", "--include=", "--exclude=", NAME, commit)

    def peek(self, branch: str) -> str:
        """Return the commit of a branch on the remote, without fetching it."""
        return self._require("ls-remote", NAME, f"refs/heads/{branch}").partition("\t")[0]

    def branches(self) -> dict[str, str]:
        """Return the commit of each branch as last fetched, by its ref on the remote."""
        return {ref.replace(_TRACKING, "refs/heads/", 1): tip for ref, tip in self._repository.refs(_TRACKING).items()}

    def fetch_tags(self) -> dict[str, str]:
        """Fetch the tags, and return the commit of each by its ref on the remote. Only a purge needs them."""
        with self._repository.changing("remote"):
            self._require("fetch", "--progress", "--prune", "--no-tags", NAME, f"+refs/tags/*:{_TAGS}*")
        return {ref.replace(_TAGS, "refs/tags/", 1): tip for ref, tip in self._repository.refs(_TAGS).items()}

    def drop_copies(self, is_unwanted: Callable[[str], bool]) -> None:
        """Delete all fetched tags, and each fetched branch, of any remote, whose commit is unwanted."""
        refs = self._repository.refs("refs/remotes", _TAGS)
        with self._repository.changing("remote"):
            for ref, tip in refs.items():
                if ref.startswith(_TAGS) or is_unwanted(tip):
                    self._repository.run("update-ref", "-d", ref)

    def others(self) -> list[str]:
        """Return the names of the remotes that the user added besides the one that memvault syncs with."""
        return [name for name in self._repository.run("remote").split() if name != NAME]

    def tip(self, branch: str) -> str:
        """Return a branch's commit as last fetched, or empty if the remote lacks the branch."""
        return self._repository.resolve(_TRACKING + branch)

    def track(self, branch: str) -> None:
        """Give the local branch the remote's name and make it track that, so that a plain `git pull` works too."""
        repository, local = self._repository, self._repository.branch()
        if local != branch and not repository.resolve(f"refs/heads/{branch}"):  # never in place of another branch
            with repository.changing("local"):
                repository.run("branch", "-M", local := branch)
        if repository.setting(f"branch.{local}.merge") != f"refs/heads/{branch}":
            repository.configure(f"branch.{local}.remote", NAME)
            repository.configure(f"branch.{local}.merge", f"refs/heads/{branch}")

    def push(self, commit: str, branch: str) -> bool:
        """Push a commit to a branch. Return False if another machine pushed first."""
        return self._push(NAME, f"{commit}:refs/heads/{branch}")

    def force_push(self, updates: dict[str, str]) -> bool:
        """Replace refs on the remote, for a purge. Return False if one of them has moved since it was fetched."""
        fetched = {ref: self._repository.ask("rev-parse", "--verify", "--quiet", copy_of(ref)) for ref in updates}
        leases = [f"--force-with-lease={ref}:{old}" for ref, old in fetched.items()]
        atomic = ["--atomic"] if len(updates) > 1 else []
        return self._push(*leases, *atomic, NAME, *(f"{commit}:{ref}" for ref, commit in updates.items()))

    def unpushed(self) -> tuple[int, list[str]]:
        """Return how many commits the remote lacked when it was last reached, and the notes that they change."""
        repository = self._repository
        commits = int(repository.ask("rev-list", "--count", "HEAD", "--not", f"--remotes={NAME}") or 0)
        if not commits:
            return 0, []
        tip = self.tip(repository.branch()) or repository.resolve("@{upstream}")
        before = repository.tree(repository.ask("merge-base", "HEAD", tip) if tip else "")
        after = repository.tree("HEAD")
        return commits, sorted(path for path in before | after if before.get(path) != after.get(path) and is_note(path))

    def _push(self, *arguments: str) -> bool:
        if lfs.is_used(self._repository):  # the work of its pre-push hook, which doesn't run here
            self._require("lfs", "push", NAME, "HEAD")
        with self._repository.changing("remote"):
            status, errors, _ = self._transfer("push", "--progress", *arguments)
        if status and "--force" in arguments[0] and any(sign in errors.lower() for sign in _PROTECTED):
            raise GitError("the remote refuses forced pushes; allow them for this branch until this is through")
        if status and not any(sign in errors for sign in _MOVED):
            raise self._failure("push", errors)
        self._refused_at = [*self._refused_at, self.branches()] if status else []
        if status and self._refused_at.count(self._refused_at[-1]) >= _REFUSALS_AT_REST:
            self._refused_at = []
            if lock := _LOCKED.search(errors):
                remedy = "Delete that file on the remote, or ask its host to; then run `memvault sync`."
                raise GitError(f"a stale lock on the remote blocks every push: {lock[1]}", remedy)
            raise self._failure("push", errors)
        return not status

    def _unborn_branch(self) -> str:
        """Return the default branch of an empty remote. Git reveals it only to a clone."""
        settings = f"include.path={self._repository.common_dir / 'config'}"  # it may name the ssh key to use
        with tempfile.TemporaryDirectory(dir=self._repository.scratch) as folder:
            self._require("clone", "--bare", "--progress", "--config", settings, "--", self.url, folder)
            return (Path(folder) / "HEAD").read_text().strip().partition("refs/heads/")[2]

    def _require(self, command: str, *arguments: str) -> str:
        """Run a git command that uses the network and return its output. Raise GitError if it fails."""
        status, errors, output = self._transfer(command, *arguments)
        if status:
            raise self._failure(f"lfs {arguments[0]}" if command == "lfs" else command, errors)
        return output

    def _failure(self, command: str, errors: str) -> GitError:
        return failure(command, errors, self._remedy.format(root=self._repository.root, command=command))

    def _transfer(self, command: str, *arguments: str) -> tuple[int, str, str]:
        """Run a git command that uses the network, and return its status, errors and output.

        The time limit applies to silence, so a large first push on a slow line goes through.
        """
        running = self._repository.start(command, *arguments)  # GitPython ends the process when this is dropped
        process, errors, output = running.proc, b"", b""
        heard = began = time.monotonic()
        try:
            while True:
                # Don't wait for the pipe to close: a shared ssh connection can keep it open after git has gone.
                has_ended = process.poll() is not None
                chunk = processes.read_pipe(process.stderr, 0 if has_ended else 0.1)
                printed = processes.read_pipe(process.stdout, 0)  # Git LFS shows its progress here
                if chunk or printed:
                    errors, output = (errors + (chunk or b""))[-8000:], (output + (printed or b""))[-8000:]
                    heard = time.monotonic()
                elif has_ended:
                    return process.returncode, errors.decode("utf-8", "replace"), output.decode("utf-8", "replace")
                elif chunk is not None:  # git has closed the pipe and is about to exit
                    time.sleep(0.002)
                if time.monotonic() - heard > self._timeout or time.monotonic() - began > _LONGEST_TRANSFER:
                    raise self._failure(command, f"timed out: the remote didn't answer for {self._timeout} s")
        finally:
            processes.kill_group(process, grace=0.2)  # lets git remove its lock files


class RemoteKeptMoving(GitError):
    """Other machines pushed first, at every attempt."""


def push_until_accepted(attempt: Callable[[], bool]) -> None:
    """Call `attempt`, which fetches, merges and pushes, until it returns True.

    It returns False when another machine pushed first. A random pause keeps the two from meeting again.
    """
    for number in range(_PUSH_ATTEMPTS):
        if attempt():
            return
        time.sleep(random.uniform(0, 0.1 * 2 ** min(number, 4)))
    raise RemoteKeptMoving(f"the remote moved during each of {_PUSH_ATTEMPTS} pushes", "Run `memvault sync` again.")
