"""The notes that are not sessions, with all their properties. Small enough to hold in memory together."""

import contextlib
import json
import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from memvault import __version__, dates, flatyaml
from memvault.core.notes.enforce import forgotten_paths, marker_names
from memvault.core.notes.superseding import successors
from memvault.core.projects.resolve import matching_projects, present_name
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present, write_atomic
from memvault.model import MEMORY_KINDS, Note, source_of
from memvault.patterns import lazy
from memvault.text import digest, printable, trimmed
from memvault.vault import layout
from memvault.vault.notes import frontmatter

if TYPE_CHECKING:
    from memvault.index.catalog.database import Catalog

DEFAULT_IMPORTANCE = 3
TOOL_TAG = "tool/"
_KEPT = 20_000  # characters of each body
_EVIDENCE = lazy(r"\n+> \[!quote\]- Said in turn \d+(?:\n>.*)*")

_decks: "dict[Catalog, tuple[object, datetime | None, Deck]]" = {}  # only the last


@dataclass(frozen=True)
class Card:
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


class Guess(NamedTuple):
    older: Card
    newer: Card
    extent: Literal["probably", "partly"]


class Deck:
    """The vault's own cards, oldest first. Load it from a fresh catalog."""

    def __init__(self, workspace: Workspace) -> None:
        self.forgotten = forgotten = forgotten_paths(workspace)
        loaded = sorted(
            (card for card in _load(workspace) if card.note.path not in forgotten), key=lambda card: card.age
        )
        self.cards = [card for card in loaded if not card.note.source]
        self.trusted = [card for card in loaded if card.note.source]
        self._workspace = workspace
        self.by_id = {card.id: card for card in self.cards}
        self.successor = successors(workspace, forgotten)

    @cached_property
    def current(self) -> list[Card]:
        """Approved, not expired and not superseded."""
        return [card for card in self.cards if not (card.is_pending or card.is_expired or card.id in self.successor)]

    @cached_property
    def guesses(self) -> dict[str, Guess]:
        """Which current memories seem to replace which. Working that out is too slow for a hook, so it is kept."""
        file, cards = self._workspace.state / "index" / "guesses.json", self.current
        key = digest(
            __version__, *(f"{card.note.path} {card.note.project} {card.version}" for card in cards), length=24
        )
        with contextlib.suppress(ValueError, TypeError, LookupError):
            kept = json.loads(read_if_present(file) or "{}")[key]
            return {cards[older].id: Guess(cards[older], cards[newer], extent) for older, newer, extent in kept}
        from memvault.core.memory import pairs

        found, places = pairs.guesses(cards), {card.note.path: place for place, card in enumerate(cards)}
        kept = [(places[each.older.note.path], places[each.newer.note.path], each.extent) for each in found.values()]
        with contextlib.suppress(OSError):
            write_atomic(file, json.dumps({key: kept}).encode())
        return found

    def for_project(self, project: str) -> list[Card]:
        """The current cards of a project, a trusted team's too, and the global ones. Its short name will do."""
        project = present_name(self._workspace, project)
        stated = {card.note.project for card in self.cards + self.trusted}
        names = matching_projects(project, stated) | {name for name in stated if matching_projects(name, {project})}
        shared = (card for card in self.trusted if not (card.is_expired or card.id in self.successor))
        own = [card for card in self.current if not card.note.project or card.note.project in names]
        return own + [card for card in shared if card.note.project and card.note.project in names]

    def chain(self, note_id: str) -> list[str]:
        """What replaced a note, what replaced that, and so on."""
        chain: list[str] = []
        while (note_id := self.successor.get(note_id, "")) and note_id not in chain:
            chain.append(note_id)
        return chain

    def holders_of(self, card: Card) -> list[Card]:
        """Its successors that have its whole text, as a merge does."""
        heirs = (self.by_id[heir] for heir in self.chain(card.id) if heir in self.by_id)
        return [heir for heir in heirs if has_paragraphs(heir.text, card.text)]

    def merged_into(self, heir: Card) -> list[Card]:
        return self._merged.get(heir.id, [])

    @cached_property
    def _merged(self) -> dict[str, list[Card]]:
        merged: dict[str, list[Card]] = {}
        for card in self.cards:
            for heir in self.holders_of(card):
                merged.setdefault(heir.id, []).append(card)
        return merged


