"""Entities, the relations between them, and the notes that mention each."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any, Literal

from memvault.core.projects.resolve import matching_projects
from memvault.model import Note
from memvault.text import digest

# How a mention is known: written as a link, inferred from prose, or seen in a captured session.
Basis = Literal["stated", "inferred", "captured"]
_SHOWN_NOTES = 20


def key_of(name: str) -> str:
    """Return a name's lookup key, which ignores case and spacing. Punctuation counts: C, C++ and C# differ."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class Mention:
    note: Note
    basis: Basis = "stated"
    words: str = ""  # the statement that a relation was inferred from


@dataclass(eq=False, kw_only=True)
class Mentioned:
    """What entities and relations share: the notes that mention them."""

    mentions: list[Mention] = field(default_factory=list)

    @property
    def notes(self) -> list[Note]:
        """Return the notes that mention this, newest first."""
        unique = {mention.note.id: mention.note for mention in self.mentions}
        return sorted(unique.values(), key=lambda note: (note.updated, note.id), reverse=True)

    @property
    def projects(self) -> list[str]:
        return sorted({mention.note.project for mention in self.mentions} - {""})

    @property
    def sessions(self) -> list[str]:
        return list(dict.fromkeys(note.session_id for note in self.notes if note.session_id))

    def provenance(self) -> dict[str, Any]:
        notes = [note.id for note in self.notes[:_SHOWN_NOTES]]
        return {"projects": self.projects, "sessions": self.sessions[:_SHOWN_NOTES], "notes": notes}


@dataclass(eq=False)
class Entity(Mentioned):
    key: str
    name: str
    type: str = "other"
    project: str = ""  # the project that it is, or that it is a file of
    description: str = ""
    aliases: list[str] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)
    own_notes: list[Note] = field(default_factory=list)  # two machines may each have made one; a file has none
    relations: list["Relation"] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.own_notes[0].id if self.own_notes else digest("entity", self.key)

    @property
    def text(self) -> str:
        return self.name

    @property
    def degree(self) -> int:
        """Return the number of relations. Captured ones don't count, or its files would make any project a hub."""
        return sum(relation.basis != "captured" for relation in self.relations)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "type": self.type,
            "description": self.description,
            "aliases": self.aliases,
            "properties": self.properties,
            "path": self.own_notes[0].path if self.own_notes else None,
            "degree": self.degree,
        } | self.provenance()


@dataclass(eq=False)
class Relation(Mentioned):
    source: Entity
    type: str
    target: Entity
    description: str = ""

    @property
    def id(self) -> str:
        return digest("relation", self.source.key, self.type, self.target.key)

    @property
    def basis(self) -> Basis:
        bases = {mention.basis for mention in self.mentions}
        if "stated" in bases:
            return "stated"
        return "inferred" if "inferred" in bases else "captured"

    @property
    def text(self) -> str:
        return f"{self.source.name} {self.type} {self.target.name}"

    def other_end(self, entity: Entity) -> Entity:
        return self.target if entity is self.source else self.source

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "source": self.source.name,
            "type": self.type,
            "target": self.target.name,
            "source_id": self.source.id,
            "target_id": self.target.id,
            "description": self.description,
            "inferred": self.basis == "inferred",
        } | self.provenance()


class Graph:
    def __init__(self) -> None:
        self.entities: dict[str, Entity] = {}
        self.relations: dict[tuple[str, str, str], Relation] = {}
        self.projects: dict[str, Entity] = {}  # by each of their names, old ones too
        self.by_alias: dict[str, Entity] = {}
        self.by_file: dict[str, Entity] = {}  # by the path and by the name of their notes, as links give them

    def named(self, name: str, project: str = "") -> Entity | None:
        """Return the entity with this name, alias or short project name, tried in that order.

        If the short name fits several projects, only `project` can be the answer.
        """
        key = key_of(name)
        if found := self.entities.get(key) or self.projects.get(name) or self.by_alias.get(key):
            return found
        fitting = {self.projects[each] for each in matching_projects(name, set(self.projects))} if key else set()
        if (own := self.projects.get(project)) in fitting:
            return own
        return fitting.pop() if len(fitting) == 1 else None

    def add(self, entity: Entity) -> Entity:
        """Add an entity and return it, or return the existing one with the same key."""
        return self.entities.setdefault(entity.key, entity)

    def relate(self, source: Entity, kind: str, target: Entity, mention: Mention, description: str = "") -> None:
        """Record a mention of a relation, creating the relation if it is new."""
        key = source.key, kind, target.key
        if key not in self.relations:
            self.relations[key] = Relation(source, kind, target)
            for end in {source, target}:
                end.relations.append(self.relations[key])
        self.relations[key].mentions.append(mention)
        self.relations[key].description = description or self.relations[key].description
