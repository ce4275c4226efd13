"""Loads every note that isn't a session, with its properties. Together they are small enough to hold in memory."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from memvault import dates, flatyaml
from memvault.core.notes import future_dates
from memvault.core.notes.inherited import default_behind
from memvault.core.projects.resolve import matching_projects, present_name
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present, write_atomic
from memvault.index.catalog import facts
from memvault.index.catalog.marks import Marks
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import MEMORY_KINDS, Note, source_of
from memvault.patterns import lazy
from memvault.policy import Mark, Use, refusal
from memvault.system.state import load_state
from memvault.text import printable, trimmed
from memvault.vault import layout
from memvault.vault.notes import frontmatter

DEFAULT_IMPORTANCE = 3
TOOL_TAG = "tool/"
_AFTER_HANDOFF = timedelta(minutes=10)  # a session goes on for a moment after it has written its own handoff
_KEPT = 20_000  # characters of each body
_EVIDENCE = lazy(r"\n+> \[!quote\]- Said in turn \d+(?:\n>.*)*")

_cache: "dict[Marks, ShortNotes]" = {}  # holds only the latest


@dataclass(frozen=True)
class ShortNote:
    note: Note
    meta: dict[str, Any]
    text: str
    version: str  # changes with the file
    marks: Mark  # those that decide whether it is shown
    believed: datetime | None = None  # the time to go by, if it is dated in the future

    @property
    def updated(self) -> datetime:
        return self.believed or self.note.updated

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
        return Mark.PENDING in self.marks

    @property
    def importance(self) -> int:
        stated = self.value("importance")
        return int(stated) if stated in ("1", "2", "3", "4", "5") else DEFAULT_IMPORTANCE

    @property
    def is_expired(self) -> bool:
        return Mark.EXPIRED in self.marks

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

    def outlasts(self, session_id: str, began: datetime | None, ended: datetime) -> bool:
        """Return True if this handoff is still the latest word on the work, given a session that ended then.

        It is if that session ended before it was saved, or saved it and ended soon after.
        """
        if ended <= self.updated:
            return True
        if self.note.session_id:
            is_its_own = self.note.session_id == session_id
        else:
            is_its_own = began is not None and began <= self.updated
        return is_its_own and ended - self.updated < _AFTER_HANDOFF

    @cached_property
    def age(self) -> tuple[datetime, int, str]:
        """Return a key that sorts older notes first. `order` decides between notes of the same second."""
        return (
            self.believed or self.note.created,
            int(order) if (order := self.value("order")).isdecimal() else 0,
            self.id,
        )

    @property
    def touched(self) -> datetime:
        return max(self.note.updated, self.time("reviewed") or self.note.updated)

    def value(self, key: str) -> str:
        return flatyaml.as_text(self.meta.get(key))

    def items(self, key: str) -> list[str]:
        return flatyaml.as_list(self.meta.get(key))

    def time(self, key: str) -> datetime | None:
        return dates.parse_property(stated) if (stated := self.value(key)) else None


class ShortNotes:
    """Every note that is not a session and not forgotten, oldest first. Load it from a fresh catalog."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.marks = workspace.catalog.marks()
        self._all = sorted(_load(workspace, self.marks), key=lambda short: short.age)
        self.own = [short for short in self._all if not short.note.source]
        self.by_id = {short.id: short for short in self.own}
        self.successor = self.marks.successor

    @cached_property
    def current(self) -> list[ShortNote]:
        """Return the vault's own notes that may be found: approved, not expired and not superseded."""
        return [short for short in self.own if not refusal(short.marks, Use.FIND)]

    def for_project(self, project: str, above: Sequence[str] = ()) -> list[ShortNote]:
        """Return what a project's sessions may be told: its own notes, the global ones, then a trusted team's.

        A submodule also gets the pins of the projects `above` it.
        """
        if above:
            own = self.for_project(project)
            pins = (short for name in above for short in self.for_project(name) if short.is_pinned and short not in own)
            return own + [short for short in pins if short.note.kind != "handoff"]
        project = present_name(self._workspace, project)
        stated = {short.note.project for short in self._all}
        names = matching_projects(project, stated) | {name for name in stated if matching_projects(name, {project})}
        told = [short for short in self._all if not refusal(short.marks, Use.INJECT)]
        own = [short for short in told if not short.note.source and short.note.project in {"", *names}]
        return own + [short for short in told if short.note.source and short.note.project in names - {""}]

    def for_session(self, project: str, above: Sequence[str] = ()) -> list[ShortNote]:
        """Return `for_project`, with the default vault's global pins if this is another vault."""
        return self.for_project(project, above) + inherited_pins(self._workspace)

    def chain(self, note_id: str) -> list[str]:
        """Return the id of what replaced a note, of what replaced that, and so on."""
        chain: list[str] = []
        while (note_id := self.successor.get(note_id, "")) and note_id not in chain:
            chain.append(note_id)
        return chain

    def holders_of(self, short: ShortNote) -> list[ShortNote]:
        """Return those of a note's successors that have its whole text, as a merge does."""
        heirs = (self.by_id[heir] for heir in self.chain(short.id) if heir in self.by_id)
        return [heir for heir in heirs if has_paragraphs(heir.text, short.text)]

    def rewordings_of(self, short: ShortNote) -> list[ShortNote]:
        """Return those of a note's successors that merge it in other words."""
        heirs = (self.by_id[heir] for heir in self.chain(short.id) if heir in self.by_id)
        return [heir for heir in heirs if heir.value("by") == "merge" and not has_paragraphs(heir.text, short.text)]


