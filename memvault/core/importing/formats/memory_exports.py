"""Reads the JSON that sessionmem and Membank export."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memvault import flatyaml
from memvault.core.graph.model import key_of
from memvault.core.importing.formats.files import check_record, fields, parse_json
from memvault.core.importing.records import Found, Home, Memo, Piece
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
    for record, memo in _memos(found, records, "kind", name, modified):
        project = re.fullmatch(r"(.*?)(?:-([0-9a-f]{8}))?", string(record, "projectid").strip(), re.DOTALL)
        memo.home = Home(project[1], root_hash=project[2] or "") if project else Home()
        if memo.origin:
            memo.origin = (*memo.origin, memo.home.name)
        memo.session_id = string(record, "sessionid").strip()
        memo.expires = found.time(memo.where, record.get("expiresat"))
        stated = str(record.get("importance")).strip()
        if re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", stated):
            memo.importance = min(max(math.ceil(float(stated) / 2), 1), 5)
        elif record.get("importance") not in (None, ""):
            found.notices.append(
                f"{memo.where}: the importance {one_line(stated, 20)!r} is no number, so it is left out."
            )
    return found


def read_membank(data: Record, name: str, modified: datetime) -> Found:
    found = Found("Membank", needs_project=True)
    for record, memo in _memos(found, fields(data)["memories"], "type", name, modified):
        memo.pinned = flatyaml.as_truth(str(record.get("pinned")).strip())
    return found


def _memos(
    found: Found, records: list[Any], kind_key: str, name: str, modified: datetime
) -> Iterator[tuple[Record, Memo]]:
    """Add a memo to `found` for each record, from the fields that both formats have, and yield it with its record.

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
        memo = Memo(where, kind, [Piece(record["content"], created or updated or modified)], updated=updated)
        memo.tags = _tags(record.get("tags"))
        if stated and stated != kind:
            memo.tags.append(stated)
        # Ids such as `m0` recur in other projects' exports, but not with the same time.
        if own_id and (created or len(own_id) >= 20):
            memo.origin = (found.format, own_id, f"{created:%F %T}" if created else "")
        found.memos.append(memo)
        yield record, memo


def _tags(value: Any) -> list[str]:
    """Return the tags in a list, or in a string that holds one tag or a JSON list."""
    if isinstance(value, str):
        try:
            value = parse_json(value) if value.startswith("[") else [value]
        except Unparsable:
            value = [value]
    return [str(tag) for tag in value if isinstance(tag, str | int)] if isinstance(value, list) else []
