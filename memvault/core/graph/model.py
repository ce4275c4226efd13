"""Entities, the relations between them, and the notes that vouch for each."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any, Literal

from memvault.core.projects.resolve import matching_projects
from memvault.model import Note
from memvault.text import digest

# Written as a link; read from plain words; or seen by capture.
Basis = Literal["stated", "inferred", "captured"]
_SHOWN_NOTES = 20


def key_of(name: str) -> str:
    """Letter case and spacing don't tell names apart. Signs do: C, C++ and C# are three."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class Mention:
    note: Note
    basis: Basis = "stated"
    words: str = ""  # from which a relation was inferred


@dataclass(eq=False, kw_only=True)
class Vouched:
    mentions: list[Mention] = field(default_factory=list)

    @property
    def notes(self) -> list[Note]:
        """Newest first."""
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
class Entity(Vouched):
    key: str
    name: str
    type: str = "other"
    project: str = ""  # that it stands for, or whose file it is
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
        """A project's many files don't make it a hub."""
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
class Relation(Vouched):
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
        return "stated" if "stated" in bases else "inferred" if "inferred" in bases else "captured"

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
        """By name, then by alias, then as a project's short name. Among several projects, `project` wins."""
        key = key_of(name)
        if found := self.entities.get(key) or self.projects.get(name) or self.by_alias.get(key):
            return found
        fitting = {self.projects[each] for each in matching_projects(name, set(self.projects))} if key else set()
        if (own := self.projects.get(project)) in fitting:
            return own
        return fitting.pop() if len(fitting) == 1 else None

    def add(self, entity: Entity) -> Entity:
        return self.entities.setdefault(entity.key, entity)

    def relate(self, source: Entity, kind: str, target: Entity, mention: Mention, description: str = "") -> None:
        key = source.key, kind, target.key
        if key not in self.relations:
            self.relations[key] = Relation(source, kind, target)
            for end in {source, target}:
                end.relations.append(self.relations[key])
        self.relations[key].mentions.append(mention)
        self.relations[key].description = description or self.relations[key].description
