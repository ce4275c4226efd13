"""One of a host's settings files: plans the changes that add memvault's edits to it, or take them out."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memvault.errors import MemvaultError, Unparsable
from memvault.files import Editable, read_if_present, write_atomic
from memvault.hosts import jsonc, toml
from memvault.hosts.edit import Edit, Launcher

_ANY_LAUNCHER = Launcher("python", "/hooks", "")


@dataclass(frozen=True)
class Syntax:
    empty: str
    load: Callable[[str], Any]


JSON = Syntax("{}\n", jsonc.load)
TOML = Syntax("", toml.load)
TEXT = Syntax("", lambda text: {})


@dataclass(frozen=True)
class Change:
    """The new content of a file. None deletes the file."""

    path: Path
    data: bytes | None

    def require_writable(self) -> None:
        """Raise if the file or its folder is read-only. An atomic write would replace even a read-only file."""
        target = Path(os.path.realpath(self.path))
        if target.is_dir() or target.is_symlink():
            cause = "is a folder" if target.is_dir() else "is a link that leads in a circle"
            raise MemvaultError(f"{self.path} {cause}", "Move it away and try again.")
        folder = next(each for each in target.parents if each.exists())
        paths = [target, folder] if target.exists() else [folder]
        for path in paths:
            if not path.stat().st_mode & 0o222 or not os.access(path, os.W_OK):
                remedy = "Make it writable and try again. `memvault install --host generic` prints an entry to copy."
                raise MemvaultError(f"{path} is read-only, so {self.path.name} was not changed", remedy)

    def apply(self) -> None:
        if self.data is None:
            self.path.resolve().unlink()
        else:
            write_atomic(self.path, self.data)


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    syntax: Syntax
    edits: Sequence[Edit] = ()

    @property
    def backup(self) -> Path:
        return self.path.with_name(self.path.name + ".memvault-backup")

    def text(self) -> str:
        return self._text(read_if_present(self.path))

    def value(self, *location: str) -> Any:
        """Return one of the host's own settings, or None if it isn't set or the file can't be read."""
        try:
            found = self.syntax.load(self.text())
        except (Unparsable, OSError):
            return None
        for key in location:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def names_memvault(self) -> bool:
        """Return True if the file mentions memvault. It isn't parsed, so a broken file that we never edited is fine."""
        return "memvault" in Editable(read_if_present(self.path) or b"").text

    def is_wired(self) -> bool:
        try:
            return self.names_memvault() and self._holds_ours(self.text())
        except (Unparsable, OSError):
            return False

    def wiring(self, launcher: Launcher) -> list[Change]:
        """Return the changes that add our edits. A file that has none of them yet is backed up first."""
        data = read_if_present(self.path)
        text = self._text(data)
        wired = self._add(text, launcher)
        if wired == text:
            return []
        changes = []
        if data is not None and not self._holds_ours(text):
            changes.append(Change(self.backup, data))
        changes.append(Change(self.path, Editable(data or b"").encode(wired)))
        return changes

    def unwiring(self) -> list[Change]:
        """Return the changes that take our edits out, keeping whatever the user has changed since."""
        data, original = read_if_present(self.path), read_if_present(self.backup)
        if data is None or not self.names_memvault():
            return []
        text = self._text(data)
        if not self._holds_ours(text):
            return []
        removed = self._remove(text)
        # If nothing else changed since the install, restore the backup byte for byte.
        try:
            is_untouched = removed == self._remove(self._add(self._text(original), _ANY_LAUNCHER))
        except Unparsable:
            is_untouched = False
        if not is_untouched:
            with suppress(Unparsable):
                for edit in self.edits:
                    removed = edit.give_back(removed, self._text(original))
            return [Change(self.path, Editable(data).encode(removed))]
        if original is None:
            return [Change(self.path, None)]
        return [Change(self.path, original), Change(self.backup, None)]

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Add the file's path and a remedy to any parse error."""
        try:
            yield
        except Unparsable as error:
            raise Unparsable(f"{self.path}: {error.cause}", "Correct it and try again; it was not changed.") from None

    def _holds_ours(self, text: str) -> bool:
        with self.naming_errors():
            return any(edit.is_in(text) for edit in self.edits)

    def _add(self, text: str, launcher: Launcher) -> str:
        with self.naming_errors():
            for edit in self.edits:
                text = edit.add(text, launcher)
        return text

    def _remove(self, text: str) -> str:
        with self.naming_errors():
            for edit in reversed(self.edits):
                text = edit.remove(text)
        return text

    def _text(self, data: bytes | None) -> str:
        text = Editable(data or b"").text
        if not text.strip():
            return self.syntax.empty
        with self.naming_errors():
            if not isinstance(self.syntax.load(text), dict):
                raise Unparsable("expected a JSON object")
        return text
