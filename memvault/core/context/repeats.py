"""Chooses which one of several memories that say the same is told to a session."""

from collections import defaultdict
from collections.abc import Collection

from memvault.core.memory.pairs import Flags
from memvault.core.notes.short import ShortNote


def twins(shorts: list[ShortNote], flags: Flags) -> dict[str, list[ShortNote]]:
    """Return, by id, the other notes among `shorts` that say the same as each."""
    ids = {short.id for short in shorts}
    found: dict[str, list[ShortNote]] = defaultdict(list)
    for older, newer in flags.repeated:
        if {older.id, newer.id} <= ids:
            found[older.id].append(newer)
            found[newer.id].append(older)
    return found


def stand_ins(shorts: list[ShortNote], flags: Flags, told: Collection[str] = ()) -> dict[str, list[ShortNote]]:
    """Return the repeated notes to leave out, by the id of the note that is told in their place.

    That one is a pin or in `told`, or else says clearly more, or else is the newest, in case the guess is wrong and
    it has a later value. A pin is never left out, since a person asked for it.
    """
    alike = twins(shorts, flags)

    def rank(short: ShortNote) -> tuple[object, ...]:
        says_less = any(len(twin.text) > 1.5 * len(short.text) for twin in alike[short.id])
        return short.is_pinned or short.id in told, short.id not in flags.replaced, not says_less, short.age

    ranked = sorted((short for short in shorts if short.id in alike), key=rank, reverse=True)
    found: dict[str, list[ShortNote]] = {}
    for short in ranked:
        teller = next((twin for twin in alike[short.id] if twin.id in found), None)
        if teller and not short.is_pinned:
            found[teller.id].append(short)
        else:
            found[short.id] = []
    return found
