"""What claude-memory's tools answer: markdown with the paths and headings that `get_session` takes."""

import re

from memvault import local_time
from memvault.core.notes.read import Content
from memvault.core.search.run import Results
from memvault.errors import NotFound, UsageError
from memvault.mcp.replies import RECORD
from memvault.model import Note
from memvault.text import one_line, short_name

_LONGEST_REPLY = 50_000
_LONGEST_SECTION = 45_000
_PAGE = 20


def positive(number: int | None, default: int) -> int:
    """Return the number if it is above zero, else the default."""
    return number if number and number > 0 else default


def hits(results: Results) -> str:
    blocks = []
    for number, hit in enumerate(results.hits, 1):
        note = hit.note
        rows = {
            "Session": note.session_id,
            "Date": local_time.day(hit.at),
            "File": note.path,
            "Heading": f"Turn {hit.turn}" if hit.turn else "",
            "Kind": "" if hit.turn else hit.place,
            "Snippet": hit.snippet,
        }
        lines = [f"- **{label}:** {value}" for label, value in rows.items() if value]
        blocks.append("\n".join([f"### {number}. [{short_name(note.project)}] {one_line(note.title, 100)}", *lines]))
    found = [RECORD, *blocks] if blocks else ["No results."]
    return "\n\n".join([*found, *results.notices])


def listing(notes: list[Note], limit: int, noun: str) -> str:
    lines = [
        f"- **{local_time.day(note.created)}** | {short_name(note.project)} | {note.session_id} "
        f"| {one_line(note.title, 100)} | `{note.path}`"
        for note in sorted(notes, key=lambda note: note.created, reverse=True)[:limit]
    ]
    shown = f" (the newest {limit} are shown)" if len(notes) > limit else ""
    return "\n".join([RECORD, f"{noun}: {len(notes):,}{shown}", *lines]) if lines else f"{noun}: none."


def sections(content: Content, heading: str, offset: int | None, limit: int | None) -> str:
    """Return as many of a note's sections as fit in one reply, chosen by heading or by offset.

    A section is a turn of a session, or the text under one heading of another note.
    """
    note, found = content.note, _sections(content)
    if heading.strip():
        wanted = re.sub(r"</?sub>|^#+", "", heading.strip()).strip()
        if wanted.isdecimal():
            wanted = f"Turn {wanted}"
        named = re.compile(rf"(?i)(?<!\w){re.escape(wanted)}(?!\w)")
        fitting = [section for section in found if named.search(section.partition("\n")[0])]
        if not fitting:
            some = "; ".join(one_line(section.partition("\n")[0].lstrip("#"), 60) for section in found[:10])
            raise NotFound(f"no section has the heading {one_line(heading, 60)!r}", f"The first are: {some}.")
        found = fitting
    start = end = positive(offset, 0)
    if start and start >= len(found):
        raise UsageError(f"offset {start} is past the end", f"The last section is at offset {len(found) - 1}.")
    stop = len(found) if offset is None and limit is None else min(start + positive(limit, _PAGE), len(found))
    room = _LONGEST_REPLY - 1000
    while end < stop:
        room -= len(found[end]) + len("\n\n")
        if room < 0:
            break
        end += 1
    about = " | ".join(
        filter(None, (note.kind, short_name(note.project), local_time.day(note.created), note.session_id))
    )
    blocks = [RECORD, f"# {one_line(note.title, 200)}\n{about}", *found[start:end]]
    if end < len(found):
        blocks.append(f"[{len(found) - end:,} more sections: call again with offset {end}.]")
    return "\n\n".join(blocks)


def _sections(content: Content) -> list[str]:
    """Return a note's sections. One that is too long for a reply is cut into pieces, which repeat its heading."""
    whole = []
    for turn in content.turns:
        when = f" {local_time.local(turn.at):%T %Z, %F}" if turn.at else ""
        whole.append(f"## Turn {turn.number} · {turn.role.capitalize()}{when}\n\n{turn.text}")
    if not whole:
        whole = [piece.strip() for piece in re.split(r"(?m)^(?=#{1,6} )", content.text) if piece.strip()]
    found = []
    for text in whole:
        continued = one_line(text.partition("\n")[0], 100) + " (continued)\n\n"
        found.append(text[:_LONGEST_SECTION])
        for start in range(_LONGEST_SECTION, len(text), _LONGEST_SECTION):
            found.append(continued + text[start : start + _LONGEST_SECTION])
    return found
