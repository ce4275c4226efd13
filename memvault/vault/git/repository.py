"""The vault's git repository. The only module that imports GitPython, and it does so on first use."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

from memvault.errors import DISK_FULL_REMEDY, Busy, GitError
from memvault.files import can_exist, read_if_present
from memvault.system import processes
from memvault.vault.git.folders import GitFolders, git_folders

FILE_MODE = "100644"
SUBMODULE_MODE = "160000"

# The user's own git settings must not sign, hook, hide or prompt.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    # Hooks that are defined in the config run whatever `core.hooksPath` says.
    *(f"hook.{event}.enabled=false" for event in ("pre-push", "reference-transaction", "post-index-change")),
    f"core.excludesFile={os.devnull}",
    "core.autocrlf=false",
    "core.fileMode=false",
    "core.fsmonitor=false",
    "core.askPass=",
    "credential.interactive=false",
    "push.gpgSign=false",
    "push.followTags=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_LFS_FORCE_PROGRESS": "1",  # the time limit is on silence
    # Whatever git's defaults become: GitPython reads only SHA-1, and other git programs only plain ref files.
    "GIT_DEFAULT_HASH": "sha1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "MEMVAULT_KEY": "",  # neither git nor what it starts has any use for it
}
# Set when memvault is started from another repository's hook; they would point git at that repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")
_HALF_DONE = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# The commands used here that can run a hook.
_HOOKED = (
    "branch",
    "clone",
    "fast-import",
    "fetch",
    "push",
    "read-tree",
    "reset",
    "stash",
    "update-index",
    "update-ref",
)
_DAMAGED_INDEX = re.compile(r"index file (?:smaller|corrupt)|bad index|unknown index entry|index uses|sharedindex")
_DAMAGED = re.compile(r"object file .* is empty|is corrupt|bad object|broken|not a git repository|Not a valid object")
_CONFIG_KEPT = 1  # seconds
_LOCK_WAIT = 3  # seconds
_LOCK_ABANDONED = 600  # seconds


class Entry(NamedTuple):
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


Tree = dict[str, Entry]


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._settings: tuple[bytes | None, dict[str, str]] = None, {}
        self._config: dict[str, list[str]] | None = None
        self._config_read = 0.0
        self._folders: GitFolders | None = None

    @property
    def folders(self) -> GitFolders:
        if self._folders is None or not self._folders.own.is_dir():
            self._folders = git_folders(self.root)
        return self._folders

    @property
    def git_dir(self) -> Path:
        return self.folders.own

    @property
    def common_dir(self) -> Path:
        return self.folders.common

    @property
    def scratch(self) -> Path:
        """Return the folder for memvault's own files. It is out of Obsidian's sight, and may be on another disk."""
        return self.git_dir / "memvault"

    def is_in_git_folder(self, path: str) -> bool:
        """Return True if a path of the vault leads into its git folder, such as `.git.nosync`."""
        inner = (self._folders or self.folders).inner
        return bool(inner) and f"{path}/".casefold().startswith(f"{inner}/".casefold())

    @cached_property
    def _git(self) -> Any:
        for name in _INHERITED:
            os.environ.pop(name, None)
        try:
            import git
        except ImportError:
            raise GitError("git isn't on the PATH", "Install git, then run the command again.") from None
        command = git.Git(self.root)
        command.set_persistent_git_options(c=list(_SETTINGS))
        # The ceiling keeps git from falling back on a repository that the vault lies inside.
        command.update_environment(GIT_CEILING_DIRECTORIES=str(self.root.parent), **_ENVIRONMENT)
        return command

    def run(self, command: str, *arguments: str, stdin: IO[bytes] | None = None) -> str:
        """Run a git command and return its output. Raise GitError if it fails."""
        return os.fsdecode(self._require(command, arguments, stdin)).removesuffix("\n")

    def pipe(self, command: str, *arguments: str, data: bytes = b"", options: Sequence[str] = ()) -> bytes:
        """Run a git command on `data` and return its exact output. `options` are git's own, such as `-c`."""
        import tempfile  # slow to import, and a search needs no git

        with tempfile.TemporaryFile() as stdin:
            stdin.write(data)
            stdin.seek(0)
            return self._require(command, arguments, stdin, options)

    def ask(self, command: str, *arguments: str) -> str:
        """Run a git command and return its output, or empty if it fails. Git often answers "no" by failing."""
        status, output, _ = self._call(command, arguments, None)
        return "" if status else os.fsdecode(output).removesuffix("\n")

    def start(self, command: str, *arguments: str, stdin: IO[bytes] | None = None) -> Any:
        """Start a git command in its own process group, and return GitPython's handle for it."""
        return self._git.execute(self._line(command, arguments), stdin, as_process=True, **processes.OWN_GROUP)

    def close(self) -> None:
        if "_git" in self.__dict__:
            self._git.clear_cache()

    def head(self) -> str:
        return self.resolve("HEAD")

    def resolve(self, name: str) -> str:
        """Return the commit that a name stands for, or empty if there is none."""
        return self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def branch(self) -> str:
        name = self.ask("symbolic-ref", "--quiet", "HEAD")
        if not name:
            raise GitError("the vault isn't on a branch", f"Run `git -C {self.root} switch -` and try again.")
        return name.removeprefix("refs/heads/")

    def setting(self, key: str) -> str:
        """Return a value from this repository's own config. Git is asked again only when that file has changed."""
        if (data := read_if_present(self.common_dir / "config")) != self._settings[0]:
            self._config = None
            entries = (entry.partition("\n") for entry in self.ask("config", "--local", "--list", "-z").split("\0"))
            self._settings = data, {name: value for name, _, value in entries}
        section, _, name = key.rpartition(".")
        return self._settings[1].get(f"{section}.{name.lower()}", "")

    def all_config(self) -> dict[str, list[str]]:
        """Return the values of each key in all of git's config files, as they were a moment ago."""
        if self._config is None or time.monotonic() - self._config_read > _CONFIG_KEPT:
            config: dict[str, list[str]] = {}
            for entry in filter(None, self.ask("config", "--list", "-z").split("\0")):
                key, _, value = entry.partition("\n")
                config.setdefault(key, []).append(value)
            self._config, self._config_read = config, time.monotonic()
        return self._config

    def config(self, key: str) -> str:
        """Return the value that git uses for a key, whose first and last parts must be in lower case."""
        return self.all_config().get(key, [""])[-1]

    def has_shared_hooks(self) -> bool:
        """Return True if the user's git config sets `core.hooksPath`."""
        return any(path != os.devnull for path in self.all_config().get("core.hookspath", []))

    def configure(self, key: str, value: str) -> None:
        with self.changing("remote"):
            self.run("config", "--local", "--replace-all", key, value)
        self._config = None

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Return the commit of each ref under the prefixes. Symbolic refs are left out."""
        form = "%(refname) %(symref) %(objecttype) %(objectname) %(*objecttype) %(*objectname)"
        lines = (line.split() for line in self.run("for-each-ref", f"--format={form}", *prefixes).splitlines())
        return {words[0]: words[-1] for words in lines if words[-2] == "commit" and not words[1].startswith("refs/")}

    def tree(self, commit: str, *paths: str) -> Tree:
        """Return a commit's files by path, all of them or those under `paths`. An empty `commit` has none."""
        listing = self.run("ls-tree", "-r", "-z", commit, "--", *paths) if commit else ""
        lines = (line.split("\t", 1) for line in listing.split("\0") if line)
        return {path: Entry(about[:6], about.rpartition(" ")[2]) for about, path in lines}

    def differences(self, old: str, new: str) -> tuple[Tree, Tree]:
        """Return the trees of two commits, without the entries that are the same in both."""
        words = self.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new).split("\0")
        trees: tuple[Tree, Tree] = {}, {}
        for about, path in zip(words[::2], words[1::2], strict=False):
            fields = about[1:].split()
            for tree, mode, blob in zip(trees, fields[:2], fields[2:4], strict=True):
                if int(mode):
                    tree[path] = Entry(mode, blob)
        return trees

    def read(self, blob: str) -> bytes:
        return bytes(self._git.get_object_data(blob)[3])

    def read_committed(self, path: str) -> bytes | None:
        """Return a file's content in the last commit, or None if it isn't there."""
        if "\n" in path or not path.isprintable():
            entry = self.tree(self.head()).get(path)
            return self.read(entry.blob) if entry and entry.is_file else None
        try:
            _, kind, _, data = self._git.get_object_data(f"HEAD:{path}")
        except ValueError:
            return None
        return bytes(data) if kind in ("blob", b"blob") else None

    def status(self) -> Mapping[str, str]:
        """Return git's two-letter status code for each path that differs from the last commit."""
        listing = self.run(
            "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules"
        )
        codes: dict[str, str] = {}
        for line in filter(None, listing.split("\0")):
            if can_exist(self.root, line[3:]) and not self.is_in_git_folder(line[3:]):
                codes.setdefault(line[3:], line[:2])
        return codes

    def require_idle(self) -> None:
        """Raise GitError unless the vault is its own SHA-1 repository, with no merge or rebase half done."""
        top, _, hashes = self.run("rev-parse", "--show-toplevel", "--show-object-format").rpartition("\n")
        if not self.root.samefile(top):
            raise GitError(f"{self.root} is part of the repository at {top}", "Give the vault a folder of its own.")
        if hashes == "sha256":
            remedy = "Move its .git folder elsewhere, and run `memvault init`; it keeps your notes."
            raise GitError(f"the repository at {self.root} uses SHA-256, which memvault can't read", remedy)
        for name, operation in _HALF_DONE.items():
            if (self.git_dir / name).exists():
                remedy = f"Finish it, or run `git -C {self.root} {operation} --abort`; then run `memvault sync`."
                raise GitError(f"another git tool left a {operation} half done in the vault", remedy)

    def advance(self, old: str, new: str) -> None:
        """Move the branch, and make git's index agree with it. The files are not touched."""
        with self.changing("local"):
            self.run("update-ref", "-m", "memvault", "HEAD", new, old)
            self.run("reset", "--quiet", "--mixed")

    def rebuild_index(self) -> None:
        """Make git's index anew from the last commit. The files are not touched."""
        (self.git_dir / "index").unlink(missing_ok=True)
        self.ask("read-tree", "HEAD")
        self.ask("update-index", "-q", "--refresh")

    @contextmanager
    def changing(self, side: str) -> Iterator[None]:
        """Clear stale git lock files, then run a block of commands that take such locks.

        `side` is `local` (hold the write lock) or `remote` (hold the sync lock). A marker file exists while the block
        runs. If the next run finds it, any lock files were left by a memvault that was killed.
        """
        self.scratch.mkdir(exist_ok=True)
        marker = self.scratch / f"changing-{side}"
        self._clear_locks(side, ours=marker.exists())
        marker.touch()
        try:
            yield
        except GitError:
            marker.unlink(missing_ok=True)
            raise
        marker.unlink(missing_ok=True)

    def _clear_locks(self, side: str, ours: bool) -> None:
        """Wait briefly for git's lock files to go. Delete those that are old or `ours`; raise Busy for others."""
        own, common, _ = self.folders
        locks = [*common.glob("refs/remotes/**/*.lock"), common / "packed-refs.lock", common / "config.lock"]
        if side == "local":
            locks = [
                own / "index.lock",
                own / "HEAD.lock",
                own / "ORIG_HEAD.lock",
                *common.glob("refs/heads/**/*.lock"),
            ]
        deadline = time.monotonic() + _LOCK_WAIT
        for lock in locks:
            try:
                while time.time() - lock.stat().st_mtime < _LOCK_ABANDONED:
                    if time.monotonic() < deadline:
                        time.sleep(0.05)
                    elif ours:
                        break
                    else:
                        remedy = "Close the other git program, or delete that file if none is running."
                        raise Busy(f"another program holds git's lock {lock}", remedy)
                lock.unlink()
            except FileNotFoundError:
                continue

    def _require(
        self, command: str, arguments: Sequence[str], stdin: IO[bytes] | None, options: Sequence[str] = ()
    ) -> bytes:
        """Return a git command's output, or raise GitError. A vault's damaged index is rebuilt on the way."""
        status, output, errors = self._call(command, arguments, stdin, options)
        if status and _DAMAGED_INDEX.search(errors) and self.scratch.is_dir():
            self.rebuild_index()
            if stdin:
                stdin.seek(0)
            status, output, errors = self._call(command, arguments, stdin, options)
        if status:
            raise failure(command, errors, "Run `memvault doctor --fix`." if _DAMAGED.search(errors) else "")
        return output

    def _call(
        self, command: str, arguments: Sequence[str], stdin: IO[bytes] | None, options: Sequence[str] = ()
    ) -> tuple[int, bytes, str]:
        raw = {"stdout_as_string": False, "strip_newline_in_stdout": False}
        status, output, errors = self._git.execute(
            self._line(command, arguments, options), stdin, with_extended_output=True, with_exceptions=False, **raw
        )
        return int(status), bytes(output), str(errors)

    def _line(self, command: str, arguments: Sequence[str], options: Sequence[str] = ()) -> list[str]:
        """Return a whole git command line, with the settings that switch off the user's hooks and prompts."""
        settings = list(_SETTINGS)
        if command in _HOOKED:  # not every git that has such hooks can switch off a whole event
            named = (key[5:-6] for key in self.all_config() if key.startswith("hook.") and key.endswith(".event"))
            settings += [f"hook.{name}.enabled=false" for name in named if "=" not in name]
        words = [word for setting in settings for word in ("-c", setting)]
        return [self._git.GIT_PYTHON_GIT_EXECUTABLE, *words, *options, command, *arguments]


def is_conflict(code: str) -> bool:
    """Return True if a code from `Repository.status` means an unresolved conflict."""
    return "U" in code or code in ("AA", "DD")


def failure(command: str, errors: str, remedy: str = "") -> GitError:
    """Return an error with the last useful lines that git printed, without its hints and progress."""
    lines = [line.strip() for line in errors.replace("\r", "\n").split("\n")]
    useful = [line for line in lines if line and not line.startswith("hint:") and "% (" not in line]
    is_full = any(sign in errors for sign in ("No space left", "Disk quota", "File too large", "Out of diskspace"))
    return GitError(f"git {command} failed: {'; '.join(useful[-4:])[:500]}", DISK_FULL_REMEDY if is_full else remedy)
