"""The states that a search or a listing can ask for."""

from memvault.core.memory import relations
from memvault.core.memory.cards import Deck
from memvault.core.workspace import Workspace
from memvault.errors import UsageError
from memvault.model import STATES, Note


def ids_in(workspace: Workspace, deck: Deck, state: str) -> set[str]:
    if state not in STATES:
        raise UsageError(f"unknown state {state!r}", f"Use one of: {', '.join(STATES)}.")
    if state == "superseded":
        return set(deck.successor)
    if state == "pending":
        return {card.id for card in deck.cards if card.is_pending}
    if state == "pinned":
        return {card.id for card in deck.current if card.is_pinned}
    if state == "flagged":
        pairs = [*relations.look_alikes(deck.current, workspace.config.similarity_threshold), *relations.rivals(deck)]
        pairs += [(guess.older, guess.newer) for guess in relations.guesses(deck.current).values()]
        return {card.id for pair in pairs for card in pair}
    summaries = (card for card in deck.cards if card.note.kind == "summary" and card.value("by") != "digest")
    covered = {
        card.note.parent_id: int(turns) if (turns := card.value("turns")).isdecimal() else 1 << 30 for card in summaries
    }
    query = """SELECT n.id, max(turn) FROM notes n JOIN passages USING (file)
        WHERE kind = 'session' AND parent_id = '' GROUP BY n.id"""
    # The two turns after a summary are usually those in which it was asked for.
    return {
        note_id
        for note_id, last in workspace.catalog.rows(query)
        if note_id not in covered or last > covered[note_id] + 2
    }


def in_state(workspace: Workspace, notes: list[Note], state: str) -> list[Note]:
    """With no state, all but proposals and superseded notes."""
    deck = Deck(workspace)
    if state:
        wanted = ids_in(workspace, deck, state)
        return [note for note in notes if note.id in wanted]
    hidden = ids_in(workspace, deck, "pending") | set(deck.successor)
    return [note for note in notes if note.id not in hidden]
