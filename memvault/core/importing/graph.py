"""Files a foreign graph: an entity becomes a note, and each session's claims become one note of statements."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from memvault.core.graph.add import Assertion, Writer
from memvault.core.graph.drafts import MOST, EntityDraft, RelationDraft, known_type
from memvault.core.graph.load import load
from memvault.core.graph.model import key_of
from memvault.core.importing.imported_hashes import Receipts
from memvault.core.importing.projects import Homes
from memvault.core.importing.records import FORGOTTEN, Claim, Found, Home, Imported, Sighting
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.model import RELATION_TYPES
from memvault.text import digest


@dataclass
class Entry:
    """An entity to create or complete; or, with a sighting, what one session said."""

    sighting: Sighting | None = None
    entities: list[EntityDraft] = field(default_factory=list)
    relations: list[RelationDraft] = field(default_factory=list)
    receipts: list[str] = field(default_factory=list)


class _Writer(Writer):
    """Its notes are the same on every machine, so that git merges two imports."""

    def __init__(self, workspace: Workspace, times: dict[str, datetime]) -> None:
        super().__init__(workspace)
        self._times = times

    def origin(self, name: str) -> tuple[str, datetime]:
        at = self._times.get(key_of(name))  # a note of statements has its time in its assertion
        note_id, (fresh_id, now) = digest("imported", key_of(name), at), super().origin(name)
        is_forgotten = is_marked_forgotten(self._workspace, note_id)
        return fresh_id if is_forgotten else note_id, at or now

    def key(self, name: str) -> str:
        """Refuses a name that no entity can have."""
        return key_of(self._name(name))


class GraphFiler:
    """Make it from a fresh catalog."""

    def __init__(self, workspace: Workspace, found: Found, homes: Homes, receipts: Receipts, report: Imported) -> None:
        self._workspace = workspace
        self._found = found
        self._homes = homes
        self._receipts = receipts
        self._report = report
        self._graph = load(workspace)
        self._times: dict[str, datetime] = {}
        self._objection = cache(self._objection_to)
        self._key = cache(_Writer(workspace, {}).key)

    def entries(self) -> list[Entry]:
        """Reports on every record, and returns what is to be written."""
        own: list[Entry] = []
        stated: dict[Sighting, list[Entry]] = {}
        for claim in self._found.claims:
            try:
                names = list(map(self._key, claim.names))
            except UsageError as error:
                self._report.skip(claim.where, error.cause)
                continue
            if not (news := self._news(claim)):
                continue
            for name in names:
                self._times.setdefault(name, claim.at)
            if isinstance(claim.draft, EntityDraft):
                own.append(Entry(entities=[claim.draft], receipts=[*self._keys(claim), *news.pop(None, [])]))
            for sighting, keys in news.items():
                seen = sighting or Sighting(Home(is_global=True), "", claim.at)
                entries = stated.setdefault(seen, [Entry(seen)])
                if len(entries[-1].entities) + len(entries[-1].relations) >= MOST:
                    entries.append(Entry(seen))
                entry = entries[-1]
                entry.receipts += [*self._keys(claim), *keys]
                if isinstance(claim.draft, EntityDraft):
                    entry.entities.append(EntityDraft(claim.draft.name))
                else:
                    entry.relations.append(claim.draft)
        return [] if self._report.dry_run else [*own, *(entry for entries in stated.values() for entry in entries)]

    def file(self, entries: Sequence[Entry]) -> None:
        """Use under the write lock."""
        self._workspace.catalog.refresh()
        writer = _Writer(self._workspace, self._times)
        for entry in entries:
            if seen := entry.sighting:
                project = self._homes.project_with(seen.session_id, seen.home)
                writer.state(Assertion(entry.entities, entry.relations, project, seen.session_id, seen.at))
            else:
                writer.write(entry.entities, [], "")
            self._receipts.add(*entry.receipts)

    def _news(self, claim: Claim) -> dict[Sighting | None, list[str]]:
        """Each sighting that no import has brought, with its receipt. None stands for the record itself."""
        report, draft, key = self._report, claim.draft, self._keys(claim)[0]
        kind = "entity" if isinstance(draft, EntityDraft) else "relation"
        is_held = self._is_held(claim)
        if not is_held and (key in self._receipts or any(map(self._is_gone, claim.names))):
            report.skip(claim.where, FORGOTTEN)
            return {}
        objections = {seen: self._objection(seen) for seen in claim.sightings}
        if objections and all(objections.values()):
            report.present.append(claim.where) if is_held else report.skip(claim.where, min(objections.values()))
            return {}
        words = self._workspace.redactor.redact(draft.description)
        receipts: dict[Sighting | None, str] = {
            seen: digest(key, seen.home.name, seen.session_id) for seen in objections if not objections[seen]
        }
        if kind == "entity" or not receipts:
            receipts[None] = digest(key, words)
        news = {seen: [receipt] for seen, receipt in receipts.items() if receipt not in self._receipts}
        if not news:
            report.present.append(claim.where)
        else:
            (report.updated if key in self._receipts else report.added)[kind] += 1
            report.redacted += bool(self._workspace.redactor.find(f"{' '.join(claim.names)}\n{draft.description}"))
        return news

    def _objection_to(self, seen: Sighting) -> str:
        of_session = self._homes.session_objection(seen.session_id) if seen.session_id else ""
        return of_session.replace("it ", "its session ", 1) or self._homes.objection(seen.home)

    def _keys(self, claim: Claim) -> list[str]:
        """The record's own receipt, then those of a relation's ends."""
        ends = [digest("entity", key_of(name)) for name in claim.names]
        return ends if isinstance(claim.draft, EntityDraft) else [digest(claim.draft.type, *ends), *ends]

    def _is_gone(self, name: str) -> bool:
        return digest("entity", key_of(name)) in self._receipts and not self._graph.named(self._key(name))

    def _is_held(self, claim: Claim) -> bool:
        ends = [entity.key for name in claim.names if (entity := self._graph.named(self._key(name)))]
        if isinstance(claim.draft, EntityDraft) or len(ends) < 2:
            return len(ends) == len(claim.names)
        return (ends[0], known_type(claim.draft.type, RELATION_TYPES) or "other", ends[1]) in self._graph.relations
