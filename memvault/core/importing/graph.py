"""Imports another tool's graph: a note for each entity, and a note of statements for each session's claims."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from memvault.core.graph.add import Assertion, Writer
from memvault.core.graph.drafts import MOST, EntityDraft, RelationDraft, known_type
from memvault.core.graph.load import load
from memvault.core.graph.model import key_of
from memvault.core.importing.imported_hashes import ImportedHashes
from memvault.core.importing.projects import ProjectChooser
from memvault.core.importing.records import FORGOTTEN, Attribution, Claim, Found, Imported, ProjectHint
from memvault.core.notes.enforce import is_marked_forgotten
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.model import RELATION_TYPES
from memvault.text import digest


@dataclass
class _PendingWrite:
    """An entity to create or update or, if it has an attribution, the statements of one session."""

    attribution: Attribution | None = None
    entities: list[EntityDraft] = field(default_factory=list)
    relations: list[RelationDraft] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)


class _Writer(Writer):
    """A writer whose ids and times are the same on every machine, so that git can merge two imports."""

    def __init__(self, workspace: Workspace, times: dict[str, datetime]) -> None:
        super().__init__(workspace)
        self._times = times

    def origin(self, name: str) -> tuple[str, datetime]:
        at = self._times.get(key_of(name))  # a note of statements has its time in its assertion
        note_id, (fresh_id, now) = digest("imported", key_of(name), at), super().origin(name)
        is_forgotten = is_marked_forgotten(self._workspace, note_id)
        return fresh_id if is_forgotten else note_id, at or now

    def key(self, name: str) -> str:
        """Return a name's lookup key. Raise UsageError if no entity can have that name."""
        return key_of(self._name(name))


class GraphImporter:
    """Plans and writes the import of a graph. Refresh the catalog before creating one."""

    def __init__(
        self, workspace: Workspace, found: Found, projects: ProjectChooser, imported: ImportedHashes, report: Imported
    ) -> None:
        self._workspace = workspace
        self._found = found
        self._projects = projects
        self._imported = imported
        self._report = report
        self._graph = load(workspace)
        self._times: dict[str, datetime] = {}
        self._objection = cache(self._objection_to)
        self._key = cache(_Writer(workspace, {}).key)

    def entries(self) -> list[_PendingWrite]:
        """Add every claim to the report, and return what has to be written."""
        own: list[_PendingWrite] = []
        stated: dict[Attribution, list[_PendingWrite]] = {}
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
                own.append(_PendingWrite(entities=[claim.draft], hashes=[*self._keys(claim), *news.pop(None, [])]))
            for attribution, keys in news.items():
                seen = attribution or Attribution(ProjectHint(is_global=True), "", claim.at)
                entries = stated.setdefault(seen, [_PendingWrite(seen)])
                if len(entries[-1].entities) + len(entries[-1].relations) >= MOST:
                    entries.append(_PendingWrite(seen))
                entry = entries[-1]
                entry.hashes += [*self._keys(claim), *keys]
                if isinstance(claim.draft, EntityDraft):
                    entry.entities.append(EntityDraft(claim.draft.name))
                else:
                    entry.relations.append(claim.draft)
        return [] if self._report.dry_run else [*own, *(entry for entries in stated.values() for entry in entries)]

    def write(self, entries: Sequence[_PendingWrite]) -> None:
        """Write the entries. Call it under the write lock."""
        self._workspace.catalog.refresh()
        writer = _Writer(self._workspace, self._times)
        for entry in entries:
            if seen := entry.attribution:
                project = self._projects.project_with(seen.session_id, seen.hint)
                writer.state(Assertion(entry.entities, entry.relations, project, seen.session_id, seen.at))
            else:
                writer.write(entry.entities, [], "")
            self._imported.add(*entry.hashes)

    def _news(self, claim: Claim) -> dict[Attribution | None, list[str]]:
        """Return a claim's attributions that weren't imported before, with their hashes, and report the claim.

        The key None stands for the claim itself.
        """
        report, draft, key = self._report, claim.draft, self._keys(claim)[0]
        kind = "entity" if isinstance(draft, EntityDraft) else "relation"
        is_held = self._is_held(claim)
        if not is_held and (key in self._imported or any(map(self._is_gone, claim.names))):
            report.skip(claim.where, FORGOTTEN)
            return {}
        if not claim.attributions and (objection := self._projects.objection(ProjectHint(is_global=True))):
            report.skip(claim.where, objection)
            return {}
        objections = {seen: self._objection(seen) for seen in claim.attributions}
        if objections and all(objections.values()):
            if is_held:
                report.present.append(claim.where)
            else:
                report.skip(claim.where, min(objections.values()))
            return {}
        words = self._workspace.redactor.redact(draft.description)
        hashes: dict[Attribution | None, str] = {
            seen: digest(key, seen.hint.name, seen.session_id) for seen in objections if not objections[seen]
        }
        if kind == "entity" or not hashes:
            hashes[None] = digest(key, words)
        news = {seen: [hashed] for seen, hashed in hashes.items() if hashed not in self._imported}
        if not news:
            report.present.append(claim.where)
        else:
            counter = report.updated if key in self._imported else report.added
            counter[kind] += 1
            report.redacted += bool(self._workspace.redactor.find(f"{' '.join(claim.names)}\n{draft.description}"))
        return news

    def _objection_to(self, seen: Attribution) -> str:
        of_session = self._projects.session_objection(seen.session_id) if seen.session_id else ""
        return of_session.replace("it ", "its session ", 1) or self._projects.objection(seen.hint)

    def _keys(self, claim: Claim) -> list[str]:
        """Return the claim's own hash, followed for a relation by those of its two entities."""
        ends = [digest("entity", key_of(name)) for name in claim.names]
        return ends if isinstance(claim.draft, EntityDraft) else [digest(claim.draft.type, *ends), *ends]

    def _is_gone(self, name: str) -> bool:
        """Return True if an entity was imported before and has been removed since."""
        return digest("entity", key_of(name)) in self._imported and not self._graph.named(self._key(name))

    def _is_held(self, claim: Claim) -> bool:
        """Return True if the vault's graph already has this entity or relation."""
        ends = [entity.key for name in claim.names if (entity := self._graph.named(self._key(name)))]
        if isinstance(claim.draft, EntityDraft) or len(ends) < 2:
            return len(ends) == len(claim.names)
        return (ends[0], known_type(claim.draft.type, RELATION_TYPES) or "other", ends[1]) in self._graph.relations
