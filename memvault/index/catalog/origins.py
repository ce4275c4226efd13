"""Reads from a note its own marks, and what it was made from.

Notes are tied together by keys. A note goes by some keys, and names others as its origins. So an origin needn't be
in the vault: a marker can stand in for it, and it may arrive later.
"""

import re
from dataclasses import dataclass, field

from memvault import flatyaml
from memvault.dates import parse_time
from memvault.index.catalog.marks import file_key, marker_key, note_key, private_key
from memvault.model import MEMORY_KINDS, covered_ids, known_to_host
from memvault.policy import INLINE_PRIVATE_TAG, Mark, Origin, is_private_tag
from memvault.transcripts import READERS
from memvault.vault import layout
from memvault.vault.notes.frontmatter import Document
from memvault.vault.notes.links import Link
from memvault.vault.sessions.private_tags import without_private_tags
from memvault.vault.sessions.writer import note_id_of, writer_of

_WRITER_IN_NAME = re.compile(r"-([0-9a-f]{8})(?:-\d+)?(?:\.md)?$")
_SESSION_ID_LINE = re.compile(r"""^session_id: *["']?([^\s"']+)""", re.MULTILINE)


@dataclass
class Lineage:
    """What the policy needs to know of one file."""

    marks: Mark = Mark.NONE
    expires: int | None = None  # Unix time
    keys: set[str] = field(default_factory=set)  # that it goes by
    origins: set[tuple[Origin, str]] = field(default_factory=set)
    awaited: list[set[str]] = field(default_factory=list)  # for each session behind it, the keys that it may go by


def lineage_of(path: str, document: Document) -> Lineage:
    """Return the lineage of the note at a path in the vault."""
    is_copy = layout.original_of(path) != path
    kind = "note" if is_copy else document.text("kind").lower()
    lineage = Lineage(own_marks(document, kind))
    if kind != "session" and not is_copy and (expires := parse_time(document.text("expires"))):
        lineage.expires = int(expires.timestamp())
    if is_copy:
        if original := document.text("conflict_of"):
            lineage.keys.add(note_key(original))  # the tag may be on the side that lost
            lineage.origins.add((Origin.QUOTED, note_key(original)))
        return lineage

    note_id = document.text("id") or layout.id_by_path(path)
    lineage.keys.add(note_key(note_id))
    lineage.origins.add((Origin.OTHER_FILE, note_key(note_id)))
    if note_id != layout.id_by_path(path):  # a marker for that id would also hit a new note of the same name
        lineage.origins.add((Origin.ITSELF, marker_key(note_id)))
    if kind == "session":
        _add_session(lineage, document)
    elif path.startswith("sessions/"):
        _add_unreadable_session(lineage, path, document)
    lineage.origins |= set(_parent(document, kind)) | set(_sources(document, kind))
    if kind != "session" and (session_id := document.text("session_id")):
        lineage.origins |= origins_in_session(kind, session_id)
        if document.text("imported_from"):  # its session may be another tool's, so that isn't waited for
            lineage.origins.add((Origin.SAVED_IN, note_key(note_id)))
    lineage.awaited.append({key for origin, key in lineage.origins if origin in (Origin.SAVED_IN, Origin.PARENT)})
    if kind == "session" and (resumed := document.text("resumed_from")):
        lineage.origins |= (origins := resumed_origins(resumed, document.text("resumed_hash")))
        lineage.awaited.append({key for _, key in origins})
    for session_id in document.items("also_from"):
        lineage.origins |= (origins := origins_in_session("note", session_id))
        lineage.awaited.append({key for _, key in origins})
    return lineage


