"""Reads claude-memory's `knowledge-graph.json`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from memvault.core.graph.drafts import EntityDraft, RelationDraft
from memvault.core.graph.model import key_of
from memvault.core.importing.formats.files import check_record, fields
from memvault.core.importing.records import Attribution, Claim, Found, ProjectHint
from memvault.errors import Unparsable
from memvault.text import one_line
from memvault.transcripts.common.jsonl import Record, items, mapping, string

_UNSTATED = ("", "manual", "unknown")
_LARGEST_RECORD = 200_000


def is_graph(data: Any) -> bool:
    lists = [value for key, value in fields(data).items() if key in ("entities", "relations")]
    return bool(lists) and all(isinstance(each, list) for each in lists)


def read(versions: list[Record], name: str, modified: datetime, found: Found) -> None:
    """Add the entities and relations to `found`, joining those of all the versions that a git conflict left."""
    claims: dict[tuple[str, ...], Claim] = {}
    for graph in map(fields, versions):
        names: dict[str, set[str]] = {}
        for kind, records in (("entity", graph.get("entities", [])), ("relation", graph.get("relations", []))):
            for number, raw in enumerate(records, 1):
                record = fields(raw)
                label = one_line(string(record, "name") or string(record, "id"), 60)
                where = f"{name}, {kind} {number}" + (f" ({label})" if label else "")
                try:
                    check_record(raw)
                    if len(str(record | {"mentions": None})) > _LARGEST_RECORD:
                        raise Unparsable(f"it has more than {_LARGEST_RECORD:,} characters")
                    draft = _entity(record, names) if kind == "entity" else _relation(record, names)
                except Unparsable as error:
                    found.skip(where, error.cause)
                    continue
                claim = Claim(where, draft, found.time(where, record.get("createdat")) or modified)
                relation_type = draft.type if kind == "relation" else ""
                claim = claims.setdefault((*map(key_of, claim.names), relation_type), claim)
                if draft.description not in claim.draft.description:
                    both = f"{claim.draft.description}\n\n{draft.description}".strip()
                    claim.draft = replace(claim.draft, description=both)
                claim.attributions = list(dict.fromkeys([*claim.attributions, *_attributions(record, claim, found)]))
    found.claims += sorted(claims.values(), key=lambda claim: isinstance(claim.draft, RelationDraft))


def _entity(record: Record, names: dict[str, set[str]]) -> EntityDraft:
    """Return the entity in a record, and add its name to `names` under its id."""
    name = string(record, "name").strip() or string(record, "id")
    if name:
        names.setdefault(string(record, "id").lower(), set()).add(name)
    properties = mapping(record, "properties")
    return EntityDraft(name, string(record, "type"), string(record, "description").strip(), properties=properties)


def _relation(record: Record, names: dict[str, set[str]]) -> RelationDraft:
    """Return the relation in a record. An end that is no known entity's id is taken as a name.

    claude-memory gave the empty id to every name with no ASCII letter or digit, so that id may be ambiguous.
    """
    ends = []
    for key in ("source", "target"):
        if not isinstance(end := record.get(key), str):
            raise Unparsable(f"it has no {key}")
        fitting = names.get(end.lower(), {end} - {""})
        if not end and (len(fitting) != 1 or record.get("source") == record.get("target")):
            raise Unparsable(f"its {key} has an empty id, which tells no one entity")
        ends.append(min(fitting))
    properties = [f"{key}: {value}" for key, value in mapping(record, "properties").items()]
    description = "; ".join(filter(None, [string(record, "description").strip(), *properties]))
    return RelationDraft(ends[0], string(record, "type").strip().lower() or "related_to", ends[1], description)


def _stated(record: Record, key: str) -> str:
    """Return the value at `key`, or "" for a placeholder such as "unknown"."""
    value = string(record, key).strip()
    return "" if value.lower() in _UNSTATED else value


def _attributions(record: Record, claim: Claim, found: Found) -> Iterator[Attribution]:
    for mention in map(fields, items(record, "mentions")):
        project, session_id, date = (_stated(mention, key) for key in ("project", "sessionid", "date"))
        if project or session_id:
            yield Attribution(
                ProjectHint(project, is_global=not project), session_id, found.time(claim.where, date) or claim.at
            )
