"""Narrows listing and search to the notes that were asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from memvault.core.projects.resolve import filtered_projects
from memvault.dates import parse_span
from memvault.errors import UsageError
from memvault.model import KINDS, MEMORY_KINDS, Note
from memvault.policy import Use
from memvault.vault.notes import tag_names
from memvault.vault.notes.inline_tags import normalised


@dataclass(frozen=True)
class Filters:
    project: str = ""
    kind: str = ""
    tags: tuple[str, ...] = ()
    host: str = ""
    since: str = ""
    until: str = ""
    file: str = ""
    state: str = ""
    include_history: bool = False

    @property
    def use(self) -> Use:
        """Return the use to ask the policy about. Asking for a state, such as expired, shows notes otherwise hidden."""
        if self.state:
            return Use.OPEN
        return Use.LOOK_BACK if self.include_history else Use.FIND

    @property
    def narrows_notes(self) -> bool:
        return bool(self.project or self.kind or self.tags or self.host or self.file)

    def span(self) -> tuple[datetime, datetime]:
        since = parse_span(self.since)[0] if self.since else datetime(1969, 12, 31, tzinfo=UTC)
        until = parse_span(self.until)[1] if self.until else datetime(9999, 1, 1, tzinfo=UTC)
        if since > until:
            raise UsageError(f"since ({self.since}) is later than until ({self.until})", "Swap them.")
        return since, until

    def admit(self, notes: Sequence[Note]) -> list[bool]:
        """Return whether each note passes the filters. Dates are left to the caller, which may check them per turn."""
        kinds = _kinds(self.kind.lower())
        projects = filtered_projects(self.project, {note.project for note in notes}) if self.project else None
        # As it was typed, which a file may have, and as saving would have spelt it.
        typed = (tag for each in self.tags for tag in tag_names.split(each))
        tags = [(f"{normalised(tag)}/", f"{tag_names.name_of(tag)}/") for tag in typed]
        return [
            note.kind in kinds
            and (projects is None or note.project in projects)
            and (not self.host or note.host == self.host.lower())
            and all(any(f"{normalised(held)}/".startswith(tag) for held in note.all_tags) for tag in tags)
            and (not self.file or any(map(self.admits_file, note.files)))
            for note in notes
        ]

    def admits_file(self, changed: str) -> bool:
        """Return True if a file that a session changed matches the `file` filter.

        Notes hold paths within the repository, but people type a file name, a folder or an absolute path.
        """
        if changed == self.file:
            return True
        wanted = self._wanted_file
        return f"/{wanted.lstrip('/')}/" in f"/{changed}/" or (wanted[:1] == "/" and wanted.endswith(f"/{changed}"))

    @cached_property
    def _wanted_file(self) -> str:
        return re.sub(r"^(\.\.?/)+", "", self.file.replace("\\", "/")).rstrip("/")


def _kinds(kind: str) -> Sequence[str]:
    if kind and kind not in (*KINDS, "memory"):
        raise UsageError(f"unknown kind {kind!r}", f"Use one of: {', '.join(KINDS)}, memory.")
    if kind == "memory":
        return MEMORY_KINDS
    return (kind,) if kind else KINDS
