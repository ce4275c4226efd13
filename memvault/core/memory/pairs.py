"""Finds pairs of memories that may repeat or replace each other. Only a person's verdict on a pair is stored."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

from memvault import __version__
from memvault.core.notes.short import ShortNote, ShortNotes
from memvault.core.notes.text_similarity import terms
from memvault.core.workspace import Workspace
from memvault.files import write_atomic
from memvault.system.state import load_state
from memvault.text import digest

_in_memory: "WeakKeyDictionary[ShortNotes, dict[str, Guess]]" = WeakKeyDictionary()


class Guess(NamedTuple):
    older: ShortNote
    newer: ShortNote
    extent: Literal["probably", "partly"]


def cached_guesses(workspace: Workspace, short_notes: ShortNotes) -> dict[str, Guess]:
    """Return `guesses` for the current notes. Working them out is too slow for a hook, so they are kept in a file."""
    if short_notes not in _in_memory:
        _in_memory[short_notes] = _stored_guesses(workspace.state / "index" / "guesses.json", short_notes.current)
    return _in_memory[short_notes]


def _stored_guesses(file: Path, shorts: list[ShortNote]) -> dict[str, Guess]:
    versions = (f"{short.note.path} {short.note.project} {short.version}" for short in shorts)
    key = digest(__version__, *versions, length=24)

    def decode(stored: Any) -> dict[str, Guess]:
        return {shorts[older].id: Guess(shorts[older], shorts[newer], extent) for older, newer, extent in stored[key]}

    if (found := load_state(file, decode, None)) is not None:
        return found
    found = guesses(shorts)
    places = {short.note.path: place for place, short in enumerate(shorts)}
    rows = [(places[each.older.note.path], places[each.newer.note.path], each.extent) for each in found.values()]
    with suppress(OSError):
        write_atomic(file, json.dumps({key: rows}).encode())
    return found


def guesses(shorts: list[ShortNote]) -> dict[str, Guess]:
    """Return the memories that a newer one seems to replace, by id. `shorts` must be current notes, oldest first."""
    from memvault.core.memory import replacement  # its patterns take long to compile

    found: dict[str, Guess] = {}
    by_term: dict[str, list[ShortNote]] = defaultdict(list)
    for short in shorts:
        if not short.is_memory:
            continue
        changes = replacement.changes_in(short.text)
        candidates = {older.id: older for change in changes for older in by_term[min(change.old)]}
        for older in candidates.values():
            is_comparable = older.note.project == short.note.project and not are_distinct(older, short)
            if is_comparable and (extent := replacement.replaces(short.text, older.text)):
                found[older.id] = Guess(older, short, extent)
        for term in terms(short.text):
            by_term[term].append(short)
    return found


def look_alikes(shorts: list[ShortNote], threshold: float) -> Iterator[tuple[ShortNote, ShortNote]]:
    """Yield pairs of similarly worded memories of the same project, the older first."""
    memories = [short for short in shorts if short.is_memory]
    by_term: dict[str, list[int]] = defaultdict(list)
    for position, short in enumerate(memories):
        words = terms(short.text)
        for other, shared in sorted(Counter(other for term in words for other in by_term[term]).items()):
            older = memories[other]
            is_alike = 2 * shared >= threshold * (len(words) + len(terms(older.text)))
            if is_alike and older.note.project == short.note.project and not are_distinct(older, short):
                yield older, short
        for term in words:
            by_term[term].append(position)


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
