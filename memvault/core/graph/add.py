"""Writes entities as notes of their own, and relations into the note that asserts them."""

import json
import re
import secrets
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memvault import dates
from memvault.core.capture.admission import require_saving_allowed
from memvault.core.capture.running_session import running_session
from memvault.core.graph.drafts import EntityDraft, RelationDraft, known_type
from memvault.core.graph.load import ENTITIES, entities_only
from memvault.core.graph.model import Entity, Graph, key_of
from memvault.core.notes.commit import commit_if_possible
from memvault.core.notes.write import Meta, apply_and_find, change, clean, extended, from_session
from memvault.core.projects import pages
from memvault.core.projects.resolve import full_project, name_to_state
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import UsageError
from memvault.model import ENTITY_TYPES, RELATION_TYPES, Note
from memvault.text import digest, one_line, printable
from memvault.vault import layout
from memvault.vault.notes import frontmatter
from memvault.vault.notes.escape import escape_inline, escape_prose, unescape
from memvault.vault.notes.graph_fields import RESERVED_KEYS

_LONGEST_NAME = 200


@dataclass
class Asserted:
    """The entities and relations that a note should list in its frontmatter."""

    entities: list[str] = field(default_factory=list)  # as links
    relations: list[str] = field(default_factory=list)  # as statements
    created: list[str] = field(default_factory=list)  # the names of new entities

    @property
    def meta(self) -> Meta:
        return {"entities": self.entities or None, "relations": self.relations or None}

    def extend(self, other: "Asserted") -> None:
        self.entities = list(dict.fromkeys(self.entities + other.entities))
        self.relations = list(dict.fromkeys(self.relations + other.relations))

    def added_to(self, workspace: Workspace, note: Note) -> Meta:
        """Return the frontmatter changes that add these to what a note already lists."""
        entities = extended(workspace, note, "entities", self.entities)
        return entities | extended(workspace, note, "relations", self.relations)


@dataclass(frozen=True)
class Assertion:
    """Entities and relations that are saved without a memory, and the project and session that they came from."""

    entities: Sequence[EntityDraft] = ()
    relations: Sequence[RelationDraft] = ()
    project: str = ""
    session_id: str = ""
    at: datetime | None = None


@retry_on_damaged_index
def add(workspace: Workspace, assertions: Sequence[Assertion], message: str = "Add to the graph") -> list[Asserted]:
    """Save each assertion as a note that holds only links, and commit. Repeating an assertion adds nothing."""
    for project in {name_to_state(workspace, assertion.project) for assertion in assertions}:
        require_saving_allowed(workspace, running_session(workspace), project)
    with workspace.store.writing():
        workspace.catalog.refresh()
        results = list(map(Writer(workspace).state, assertions))
        commit_if_possible(workspace, message)
    return results


