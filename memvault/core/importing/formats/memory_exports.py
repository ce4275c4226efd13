"""Reads the JSON that sessionmem and Membank export."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memvault import flatyaml
from memvault.core.graph.model import key_of
from memvault.core.importing.formats.files import check_record, fields, parse_json
from memvault.core.importing.records import ForeignNote, Found, Piece, ProjectHint
from memvault.errors import Unparsable
from memvault.model import MEMORY_KINDS
from memvault.text import one_line
from memvault.transcripts.common.jsonl import Record, string


def is_sessionmem(data: Any) -> bool:
    if not isinstance(data, list):
        return False
    return not data or any("content" in each and {"kind", "projectid"} & set(each) for each in map(fields, data))


def is_membank(data: Any) -> bool:
    return isinstance(fields(data).get("memories"), list)


def read_sessionmem(records: list[Any], name: str, modified: datetime) -> Found:
    found = Found("sessionmem")
    for record, foreign in _notes(found, records, "kind", name, modified):
        project = re.fullmatch(r"(.*?)(?:-([0-9a-f]{8}))?", string(record, "projectid").strip(), re.DOTALL)
        foreign.hint = ProjectHint(project[1], root_hash=project[2] or "") if project else ProjectHint()
        if foreign.origin:
            foreign.origin = (*foreign.origin, foreign.hint.name)
        foreign.session_id = string(record, "sessionid").strip()
        foreign.expires = found.time(foreign.where, record.get("expiresat"))
        stated = str(record.get("importance")).strip()
        if re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", stated):
            foreign.importance = min(max(math.ceil(float(stated) / 2), 1), 5)
        elif record.get("importance") not in (None, ""):
            found.notices.append(
                f"{foreign.where}: the importance {one_line(stated, 20)!r} is no number, so it is left out."
            )
    return found


def read_membank(data: Record, name: str, modified: datetime) -> Found:
    found = Found("Membank", needs_project=True)
    for record, foreign in _notes(found, fields(data)["memories"], "type", name, modified):
        foreign.pinned = flatyaml.as_truth(str(record.get("pinned")).strip())
    return found


def _notes(
    found: Found, records: list[Any], kind_key: str, name: str, modified: datetime
) -> Iterator[tuple[Record, ForeignNote]]:
    """Add a note to `found` for each record, from the fields that both formats have, and yield it with its record.

    A kind that memvault lacks becomes a tag on a fact.
    """
    for number, raw in enumerate(records, 1):
        record = fields(raw)
        own_id = str(record["id"]).strip() if isinstance(record.get("id"), str | int) else ""
        where = f"{name}, record {number}" + (f" ({one_line(own_id, 60)})" if own_id else "")
        try:
            check_record(raw)
            if not string(record, "content").strip():
                raise Unparsable("it has no text as its `content`")
        except Unparsable as error:
            found.skip(where, error.cause)
            continue
        stated = key_of(string(record, kind_key)).strip(".")
        stated = "decision" if stated == "architecture" else stated
        kind = stated if stated in (*MEMORY_KINDS, "summary") else "fact"
        created, updated = (found.time(where, record.get(key)) for key in ("createdat", "updatedat"))
        foreign = ForeignNote(where, kind, [Piece(record["content"], created or updated or modified)], updated=updated)
        foreign.tags = _tags(record.get("tags"))
        if stated and stated != kind:
            foreign.tags.append(stated)
        # Ids such as `m0` recur in other projects' exports, but not with the same time.
        if own_id and (created or len(own_id) >= 20):
            foreign.origin = (found.format, own_id, f"{created:%F %T}" if created else "")
        found.notes.append(foreign)
        yield record, foreign


def _tags(value: Any) -> list[str]:
    """Return the tags in a list, or in a string that holds one tag or a JSON list."""
    if isinstance(value, str):
        try:
            value = parse_json(value) if value.startswith("[") else [value]
        except Unparsable:
            value = [value]
    return [str(tag) for tag in value if isinstance(tag, str | int)] if isinstance(value, list) else []
