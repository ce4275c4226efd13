"""The notes that a person curates, as a list to browse."""

from collections import Counter
from dataclasses import dataclass, replace

from memvault.core.notes.filters import Filters
from memvault.core.notes.short import Card, deck_of
from memvault.core.projects.resolve import present_name
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace
from memvault.errors import UsageError

STATES = ("current", "pinned", "superseded", "expired")


@dataclass(frozen=True)
class Shelf:
    cards: list[Card]  # pins first, then the newest
    kinds: Counter[str]  # before the filters on kind and tag
    tags: Counter[str]
    successor: dict[str, Card]


@self_healing
def shelf(workspace: Workspace, filters: Filters, state: str = "current") -> Shelf:
    """A project's notes come with the global ones, as they do in its context."""
    if state not in STATES:
        raise UsageError(f"unknown state {state!r}", f"Use one of: {', '.join(STATES)}.")
    workspace.catalog.refresh()
    deck = deck_of(workspace)
    in_state = {
        "current": deck.current,
        "pinned": [card for card in deck.current if card.is_pinned],
        "superseded": [card for card in deck.cards if card.id in deck.successor],
        "expired": [card for card in deck.cards if card.is_expired and card.id not in deck.successor],
    }
    cards = [card for card in reversed(in_state[state]) if card.note.kind not in ("summary", "entity")]
    of_project = Filters(project=present_name(workspace, filters.project)).admit([card.note for card in cards])
    cards = [card for card, ok in zip(cards, of_project, strict=True) if ok or not card.note.project]
    admitted = replace(filters, project="").admit([card.note for card in cards])
    shown = [card for card, ok in zip(cards, admitted, strict=True) if ok]
    return Shelf(
        sorted(shown, key=lambda card: not card.is_pinned),
        Counter(card.note.kind for card in cards),
        Counter(tag for card in cards for tag in card.note.tags),
        {old: deck.by_id[new] for old, new in deck.successor.items() if new in deck.by_id},
    )
