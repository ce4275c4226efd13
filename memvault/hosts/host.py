"""An agent: how to tell that it is installed, what to put in its files, and what only its user can do."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from memvault.files import Editable, encoding_of, read_if_present
from memvault.hosts import jsonc
from memvault.hosts.edit import Launcher
from memvault.hosts.settings import Change, SettingsFile


@dataclass(frozen=True)
class Obstacle:
    """Something that keeps the wiring from working, and that only the user can remove."""

    cause: str
    remedy: str
    is_fatal: bool = True


def too_loose(path: Path, host: str, tolerated: str = "") -> list[Obstacle]:
    """Return an obstacle if a file isn't plain JSON. `tolerated` names one departure that the host accepts.

    memvault can edit JSON with comments or trailing commas, but a stricter host ignores such a file altogether.
    """
    data = read_if_present(path) or b""
    found = jsonc.liberties(Editable(data).text)
    if encoding_of(data) != "utf-8":
        found.append("a byte order mark")
    if faults := " and ".join(each for each in found if each != tolerated):
        return [Obstacle(f"{host} can't read {path}, which has {faults}", "Save it as plain JSON in UTF-8.")]
    return []


@dataclass(frozen=True)
class Host:
    # Functions, because the paths depend on the environment.
    signs: Callable[[], list[Path]]  # if any of these exists, the host is installed
    files: Callable[[], list[SettingsFile]]
    programs: Sequence[str] = ()
    obstacles: Callable[[], list[Obstacle]] = list
    retention_days: Callable[[], float | None] = lambda: None  # how long the host keeps a transcript
    unused_files: Callable[[], list[SettingsFile]] = list  # files that an earlier install may have wired
    shared_files: Callable[[], list[SettingsFile]] = list  # another host's, which are wired along with this one
    by_hand: str = ""  # a step for the user, which memvault can neither do nor check

    def is_present(self) -> bool:
        return any(sign.exists() for sign in self.signs()) or any(map(shutil.which, self.programs))

    def is_wired(self) -> bool:
        return any(file.is_wired() for file in self.files())

    def homes(self) -> list[str]:
        """Return the state folders that the host is wired to, its hooks' first."""
        wired = [file for file in self.files() if file.is_wired()]
        return [home for file in wired for edit in file.edits for home in edit.homes(file.text())]

    def plan(self, launcher: Launcher | None) -> dict[Path, list[Change]]:
        """Return the changes that wire each file or, with no launcher, unwire it.

        Raise if any file can't be parsed or written, so that a host is never left half wired.
        """
        if launcher:
            plans = {file.path: file.wiring(launcher) for file in [*self.files(), *self.shared_files()]}
        else:
            files = {
                os.path.realpath(file.path): file
                for file in [*self.unused_files(), *self.files(), *self.shared_files()]
            }
            plans = {file.path: file.unwiring() for file in files.values()}
        for changes in plans.values():
            for change in reversed(changes):
                change.require_writable()
        return {path: changes for path, changes in plans.items() if changes}