def cached_short_notes(workspace: Workspace) -> ShortNotes:
    """Return the short notes, loading them again only if the catalog has changed."""
    marks = workspace.catalog.marks()
    if (short_notes := _cache.get(marks)) is None:
        short_notes = ShortNotes(workspace)
        _cache.clear()
        _cache[marks] = short_notes
    return short_notes


def inherited_pins(workspace: Workspace) -> list[ShortNote]:
    """Return the default vault's global pins that a named vault's sessions are told."""
    default = default_behind(workspace)
    return [short for short in ShortNotes(default).for_project("") if short.is_pinned] if default else []


def has_paragraphs(text: str, part: str) -> bool:
    return f"\n\n{part}\n\n" in f"\n\n{text}\n\n"


def whole_text(workspace: Workspace, short: ShortNote) -> str:
    """Return a note's full text. A `ShortNote` holds only the start of a long one."""
    if len(short.text) < _KEPT:
        return short.text
    return own_words(frontmatter.parse_bytes(workspace.store.read(short.note.path)).body)


def own_words(body: str) -> str:
    """Return a note's text, unescaped and without the quotation that a proposal carries."""
    from memvault.vault.notes.escape import unescape

    return trimmed(unescape(_EVIDENCE.sub("", body)))


def quotation_in(body: str) -> str:
    """Return what `own_words` leaves out, as it is stored."""
    return "".join(_EVIDENCE.findall(body))


def _load(workspace: Workspace, marks: Marks) -> list[ShortNote]:
    """Read the short notes. Parsing YAML is too slow for a hook, so what was parsed is kept beside the catalog."""
    catalog, file = workspace.catalog, workspace.state / "index" / "short-notes.json"
    query = NoteQuery(is_session=False, is_bare=False, sources=["", *marks.trusted_sources])
    versions = facts.content_hashes(catalog, query)
    cached: dict[str, Any] = load_state(file, dict, {})
    stored, shorts = {}, []
    for note in catalog.find(query, use=Use.OPEN):
        if note.path not in versions or layout.original_of(note.path) != note.path:
            continue
        version, meta, text = cached.get(note.path, ("", {}, ""))
        if version != versions[note.path]:
            version, (meta, text) = versions[note.path], _parse(workspace, note.path)
        stored[note.path] = [version, meta, text]
        shorts.append(ShortNote(note, meta, text, version, marks.standing(note)))
    if stored != cached:
        with contextlib.suppress(OSError):
            write_atomic(file, json.dumps(stored).encode())
    times = future_dates.believed(workspace, [short.note for short in shorts])
    return [replace(short, believed=times[short.note.path]) if short.note.path in times else short for short in shorts]


def _parse(workspace: Workspace, path: str) -> tuple[dict[str, Any], str]:
    file = workspace.catalog.file_at(path) if source_of(path) else workspace.root / path
    document = frontmatter.parse(printable(decode(read_if_present(file) or b"")))
    redact = workspace.redactor.redact
    known = ("pinned", "importance", "expires", "order", "reviewed", "turns", "by", "machine")
    meta: dict[str, Any] = {key: redact(document.text(key)) for key in known if document.text(key)}
    meta |= {key: document.items(key) for key in ("supersedes", "distinct_from", "covers") if document.items(key)}
    body = document.body[frontmatter.head_length(document.body) if document.problem else 0 :]
    return meta, own_words(redact(body[: 2 * _KEPT]))[:_KEPT]