def deck_of(workspace: Workspace) -> Deck:
    """The same deck for as long as it holds true."""
    state = workspace.catalog.version(), marker_names(workspace), workspace.sources.load()
    known, until, deck = _decks.get(workspace.catalog, (None, None, None))
    if deck is None or known != state or (until and until <= dates.now()):
        now, deck = dates.now(), Deck(workspace)
        until = min((ends for card in deck.cards if (ends := card.time("expires")) and ends > now), default=None)
        _decks.clear()
        _decks[workspace.catalog] = state, until, deck
    return deck


def covered_ids(covers: list[str]) -> list[str]:
    """The memories that a synthesis stands in for, given its `covers`."""
    return [cover.partition("@")[0] for cover in covers]


def has_paragraphs(text: str, part: str) -> bool:
    return f"\n\n{part}\n\n" in f"\n\n{text}\n\n"


def whole_text(workspace: Workspace, card: Card) -> str:
    """A card has only the start of a long note."""
    if len(card.text) < _KEPT:
        return card.text
    return own_words(frontmatter.parse(decode(workspace.store.read(card.note.path) or b"")).body)


def own_words(body: str) -> str:
    """A note's text without the quotation that a proposal carries."""
    from memvault.vault.notes.escape import unescape

    return trimmed(unescape(_EVIDENCE.sub("", body)))


def _load(workspace: Workspace) -> list[Card]:
    """Parsing YAML is too slow for a hook to do for every note, so what was parsed is kept beside the catalog."""
    catalog, file = workspace.catalog, workspace.state / "index" / "cards.json"
    places = json.dumps(["", *(source.name for source in workspace.sources.load().values() if source.is_trusted)])
    wanted = "kind != 'session' AND NOT is_bare AND source IN (SELECT value FROM json_each(?))"
    query = f"SELECT path, content FROM files JOIN notes USING (path) WHERE {wanted}"
    versions = {os.fsdecode(path): content for path, content in catalog.rows(query, places)}
    try:
        cached = dict(json.loads(read_if_present(file) or "{}"))
    except (ValueError, TypeError):
        cached = {}
    stored, cards = {}, []
    for note in catalog.notes(wanted, places):
        if note.path not in versions or layout.original_of(note.path) != note.path:
            continue
        version, meta, text = cached.get(note.path, ("", {}, ""))
        if version != versions[note.path]:
            version, (meta, text) = versions[note.path], _parse(workspace, note.path)
        stored[note.path] = [version, meta, text]
        cards.append(Card(note, meta, text, version))
    if stored != cached:
        with contextlib.suppress(OSError):
            write_atomic(file, json.dumps(stored).encode())
    return cards


def _parse(workspace: Workspace, path: str) -> tuple[dict[str, Any], str]:
    file = workspace.catalog.file_at(path) if source_of(path) else workspace.root / path
    document = frontmatter.parse(printable(decode(read_if_present(file) or b"")))
    redact = workspace.redactor.redact
    known = ("pinned", "pending", "importance", "expires", "order", "reviewed", "turns", "by", "machine")
    meta: dict[str, Any] = {key: redact(document.text(key)) for key in known if document.text(key)}
    meta |= {key: document.items(key) for key in ("supersedes", "distinct_from", "covers") if document.items(key)}
    body = document.body[frontmatter.head_length(document.body) if document.problem else 0 :]
    return meta, own_words(redact(body[: 2 * _KEPT]))[:_KEPT]
