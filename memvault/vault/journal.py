"""Changes several files as one: after a crash, the next writer finishes what was begun."""

import contextlib
import errno
import json
import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memvault.errors import Busy, UsageError
from memvault.files import read_if_present, write_atomic, write_temporary
from memvault.vault import layout
from memvault.vault.conflict_copies import blob_id, conflict_copy
from memvault.vault.git.repository import Repository


class _Step(NamedTuple):
    path: str
    expected: str  # the blob id of the file when the change was planned; empty if there was none
    staged: str  # the name of the temporary file with the new content; empty to delete


class Journal:
    """Stages file changes and applies them together. Use it only under the write lock."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._root = repository.root
        self._folder = repository.scratch / "journal"
        self._plan = self._folder / "plan.json"
        self._steps: list[_Step] = []

    def stage(self, path: str, old: bytes | None, new: bytes | None) -> None:
        """Plan to change a file from `old` to `new`. None means that there is no file."""
        if old != new:
            if self._repository.is_in_git_folder(path):
                raise UsageError(f"{path} is in the vault's git folder")
            self._folder.mkdir(parents=True, exist_ok=True)
            file = layout.inside(self._root, path)
            staged = "" if new is None else write_temporary(self._folder, new, like=file).name
            self._steps.append(_Step(path, "" if old is None else blob_id(old), staged))

    def is_staged(self, path: str) -> bool:
        return any(step.path == path for step in self._steps)

    def apply(self, move: tuple[str, str] | None = None) -> None:
        """Carry out the staged steps, then move the branch from one commit to another if asked."""
        steps = sorted(self._steps, key=lambda step: bool(step.staged))  # deletions first
        self._steps = []
        for step in steps:
            if self._changed(step):
                raise Busy(f"{step.path} was edited while memvault was writing to it", "Run the command again.")
        if steps or move:
            write_atomic(self._plan, json.dumps({"steps": steps, "move": move}).encode())
            self.recover()

    def recover(self) -> None:
        """Finish a plan that was written, and drop whatever was staged without one."""
        self._steps = []
        if plan := json.loads(read_if_present(self._plan) or "{}"):
            for step in plan["steps"]:
                self._carry_out(_Step(*step))
            if plan["move"] and self._repository.head() in plan["move"]:
                self._repository.advance(self._repository.head(), plan["move"][1])
            self._plan.unlink()
        for leftover in self._folder.glob("*"):
            leftover.unlink()

    def _changed(self, step: _Step) -> bool:
        """Return True if the file no longer holds what the step expects."""
        current = read_if_present(self._root / step.path)
        return step.expected != ("" if current is None else blob_id(current))

    def _carry_out(self, step: _Step) -> None:
        """Apply one step; repeating it is safe. If the file was edited meanwhile, write a conflict copy instead."""
        file, staged = self._root / step.path, self._folder / step.staged
        if not step.staged:
            if step.expected and not self._changed(step):
                file.unlink()
                self._prune(file.parent)
        elif staged.exists():
            if file.is_dir() or (file.exists() and self._changed(step)):
                if read_if_present(file) == staged.read_bytes():  # it was copied from another disk before a crash
                    return
                path, data = conflict_copy(step.path, staged.read_bytes())
                write_atomic(staged, data)
                file = self._root / path
            self._make_way(step.path)
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.replace(staged, file)
            except OSError as error:
                if error.errno != errno.EXDEV:  # the git folder is on another disk
                    raise
                os.replace(write_temporary(file.parent, staged.read_bytes(), like=staged), file)
                staged.unlink()

    def _make_way(self, path: str) -> None:
        """Rename any file that is where `path` needs a folder, as a merge would."""
        for parent in map(str, PurePosixPath(path).parents):
            if (file := self._root / parent).is_file():
                file.rename(self._root / layout.conflict_path(parent, blob_id(file.read_bytes())))

    def _prune(self, folder: Path) -> None:
        """Remove a folder and its parents for as long as they are empty."""
        with contextlib.suppress(OSError):
            while folder != self._root:
                folder.rmdir()
                folder = folder.parent