class Writer:
    """Writes entities and statements. Use it under the write lock, with a refreshed catalog."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._graph: Graph | None = None

    def origin(self, name: str) -> tuple[str, datetime]:
        """Return the id and creation time for a new note. Imports override this to get repeatable ones."""
        return secrets.token_hex(6), dates.now()

    def state(self, assertion: Assertion) -> Asserted:
        """Write an assertion as a note of its own, unless that note exists."""
        workspace, project = self._workspace, full_project(self._workspace, assertion.project)
        asserted = self.write(assertion.entities, assertion.relations, project)
        name = digest(project, assertion.session_id, *sorted(asserted.entities), *sorted(asserted.relations))
        path = f"{ENTITIES}/statements/{name}.md"
        if asserted.entities and workspace.store.read(path) is None:
            note_id, now = self.origin(name)
            meta: Meta = {"id": note_id, "kind": "note", "title": "Statements"}
            stated = name_to_state(workspace, assertion.project)
            meta |= {"project": stated or None, "created": assertion.at or now, "by": "graph", **asserted.meta}
            meta |= pages.link(workspace, stated) | from_session(workspace, assertion.session_id)
            workspace.store.create(path, meta, "")
            apply_and_find(workspace, path)
        return asserted

    def write(self, entities: Sequence[EntityDraft], relations: Sequence[RelationDraft], project: str) -> Asserted:
        """Create or update the entities' notes, and return what the asserting note should list."""
        asserted = Asserted()
        entities = [self._cleaned(draft) for draft in entities]  # all is checked before anything is written
        ends = [[self._cleaned(EntityDraft(name)) for name in (each.source, each.target)] for each in relations]
        if entities or relations:
            pages.link(self._workspace, project)  # create its page, so that its name resolves already
        for draft in entities:
            self._link(draft, project, asserted)
        for relation, drafts in zip(relations, ends, strict=True):
            source, target = (self._link(draft, project, asserted) for draft in drafts)
            kind = known_type(relation.type, RELATION_TYPES)
            # An unknown type becomes "other", and is kept in the description.
            words = ["" if kind else relation.type.strip(), relation.description.strip()]
            description = escape_inline(" ".join(self._text(": ".join(filter(None, words))).split()))
            statement = f"{source} {kind or 'other'} {target}" + (f": {description}" if description else "")
            if statement not in asserted.relations:
                asserted.relations.append(statement)
        return asserted

    def _link(self, draft: EntityDraft, project: str, asserted: Asserted) -> str:
        """Find or create an entity, add it to `asserted`, and return the link to its note."""
        if self._graph is None or (project and project not in self._graph.projects):
            self._graph = entities_only(self._workspace)
        graph = self._graph
        entity = graph.named(draft.name, project)
        # Match the draft's aliases against names only, not aliases: two entities may share an abbreviation.
        entity = entity or next(filter(None, (graph.entities.get(key_of(alias)) for alias in draft.aliases)), None)
        if entity is None:
            entity = graph.add(Entity(key_of(draft.name), draft.name))
            entity.own_notes.append(self._create(draft))
            asserted.created.append(draft.name)
        else:
            note = pages.page(self._workspace, entity.project) if entity.project else entity.own_notes[0]
            entity.own_notes[:1] = [note]
            self._complete(graph, entity, draft)
        entity.aliases += [name for name in (draft.name, *draft.aliases) if key_of(name) not in graph.by_alias]
        graph.by_alias = {key_of(alias): entity for alias in entity.aliases} | graph.by_alias
        link = layout.link_by_path(entity.own_notes[0].path, entity.name)
        if link not in asserted.entities:
            asserted.entities.append(link)
        return link

    def _create(self, draft: EntityDraft) -> Note:
        workspace, kind = self._workspace, known_type(draft.type, ENTITY_TYPES)
        path = layout.entity_path(draft.name)
        if workspace.redactor.find(path):
            path = layout.entity_path(digest(draft.name))
        while (workspace.root / path).exists():
            path = layout.next_name(path)
        note_id, now = self.origin(draft.name)
        meta: Meta = {"id": note_id, "kind": "entity", "title": draft.name, "type": kind or "other"}
        meta |= {"created": now, "aliases": list(draft.aliases) or None, **self._properties(draft)}
        workspace.store.create(path, meta, f"\n{escape_prose(draft.description)}\n" if draft.description else "")
        return apply_and_find(workspace, path)

    def _complete(self, graph: Graph, entity: Entity, draft: EntityDraft) -> None:
        """Add a draft's new aliases, type and description to an entity's note. Only properties are overwritten."""
        workspace, note = self._workspace, entity.own_notes[0]
        document = frontmatter.parse_bytes(workspace.store.read(note.path))
        aliases = [name for name in (draft.name, *draft.aliases) if graph.named(name, entity.project) is None]
        # On a project's page an alias merges projects, which only a person may do.
        changes = extended(workspace, note, "also_called" if entity.project else "aliases", aliases)
        changes |= {key: value for key, value in self._properties(draft).items() if document.text(key) != value}
        kind = known_type(draft.type, ENTITY_TYPES)
        if kind not in ("", "other") and document.text("type") in ("", "other"):
            changes["type"] = kind
        is_news = draft.description not in unescape(document.body) + document.text("description")
        if changes or is_news:
            change(workspace, note, changes, appended=draft.description if is_news else "")

    def _cleaned(self, draft: EntityDraft) -> EntityDraft:
        name, *aliases = (self._name(each) for each in (draft.name, *filter(str.strip, draft.aliases)))
        unique = {key_of(alias): alias for alias in aliases if key_of(alias) != key_of(name)}
        return replace(draft, name=name, aliases=list(unique.values()), description=self._text(draft.description))

    def _name(self, typed: str) -> str:
        name = unicodedata.normalize("NFC", " ".join(self._text(typed).split()))
        name = name[2:-2].strip() if name.startswith("[[") and name.endswith("]]") else name
        if not name or len(name) > _LONGEST_NAME:
            raise UsageError(f"an entity's name needs 1 to {_LONGEST_NAME} characters: {one_line(name, 40)!r}")
        return name

    def _text(self, text: str) -> str:
        return clean(self._workspace, text) if printable(text).strip() else ""

    def _properties(self, draft: EntityDraft) -> Meta:
        given: Mapping[str, object] = draft.properties
        if draft.type.strip() and not known_type(draft.type, ENTITY_TYPES):
            given = {"subtype": draft.type, **given}
        properties: Meta = {}
        for typed, value in given.items():
            key = re.sub(r"\W+", "_", self._text(typed).lower()).strip("_")[:60]
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
            # A value is recognised as a secret by its key, so the two are redacted together.
            together = self._text(f"{key}: {text}")
            text = together.partition(": ")[2] or self._text(text)
            if key and text:
                properties[f"its_{key}" if key in RESERVED_KEYS or key[0].isdigit() else key] = text
        return properties
