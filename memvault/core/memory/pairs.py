"""Finds pairs of memories that may repeat or replace each other. The vault stores only a person's verdict on a pair.

Pairs are found here by their words, and in `meaning` with models. Both keep what they found beside the catalog.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

from memvault import __version__
from memvault.core.memory import findings
from memvault.core.memory.findings import Findings, Pair
from memvault.core.notes.short import ShortNote, ShortNotes
from memvault.core.notes.text_similarity import terms
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.files import write_atomic
from memvault.system.state import load_state
from memvault.text import digest

_NEAREST = 5  # how many older memories each is compared with
_PER_TERM = 100  # the latest memories with a word; one that more of them have says little

_in_memory: "WeakKeyDictionary[ShortNotes, tuple[str, Flags]]" = WeakKeyDictionary()


class Guess(NamedTuple):
    older: ShortNote
    newer: ShortNote
    extent: Literal["probably", "partly"]


@dataclass(frozen=True)
class Flags:
    replaced: dict[str, Guess]  # by the older memory's id
    repeated: list[Pair]  # one of the two may be global and the other a project's

    @property
    def duplicates(self) -> list[Pair]:
        """Return the repeated pairs that are of one scope, and so could be merged."""
        return [(older, newer) for older, newer in self.repeated if older.note.project == newer.note.project]


def cached_guesses(workspace: Workspace, short_notes: ShortNotes) -> dict[str, Guess]:
    """Return the memories that a newer one seems to replace, by id."""
    return flags(workspace, short_notes).replaced


def flags(workspace: Workspace, short_notes: ShortNotes) -> Flags:
    """Return what is found about the current memories. It loads no model, and is kept in a file for the hooks."""
    basis = findings.version(workspace)
    if short_notes not in _in_memory or _in_memory[short_notes][0] != basis:
        memories = [short for short in short_notes.current if short.is_memory]
        _in_memory[short_notes] = basis, _stored(workspace, memories, basis) if memories[1:] else Flags({}, [])
    return _in_memory[short_notes][1]


def _stored(workspace: Workspace, memories: list[ShortNote], basis: str) -> Flags:
    file = workspace.state / "index" / "guesses.json"
    versions = (f"{short.note.path} {short.note.project} {short.version}" for short in memories)
    key = digest(__version__, basis, *versions, length=24)

    def decode(stored: Any) -> Flags:
        replaced, repeated = stored[key]
        guesses = (Guess(memories[older], memories[newer], extent) for older, newer, extent in replaced)
        return Flags(
            {each.older.id: each for each in guesses}, [(memories[one], memories[two]) for one, two in repeated]
        )

    if (found := load_state(file, decode, None)) is not None:
        return found
    found = _find(workspace, memories)
    places = {short.note.path: place for place, short in enumerate(memories)}
    replaced = [
        (places[older.note.path], places[newer.note.path], how) for older, newer, how in found.replaced.values()
    ]
    repeated = [[places[short.note.path] for short in pair] for pair in found.repeated]
    with suppress(OSError):
        write_atomic(file, json.dumps({key: [replaced, repeated]}).encode())
    return found


def _find(workspace: Workspace, memories: list[ShortNote]) -> Flags:
    from memvault.core.memory import replacement, switches  # their patterns take long to compile

    by_words = Findings(workspace, "words")
    judge = partial(replacement.verdict, threshold=workspace.config.similarity_threshold)
    by_words.update(list(alike_in_words(memories)), lambda batch: [judge(*texts) for texts in batch])
    found = list(by_words.among(memories))
    for way in findings.BY_MODELS:
        better = Findings(workspace, way)
        found = [*(each for each in found if not better.has_compared(*each[:2])), *better.among(memories)]
    found += [(older, newer, "probably") for older, newer in switches.switches(memories)]
    found = [each for each in found if share_a_scope(*each[:2]) and not are_distinct(*each[:2])]
    found.sort(key=lambda each: (each[1].age, each[0].age))
    replaced: dict[str, Guess] = {}
    for older, newer, verdict in found:
        if verdict != "same" and older.note.project == newer.note.project:
            replaced[older.id] = Guess(older, newer, verdict)
    differing = {(older.id, newer.id) for older, newer, verdict in found if verdict != "same"}
    repeated = {(older.id, newer.id): (older, newer) for older, newer, _ in found}
    return Flags(replaced, [pair for ids, pair in repeated.items() if ids not in differing])


def alike_in_words(memories: list[ShortNote]) -> Iterator[Pair]:
    """Yield each memory with the older ones that share most of its words, and with those whose end it announces."""
    from memvault.core.memory import replacement  # its patterns take long to compile

    words = [terms(short.text) for short in memories]
    by_term: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))  # in each scope
    for place, short in enumerate(memories):
        project = short.note.project
        scopes = [by_term[project], by_term[""]] if project else list(by_term.values())
        shared = Counter(
            other for scope in scopes for term in words[place] for other in scope.get(term, [])[-_PER_TERM:]
        )
        nearest = sorted(shared, key=lambda other: (shared[other] / (len(words[other]) + len(words[place])), other))
        ended = (other for change in replacement.changes_in(short.text) for other in by_term[project][min(change.old)])
        yield from ((memories[other], short) for other in sorted({*nearest[-_NEAREST:], *ended}))
        for term in words[place]:
            by_term[project][term].append(place)


def require_agreement(workspace: Workspace, short_notes: ShortNotes, ids: set[str]) -> None:
    """Raise if one of these notes seems to replace another, since joining their texts would state both values."""
    for older, newer, _ in cached_guesses(workspace, short_notes).values():
        if {older.id, newer.id} <= ids:
            raise UsageError(
                f"{newer.id} seems to replace {older.id}, so joining them would state both",
                "Give the merged text, or settle the pair with `memvault review`.",
            )


def rivals(short_notes: ShortNotes) -> Iterator[tuple[ShortNote, ShortNote]]:
    """Yield pairs of current notes that both supersede the same note, as when two machines did so offline."""
    heirs: dict[str, list[ShortNote]] = defaultdict(list)
    current = {short.id for short in short_notes.current}
    for short in short_notes.own:
        successors = short_notes.chain(short.id)
        heir = short_notes.by_id.get(successors[-1] if successors else short.id)
        if heir and heir.id in current:
            for old in short.items("supersedes"):
                if heir not in heirs[old]:
                    heirs[old].append(heir)
    pairs: set[tuple[str, str]] = set()
    for found in heirs.values():
        *earlier, newest = sorted(found, key=lambda short: short.age)
        pairs.update((each.id, newest.id) for each in earlier)
    for older, newer in sorted(pairs):
        if not are_distinct(short_notes.by_id[older], short_notes.by_id[newer]):
            yield short_notes.by_id[older], short_notes.by_id[newer]


def share_a_scope(one: ShortNote, other: ShortNote) -> bool:
    """Return True if both notes are of the same project, or either is global."""
    return one.note.project == other.note.project or "" in (one.note.project, other.note.project)


def are_distinct(one: ShortNote, other: ShortNote) -> bool:
    """Return True if a person has said that the two notes are different.

    A file and its copy count as distinct too: they share an id, so no verdict on them could be stored.
    """
    return one.id == other.id or other.id in one.items("distinct_from") or one.id in other.items("distinct_from")
