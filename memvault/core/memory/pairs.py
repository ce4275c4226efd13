"""What can be computed about pairs of memories. Only a person's answer to it is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from memvault.core.memory import replacement
from memvault.core.notes.short import Card, Deck, Guess
from memvault.core.notes.text_similarity import terms


def guesses(cards: list[Card]) -> dict[str, Guess]:
    """By the older note's id. `cards` are current ones, oldest first."""
    found = {}
    holding: dict[str, list[Card]] = defaultdict(list)
    for card in (card for card in cards if card.is_memory):
        changes = replacement.changes_in(card.text)
        for older in {older.id: older for change in changes for older in holding[min(change.old)]}.values():
            is_comparable = older.note.project == card.note.project and not are_distinct(older, card)
            if is_comparable and (extent := replacement.replaces(card.text, older.text)):
                found[older.id] = Guess(older, card, extent)
        for term in terms(card.text):
            holding[term].append(card)
    return found


def look_alikes(cards: list[Card], threshold: float) -> Iterator[tuple[Card, Card]]:
    """Pairs of memories, the older first, of one scope."""
    memories = [card for card in cards if card.is_memory]
    holding: dict[str, list[int]] = defaultdict(list)
    for position, card in enumerate(memories):
        words = terms(card.text)
        for other, shared in sorted(Counter(other for term in words for other in holding[term]).items()):
            older = memories[other]
            is_alike = 2 * shared >= threshold * (len(words) + len(terms(older.text)))
            if is_alike and older.note.project == card.note.project and not are_distinct(older, card):
                yield older, card
        for term in words:
            holding[term].append(position)


def rivals(deck: Deck) -> Iterator[tuple[Card, Card]]:
    """Two current notes that each replace the same one, as when two machines did so offline."""
    heirs: dict[str, list[Card]] = defaultdict(list)
    current = {card.id for card in deck.current}
    for card in deck.cards:
        heir = deck.by_id.get([card.id, *deck.chain(card.id)][-1])
        for old in card.items("supersedes") if heir and heir.id in current else ():
            if heir and heir not in heirs[old]:
                heirs[old].append(heir)
    pairs = {
        (older.id, cards[-1].id)
        for found in heirs.values()
        if (cards := sorted(found, key=lambda card: card.age))
        for older in cards[:-1]
    }
    for older, newer in sorted(pairs):
        if not are_distinct(deck.by_id[older], deck.by_id[newer]):
            yield deck.by_id[older], deck.by_id[newer]


def share_a_scope(one: Card, other: Card) -> bool:
    return one.note.project == other.note.project or "" in (one.note.project, other.note.project)


def are_distinct(one: Card, other: Card) -> bool:
    """Also for a file and its copy: with one id between them, no answer could be stored."""
    return one.id == other.id or other.id in one.items("distinct_from") or one.id in other.items("distinct_from")
