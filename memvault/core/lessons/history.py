"""The sessions that lessons are counted from, with their evidence."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memvault import __version__
from memvault.core.lessons.lesson import Sighting
from memvault.core.workspace import Workspace
from memvault.index.catalog import evidence_rows, facts
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import Note
from memvault.policy import Use
from memvault.text import digest

if TYPE_CHECKING:
    from memvault.index.evidence.remedy import Recovery

MOST_SESSIONS = 300  # of one project; also of all projects together, and of subagents


class History:
    """The latest sessions of some projects, or of all if none is named, that the policy allows for a use."""

    def __init__(self, workspace: Workspace, projects: Collection[str], use: Use) -> None:
        self.projects = sorted(projects)
        self._catalog, self._use = workspace.catalog, use
        self._changes = self._catalog.version()[1]
        self._fields: dict[str, dict[int, Any]] = {}

    @cached_property
    def notes(self) -> dict[int, Note]:
        """Return each file's note, the least recently changed first."""
        found: dict[int, Note] = {}
        for project in self.projects or [""]:
            for has_parent in (False, True) if project else (False,):
                query = NoteQuery(project=project or None, is_session=True, has_parent=has_parent, latest=MOST_SESSIONS)
                found |= self._catalog.find_by_file(query, use=self._use)
        return dict(sorted(found.items(), key=lambda item: (item[1].updated, item[1].path)))

    @cached_property
    def now(self) -> int:
        """Return the time from which age is counted: that of the latest session."""
        return max((int(note.updated.timestamp()) for note in self.notes.values()), default=0)

    def field(self, name: str) -> dict[int, Any]:
        """Return one field of each file's `Evidence`, in the order of `notes`."""
        if name not in self._fields:
            found = evidence_rows.field_of(self._catalog, self.notes, name)
            self._fields[name] = {file: found[file] for file in self.notes if file in found}
        return self._fields[name]

    def recoveries(self) -> "list[tuple[int, Recovery]]":
        return evidence_rows.recoveries_in(self._catalog, self.notes)

    def sighting(self, file: int, turn: int, at: int) -> Sighting:
        note = self.notes[file]
        main = note.parent_id or note.id
        return Sighting(at, self._forked_from.get(main, main), turn, note.id)

    def counted(self, name: str, count: Callable[["History"], Any]) -> Any:
        """Return the result of `count(self)`, cached in the catalog. It must be plain JSON data."""
        name = self.stored_as(name)[0]
        if (value := evidence_rows.counted(self._catalog, name, self._version)) is None:
            value = count(self)
            evidence_rows.keep_counted(self._catalog, name, self.projects, self._version, value, self._changes)
        return value

    def stored_as(self, name: str) -> tuple[str, str]:
        """Return the name and version under which `counted` keeps a result in the catalog."""
        return digest(name, self.projects, self._use.name), self._version

    @cached_property
    def _version(self) -> str:
        return digest(__version__, sorted(facts.content_hashes(self._catalog, NoteQuery(files=self.notes)).items()))

    @cached_property
    def _forked_from(self) -> dict[str, str]:
        """Return, for each fork, one session of its family. A fork repeats turns, which must count only once."""
        starts = Counter(note.created for note in self.notes.values() if not note.parent_id)
        first_with: dict[str, str] = {}
        families = {}
        for file, note in self.notes.items():
            if starts[note.created] > 1 and not note.parent_id:
                keys = sorted(facts.forebears(self._catalog, file))
                families[note.id] = next((first_with[key] for key in keys if key in first_with), note.id)
                first_with |= dict.fromkeys(keys, families[note.id])
        return families
