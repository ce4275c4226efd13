"""A file of a host's, and the edits that memvault makes to it and can take back."""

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
    """What a file is to hold, with None for no file."""

    path: Path
    data: bytes | None

    def require_writable(self) -> None:
        """Renaming a new file over a read-only one would succeed, against its owner's wish."""
        target = Path(os.path.realpath(self.path))
        if target.is_dir() or target.is_symlink():
            cause = "is a folder" if target.is_dir() else "is a link that leads in a circle"
            raise MemvaultError(f"{self.path} {cause}", "Move it away and try again.")
        folder = next(each for each in target.parents if each.exists())
        for path in [target, folder] if target.exists() else [folder]:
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
        """One of the host's own settings, or None."""
        try:
            found = self.syntax.load(self.text())
        except (Unparsable, OSError):
            return None
        for key in location:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def names_memvault(self) -> bool:
        """Needs no parsing, so a broken file that was never wired is nobody's error."""
        return "memvault" in Editable(read_if_present(self.path) or b"").text

    def is_wired(self) -> bool:
        try:
            return self.names_memvault() and self._holds_ours(self.text())
        except (Unparsable, OSError):
            return False

    def wiring(self, launcher: Launcher) -> list[Change]:
        data = read_if_present(self.path)
        text = self._text(data)
        wired = self._add(text, launcher)
        if wired == text:
            return []
        backup = [] if data is None or self._holds_ours(text) else [Change(self.backup, data)]
        return [*backup, Change(self.path, Editable(data or b"").encode(wired))]

    def unwiring(self) -> list[Change]:
        data, original = read_if_present(self.path), read_if_present(self.backup)
        if data is None or not self.names_memvault() or not self._holds_ours(text := self._text(data)):
            return []
        removed = self._remove(text)
        # If nothing else changed since, put back the very bytes: empty lists and spacing included.
        try:
            is_untouched = removed == self._remove(self._add(self._text(original), _ANY_LAUNCHER))
        except Unparsable:
            is_untouched = False
        if not is_untouched:
            with suppress(Unparsable):
                for edit in self.edits:
                    removed = edit.give_back(removed, self._text(original))
            return [Change(self.path, Editable(data).encode(removed))]
        return [Change(self.path, original), *([] if original is None else [Change(self.backup, None)])]

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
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
