"""A host, and reversible edits of its settings files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from memvault.errors import Unparsable
from memvault.files import Editable, read_if_present, write_atomic
from memvault.hosts import jsonc

_EMPTY = "{}\n"


@dataclass(frozen=True)
class Launcher:
    """How a host starts this installation. Every path is absolute, because a host's PATH may be anything."""

    python: str
    hooks: str
    home: str  # empty for the default


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    add: Callable[[str, Launcher], str]
    remove: Callable[[str], str]

    @property
    def backup(self) -> Path:
        return self.path.with_name(self.path.name + ".memvault-backup")


@dataclass(frozen=True)
class Host:
    transcript_folders: Callable[[], list[Path]]
    settings_files: Callable[[], list[SettingsFile]]

    def is_wired(self) -> bool:
        try:
            texts = [(file, _text(file.path, read_if_present(file.path))) for file in self.settings_files()]
            return any(file.remove(text) != text for file, text in texts)
        except (Unparsable, OSError):
            return False

    def wire(self, launcher: Launcher) -> list[Path]:
        """Returns the files that changed. If one can't be parsed, none is written."""
        plans = []
        for file in self.settings_files():
            data = read_if_present(file.path)
            text = _text(file.path, data)
            try:
                plans.append((file, data, text, file.add(text, launcher)))
            except Unparsable as error:
                raise Unparsable(
                    f"{file.path}: {error.cause}", "Correct it and try again; it was not changed."
                ) from None
        for file, data, text, wired in plans:
            if wired != text:
                if data is not None and file.remove(text) == text:
                    write_atomic(file.backup, data)
                write_atomic(file.path, Editable(data or b"").encode(wired))
        return [file.path for file, _, text, wired in plans if wired != text]

    def unwire(self) -> list[Path]:
        return [file.path for file in self.settings_files() if _unwire(file)]


def _unwire(file: SettingsFile) -> bool:
    data, original = read_if_present(file.path), read_if_present(file.backup)
    text = _text(file.path, data)
    removed = file.remove(text)
    if data is None or removed == text:
        return False
    # If nothing else changed since, put back the very bytes: empty lists and spacing included.
    try:
        is_untouched = removed == file.remove(file.add(_text(file.backup, original), Launcher("python", "/hooks", "")))
    except Unparsable:
        is_untouched = False
    if not is_untouched:
        write_atomic(file.path, Editable(data).encode(removed))
    elif original is None:
        file.path.resolve().unlink()
    else:
        write_atomic(file.path, original)
        file.backup.unlink()
    return True


def _text(path: Path, data: bytes | None) -> str:
    text = Editable(data or b"").text
    if not text.strip():
        return _EMPTY
    try:
        if not isinstance(jsonc.load(text), dict):
            raise Unparsable("expected a JSON object")
    except Unparsable as error:
        raise Unparsable(f"{path}: {error.cause}", "Correct it and try again; it was not changed.") from None
    return text