def own_marks(document: Document, kind: str) -> Mark:
    """Return the marks that a note's own text gives it."""
    marks = Mark.NONE
    if any(map(is_private_tag, document.tags())) or _has_inline_private_tag(document, kind):
        marks |= Mark.PRIVATE
    if document.problem:
        marks |= Mark.DOUBTFUL
    if kind != "session" and flatyaml.as_truth(document.meta.get("pending")) and not document.text("conflict_of"):
        marks |= Mark.PENDING
    if document.text("by") == "digest":
        marks |= Mark.VERBATIM
    return marks


def origins_in_session(kind: str, session_id: str) -> set[tuple[Origin, str]]:
    """Return the origins of a note that was saved in a session. The note doesn't say which host ran that."""
    origins = set()
    for name in {known_to_host(session_id), session_id.partition("/")[0]}:
        origins.add((Origin.SAVED_IN, private_key(name)))
        for host in READERS:
            origins.add((Origin.SAVED_IN, note_key(note_id_of(host, name))))
            if kind == "handoff":
                origins.add((Origin.QUOTED, note_key(note_id_of(host, name))))
    return origins


def resumed_origins(note_id: str, private_id: str) -> set[tuple[Origin, str]]:
    """Return the origins of a resumed copy, given the note id and the private id of the session that it continues."""
    return {(Origin.RESUMED, note_key(note_id)), (Origin.RESUMED, f"p{private_id}")}


def _has_inline_private_tag(document: Document, kind: str) -> bool:
    """Return True if the text has `#private`. In a session, only what a person wrote outside code counts."""
    if kind != "session":
        return bool(INLINE_PRIVATE_TAG.search(document.body) or INLINE_PRIVATE_TAG.search(document.text("title")))
    return without_private_tags(document.body) != document.body


def _add_session(lineage: Lineage, document: Document) -> None:
    if session_id := document.text("session_id"):
        lineage.keys.add(private_key(session_id))
        lineage.origins.add((Origin.OTHER_FILE, private_key(session_id)))
        lineage.origins.add((Origin.OTHER_FILE, private_key(session_id.partition("/")[0])))
    if origin := document.text("forked_from"):
        lineage.origins.add((Origin.FORK, private_key(origin)))
        lineage.origins.add((Origin.FORK, note_key(note_id_of(document.text("host"), origin))))
    # Copied records don't say which of two sessions came first, so each counts as the other's origin.
    linked = (_WRITER_IN_NAME.search(Link.read(link).target) for link in document.items("shares_history_with"))
    for writer in filter(None, [writer_of(document.text("part")), *(match[1] for match in linked if match)]):
        lineage.keys.add(file_key(writer))
        lineage.origins.add((Origin.FORK, file_key(writer)))


def _add_unreadable_session(lineage: Lineage, path: str, document: Document) -> None:
    """Tie a session's file whose frontmatter was broken to the rest of its session: it may have had the tag."""
    if writer := _WRITER_IN_NAME.search(path):
        lineage.marks |= Mark.DOUBTFUL
        lineage.keys.add(file_key(writer[1]))
        if session_id := _SESSION_ID_LINE.search(document.body[:8000]):
            lineage.keys.add(private_key(session_id[1]))


def _parent(document: Document, kind: str) -> list[tuple[Origin, str]]:
    if not (parent_id := document.text("parent_id")):
        return []
    if kind == "session":
        return [(Origin.PARENT, note_key(parent_id))]
    is_approved = kind in MEMORY_KINDS and not flatyaml.as_truth(document.meta.get("pending"))
    return [(Origin.SAVED_IN if is_approved else Origin.QUOTED, note_key(parent_id))]


def _sources(document: Document, kind: str) -> list[tuple[Origin, str]]:
    """Return the origins among other short notes."""
    superseded = document.items("supersedes")
    sources = [(Origin.MERGED if len(superseded) > 1 else Origin.REPLACED, each) for each in superseded]
    if kind == "synthesis":
        sources += [(Origin.QUOTED, each) for each in covered_ids(document.items("covers"))]
    return [(origin, key(note_id)) for origin, note_id in sources for key in (note_key, private_key)]
