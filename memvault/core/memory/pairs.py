"""What can be computed about pairs of memories. Only a person's answer to it is stored."""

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
    found, places = guesses(shorts), {short.note.path: place for place, short in enumerate(shorts)}
    rows = [(places[each.older.note.path], places[each.newer.note.path], each.extent) for each in found.values()]
    with suppress(OSError):
        write_atomic(file, json.dumps({key: rows}).encode())
    return found


def guesses(shorts: list[ShortNote]) -> dict[str, Guess]:
    """By the older note's id. `shorts` are current ones, oldest first."""
    from memvault.core.memory import replacement  # its patterns take long to compile

    found: dict[str, Guess] = {}
    holding: dict[str, list[ShortNote]] = defaultdict(list)
    for short in (short for short in shorts if short.is_memory):
        changes = replacement.changes_in(short.text)
        for older in {older.id: older for change in changes for older in holding[min(change.old)]}.values():
            is_comparable = older.note.project == short.note.project and not are_distinct(older, short)
            if is_comparable and (extent := replacement.replaces(short.text, older.text)):
                found[older.id] = Guess(older, short, extent)
        for term in terms(short.text):
            holding[term].append(short)
    return found


def look_alikes(shorts: list[ShortNote], threshold: float) -> Iterator[tuple[ShortNote, ShortNote]]:
    """Pairs of memories, the older first, of one scope."""
    memories = [short for short in shorts if short.is_memory]
    holding: dict[str, list[int]] = defaultdict(list)
    for position, short in enumerate(memories):
        words = terms(short.text)
        for other, shared in sorted(Counter(other for term in words for other in holding[term]).items()):
            older = memories[other]
            is_alike = 2 * shared >= threshold * (len(words) + len(terms(older.text)))
            if is_alike and older.note.project == short.note.project and not are_distinct(older, short):
                yield older, short
        for term in words:
            holding[term].append(position)


def rivals(short_notes: ShortNotes) -> Iterator[tuple[ShortNote, ShortNote]]:
    """Two current notes that each replace the same one, as when two machines did so offline."""
    heirs: dict[str, list[ShortNote]] = defaultdict(list)
    current = {short.id for short in short_notes.current}
    for short in short_notes.own:
        heir = short_notes.by_id.get([short.id, *short_notes.chain(short.id)][-1])
        for old in short.items("supersedes") if heir and heir.id in current else ():
            if heir and heir not in heirs[old]:
                heirs[old].append(heir)
    pairs = {
        (older.id, shorts[-1].id)
        for found in heirs.values()
        if (shorts := sorted(found, key=lambda short: short.age))
        for older in shorts[:-1]
    }
    for older, newer in sorted(pairs):
        if not are_distinct(short_notes.by_id[older], short_notes.by_id[newer]):
            yield short_notes.by_id[older], short_notes.by_id[newer]


def share_a_scope(one: ShortNote, other: ShortNote) -> bool:
    return one.note.project == other.note.project or "" in (one.note.project, other.note.project)


def are_distinct(one: ShortNote, other: ShortNote) -> bool:
    """Also for a file and its copy: with one id between them, no answer could be stored."""
    return one.id == other.id or other.id in one.items("distinct_from") or one.id in other.items("distinct_from")
