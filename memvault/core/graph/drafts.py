"""Entities and relations as a person, an agent or an import gives them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memvault.errors import UsageError
from memvault.model import ENTITY_TYPES, RELATION_TYPES
from memvault.text import one_line

MOST = 200  # entities in one save, and as many relations
_TYPE = "|".join(name.replace("_", "[_ -]") for name in RELATION_TYPES if name != "other")
# "other" is an everyday word too, so it counts as the type only if no real type follows.
_RELATION = re.compile(rf"(?is)(.+?) ({_TYPE}|other(?![^:]* (?:{_TYPE}) )) (.+?)(?:: (.*))?")


def known_type(typed: str, types: Sequence[str]) -> str:
    """Return the one of `types` that was typed, ignoring case and separators, or an empty string."""
    name = re.sub(r"[ -]", "_", typed.strip().lower())
    return name if name in types else ""


@dataclass(frozen=True)
class EntityDraft:
    name: str
    type: str = ""
    description: str = ""
    aliases: Sequence[str] = ()
    properties: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, given: str | Mapping[str, Any]) -> "EntityDraft":
        """Parse `Postgres`, `Postgres:tool`, or a mapping with this class's fields."""
        if isinstance(given, str):
            name, _, kind = given.rpartition(":")
            return cls(name, kind) if name and name[-1] != ":" and known_type(kind, ENTITY_TYPES) else cls(given)
        values = _fields(given, "an entity", ["name"], ["type", "description", "aliases", "properties"])
        aliases, properties = values.pop("aliases", []), values.pop("properties", {})
        aliases = [aliases] if isinstance(aliases, str) else aliases
        if not isinstance(aliases, list) or not all(isinstance(alias, str) for alias in aliases):
            raise UsageError("an entity's aliases must be a list of names")
        if not isinstance(properties, dict):
            raise UsageError("an entity's properties must be an object")
        return cls(**values, aliases=aliases, properties=properties)


@dataclass(frozen=True)
class RelationDraft:
    source: str
    type: str
    target: str
    description: str = ""

    @classmethod
    def read(cls, given: str | Mapping[str, Any]) -> "RelationDraft":
        """Parse `shop uses Postgres`, optionally followed by `: why`, or a mapping with this class's fields."""
        if not isinstance(given, str):
            return cls(**_fields(given, "a relation", ["source", "type", "target"], ["description"]))
        match = _RELATION.fullmatch(" ".join(given.split())) if len(given) < 5000 else None
        if not match:
            remedy = f"Write `A uses B`, with one of: {', '.join(RELATION_TYPES)}."
            raise UsageError(f"{one_line(given, 60)!r} is not a relation", remedy)
        return cls(*match.groups(""))


def _fields(given: Mapping[str, Any], what: str, required: list[str], optional: list[str]) -> dict[str, Any]:
    """Return a mapping's values that aren't None. Raise UsageError for an unknown, missing or mistyped field."""
    values = {key: value for key, value in given.items() if value is not None}
    remedy = f"Its fields are: {', '.join([*required, *(f'{key}?' for key in optional)])}."
    if unknown := sorted(values.keys() - {*required, *optional}):
        raise UsageError(f"{what} has no field {one_line(', '.join(unknown), 60)}", remedy)
    for key in (key for key in [*required, *optional] if key not in ("aliases", "properties")):
        if not isinstance(values.get(key, None if key in required else ""), str):
            raise UsageError(f"{what} needs text as its {key}", remedy)
    return values
