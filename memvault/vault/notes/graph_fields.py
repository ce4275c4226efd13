"""Reads what a note adds to the knowledge graph: the entity that it describes, those that it names, and relations."""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from memvault import flatyaml
from memvault.model import RELATION_TYPES
from memvault.vault.notes.frontmatter import Document
from memvault.vault.notes.links import LINK, Link, links_in, own_lines

# These mean something to memvault or Obsidian, so an entity can't use them as its own properties.
RESERVED_KEYS = frozenset(
    """id kind type title project project_page created updated date ended order aliases also_called tags cssclasses
    description entities relations retracted pinned pending importance expires reviewed supersedes replaces
    distinct_from covers session session_id parent parent_id part host files commits turns by machine conflict_of
    author""".split()  # noqa: SIM905
) | frozenset(RELATION_TYPES)

_TYPE = "|".join(name.replace("_", "[_ -]") for name in RELATION_TYPES)
_STATEMENT = re.compile(
    rf"\s*+(?:[-*+]\s++)?(?P<source>{LINK})?\s*+(?:is\s+(?:an?\s+)?)?(?P<type>{_TYPE}):{{0,2}}\s*+"
    rf"(?P<targets>{LINK}(?:\s*+(?:,\s*and|,|and)\s*+{LINK})*+)\s*+(?:\.?|[:—–-]\s*+(?P<description>.*))\s*",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    source: Link | None  # None is the entity whose note this is
    type: str
    target: Link
    description: str = ""

    @property
    def written(self) -> str:
        statement = f"{self.source.written if self.source else ''} {self.type} {self.target.written}".lstrip()
        return f"{statement}: {self.description}" if self.description else statement


@dataclass
class Claims:
    """Everything that one note states about entities and relations."""

    type: str = ""
    description: str = ""
    aliases: list[str] = field(default_factory=list)
    also_called: list[str] = field(default_factory=list)  # aliases that merge no projects
    properties: dict[str, str] = field(default_factory=dict)
    entities: list[Link] = field(default_factory=list)
    linked: list[Link] = field(default_factory=list)  # in the body, so perhaps not to an entity
    relations: list[Statement] = field(default_factory=list)
    retracted: list[str] = field(default_factory=list)

    def encode(self) -> str:
        stated = {key: value for key, value in asdict(self).items() if value}
        return json.dumps(stated, ensure_ascii=False) if stated else ""

    @classmethod
    def decode(cls, text: str) -> "Claims":
        claims = cls(**json.loads(text or "{}"))
        claims.entities, claims.linked = ([Link(*link) for link in each] for each in (claims.entities, claims.linked))
        claims.relations = [
            Statement(Link(*source) if source else None, kind, Link(*target), description)
            for source, kind, target, description in claims.relations
        ]
        return claims


def statements_in(line: str) -> list[Statement]:
    """Return the relations that a line states, as in `[[shop]] uses [[Postgres]]: since March`.

    A line with any other text states none.
    """
    match = _STATEMENT.fullmatch(line) if "[[" in line else None
    if not match:
        return []
    source = Link.read(match["source"]) if match["source"] else None
    kind, description = re.sub("[ -]", "_", match["type"].lower()), (match["description"] or "").strip()
    return [Statement(source, kind, target, description) for target in links_in(match["targets"])]


def links_of(document: Document, key: str) -> list[Link]:
    """Return the links in a property. Nested lists are flattened, because YAML reads an unquoted `[[name]]` as one."""
    values, found = [document.meta.get(key)], []
    while values:
        value = values.pop(0)
        if isinstance(value, list):
            values[:0] = value
        elif text := flatyaml.as_text(value):
            found += links_in(text) or [Link(text)]
    return found


def read(document: Document, kind: str) -> Claims:
    """Return what a note states. In a session only the properties count, because its body is transcript text."""
    claims = Claims(entities=links_of(document, "entities"), retracted=document.items("retracted"))
    lines = [] if kind == "session" or "[[" not in document.body else [line for _, line in own_lines(document.body)]
    claims.linked = list(dict.fromkeys(link for line in lines for link in links_in(line)))
    statements = [each for line in [*document.items("relations"), *lines] for each in statements_in(line)]
    claims.relations = [each for each in statements if each.source or kind == "entity"]
    if kind == "entity":
        claims.type, claims.description = document.text("type").lower(), document.text("description")
        claims.aliases, claims.also_called = document.items("aliases"), document.items("also_called")
        claims.relations += [Statement(None, key, link) for key in RELATION_TYPES for link in links_of(document, key)]
        own_keys = (key for key in document.meta if key not in RESERVED_KEYS)
        claims.properties = {key: text for key in own_keys if (text := ", ".join(document.items(key)))}
    return claims
