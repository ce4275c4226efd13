"""The notes that are not sessions, with all their properties. Small enough to hold in memory together."""

import contextlib
import json
import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memvault import dates, flatyaml
from memvault.core.notes.enforce import forgotten_paths, marker_names
from memvault.core.notes.superseding import successors
from memvault.core.projects.resolve import matching_projects, present_name
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present, write_atomic
from memvault.model import MEMORY_KINDS, Note, source_of
from memvault.patterns import lazy
from memvault.text import printable, trimmed
from memvault.vault import layout
from memvault.vault.notes import frontmatter

if TYPE_CHECKING:
    from memvault.index.catalog.database import Catalog

DEFAULT_IMPORTANCE = 3
TOOL_TAG = "tool/"
_KEPT = 20_000  # characters of each body
_EVIDENCE = lazy(r"\n+> \[!quote\]- Said in turn \d+(?:\n>.*)*")

_cache: "dict[Catalog, tuple[object, datetime | None, ShortNotes]]" = {}  # only the last


@dataclass(frozen=True)
class ShortNote:
    note: Note
    meta: dict[str, Any]
    text: str
    version: str  # changes with the file

    @property
    def id(self) -> str:
        return self.note.id

    @property
    def is_memory(self) -> bool:
        return self.note.kind in MEMORY_KINDS

    @property
    def is_pinned(self) -> bool:
        return flatyaml.as_truth(self.meta.get("pinned"))

    @property
    def is_pending(self) -> bool:
        return flatyaml.as_truth(self.meta.get("pending"))

    @property
    def importance(self) -> int:
        stated = self.value("importance")
        return int(stated) if stated in ("1", "2", "3", "4", "5") else DEFAULT_IMPORTANCE

    @property
    def is_expired(self) -> bool:
        expires = self.time("expires")
        return expires is not None and expires <= dates.now()

    @property
    def tools(self) -> list[str]:
        return [tag.removeprefix(TOOL_TAG) for tag in self.note.tags if tag.startswith(TOOL_TAG)]

    @property
    def cover(self) -> str:
        """Return the entry that names this version of the note in a synthesis's `covers`."""
        return f"{self.id}@{self.version[:6]}"

    @property
    def is_merge(self) -> bool:
        return len(self.items("supersedes")) > 1

    @cached_property
    def age(self) -> tuple[datetime, int, str]:
        """Sorts older first. `order` settles notes that were saved within one second."""
        return self.note.created, int(order) if (order := self.value("order")).isdecimal() else 0, self.id

    @property
    def touched(self) -> datetime:
        return max(self.note.updated, self.time("reviewed") or self.note.updated)

    def value(self, key: str) -> str:
        return flatyaml.as_text(self.meta.get(key))

    def items(self, key: str) -> list[str]:
        return flatyaml.as_list(self.meta.get(key))

    def time(self, key: str) -> datetime | None:
        return dates.parse_time(stated) if (stated := self.value(key)) else None


class ShortNotes:
    """The vault's own shorts, oldest first. Load it from a fresh catalog."""

    def __init__(self, workspace: Workspace) -> None:
        self.forgotten = forgotten = forgotten_paths(workspace)
        loaded = sorted(
            (short for short in _load(workspace) if short.note.path not in forgotten), key=lambda short: short.age
        )
        self.own = [short for short in loaded if not short.note.source]
        self.trusted = [short for short in loaded if short.note.source]
        self._workspace = workspace
        self.by_id = {short.id: short for short in self.own}
        self.successor = successors(workspace, forgotten)

    @cached_property
    def current(self) -> list[ShortNote]:
        """Approved, not expired and not superseded."""
        return [short for short in self.own if not (short.is_pending or short.is_expired or short.id in self.successor)]

    def for_project(self, project: str) -> list[ShortNote]:
        """The current shorts of a project, a trusted team's too, and the global ones. Its short name will do."""
        project = present_name(self._workspace, project)
        stated = {short.note.project for short in self.own + self.trusted}
        names = matching_projects(project, stated) | {name for name in stated if matching_projects(name, {project})}
        shared = (short for short in self.trusted if not (short.is_expired or short.id in self.successor))
        own = [short for short in self.current if not short.note.project or short.note.project in names]
        return own + [short for short in shared if short.note.project and short.note.project in names]

    def chain(self, note_id: str) -> list[str]:
        """What replaced a note, what replaced that, and so on."""
        chain: list[str] = []
        while (note_id := self.successor.get(note_id, "")) and note_id not in chain:
            chain.append(note_id)
        return chain

    def holders_of(self, short: ShortNote) -> list[ShortNote]:
        """Its successors that have its whole text, as a merge does."""
        heirs = (self.by_id[heir] for heir in self.chain(short.id) if heir in self.by_id)
        return [heir for heir in heirs if has_paragraphs(heir.text, short.text)]

    def merged_into(self, heir: ShortNote) -> list[ShortNote]:
        return self._merged.get(heir.id, [])

    @cached_property
    def _merged(self) -> dict[str, list[ShortNote]]:
        merged: dict[str, list[ShortNote]] = {}
        for short in self.own:
            for heir in self.holders_of(short):
                merged.setdefault(heir.id, []).append(short)
        return merged


def cached_short_notes(workspace: Workspace) -> ShortNotes:
    """The same short_notes for as long as it holds true."""
    state = workspace.catalog.version(), marker_names(workspace), workspace.sources.load()
    known, until, short_notes = _cache.get(workspace.catalog, (None, None, None))
    if short_notes is None or known != state or (until and until <= dates.now()):
        now, short_notes = dates.now(), ShortNotes(workspace)
        until = min((ends for short in short_notes.own if (ends := short.time("expires")) and ends > now), default=None)
        _cache.clear()
        _cache[workspace.catalog] = state, until, short_notes
    return short_notes


def covered_ids(covers: list[str]) -> list[str]:
    """The memories that a synthesis stands in for, given its `covers`."""
    return [cover.partition("@")[0] for cover in covers]


def has_paragraphs(text: str, part: str) -> bool:
    return f"\n\n{part}\n\n" in f"\n\n{text}\n\n"


def whole_text(workspace: Workspace, short: ShortNote) -> str:
    """A short has only the start of a long note."""
    if len(short.text) < _KEPT:
        return short.text
    return own_words(frontmatter.parse(decode(workspace.store.read(short.note.path) or b"")).body)


def own_words(body: str) -> str:
    """A note's text without the quotation that a proposal carries."""
    from memvault.vault.notes.escape import unescape

    return trimmed(unescape(_EVIDENCE.sub("", body)))


def _load(workspace: Workspace) -> list[ShortNote]:
    """Parsing YAML is too slow for a hook to do for every note, so what was parsed is kept beside the catalog."""
    catalog, file = workspace.catalog, workspace.state / "index" / "shorts.json"
    places = json.dumps(["", *(source.name for source in workspace.sources.load().values() if source.is_trusted)])
    wanted = "kind != 'session' AND NOT is_bare AND source IN (SELECT value FROM json_each(?))"
    query = f"SELECT path, content FROM files JOIN notes USING (path) WHERE {wanted}"
    versions = {os.fsdecode(path): content for path, content in catalog.rows(query, places)}
    try:
        cached = dict(json.loads(read_if_present(file) or "{}"))
    except (ValueError, TypeError):
        cached = {}
    stored, shorts = {}, []
    for note in catalog.notes(wanted, places):
        if note.path not in versions or layout.original_of(note.path) != note.path:
            continue
        version, meta, text = cached.get(note.path, ("", {}, ""))
        if version != versions[note.path]:
            version, (meta, text) = versions[note.path], _parse(workspace, note.path)
        stored[note.path] = [version, meta, text]
        shorts.append(ShortNote(note, meta, text, version))
    if stored != cached:
        with contextlib.suppress(OSError):
            write_atomic(file, json.dumps(stored).encode())
    return shorts


def _parse(workspace: Workspace, path: str) -> tuple[dict[str, Any], str]:
    file = workspace.catalog.file_at(path) if source_of(path) else workspace.root / path
    document = frontmatter.parse(printable(decode(read_if_present(file) or b"")))
    redact = workspace.redactor.redact
    known = ("pinned", "pending", "importance", "expires", "order", "reviewed", "turns", "by", "machine")
    meta: dict[str, Any] = {key: redact(document.text(key)) for key in known if document.text(key)}
    meta |= {key: document.items(key) for key in ("supersedes", "distinct_from", "covers") if document.items(key)}
    body = document.body[frontmatter.head_length(document.body) if document.problem else 0 :]
    return meta, own_words(redact(body[: 2 * _KEPT]))[:_KEPT]
