"""The states that a search or a listing can ask for."""

from memvault.core.notes.short import Deck, Guess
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
        from memvault.core.memory.pairs import look_alikes, rivals

        pairs = [*look_alikes(deck.current, workspace.config.similarity_threshold), *rivals(deck)]
        pairs += [(guess.older, guess.newer) for guess in deck.guesses.values()]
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


def standing(deck: Deck, guesses: dict[str, Guess], note_id: str) -> str:
    """A few words on how a note stands to others, or nothing."""
    card = deck.by_id.get(note_id)
    if chain := deck.chain(note_id):
        return f"superseded by {', then '.join(chain)}"
    if guess := guesses.get(note_id):
        return f"{guess.extent} replaced by {guess.newer.id}"
    if card and (card.is_pending or card.is_expired):
        return "proposed, not approved" if card.is_pending else "expired"
    return f"replaces {', '.join(olds)}" if card and (olds := card.items("supersedes")) else ""


def properties(workspace: Workspace, note: Note) -> list[str]:
    """Lines about a note, for showing above its text."""
    deck = Deck(workspace)
    lines = [f"{note.relation} {note.parent_id}"] if note.parent_id else []
    lines += [note.origin[0].upper() + note.origin[1:]] if note.source else []
    if note.kind == "session":
        summaries = (card for card in deck.cards if card.note.kind == "summary" and card.note.parent_id == note.id)
        return lines + [f"Summary {card.id}" for card in summaries]
    remark = standing(deck, deck.guesses, note.id)
    listed = {"Tags": note.tags, "Files": note.files[:30], "Session": () if note.parent_id else (note.session_id,)}
    lines += [f"{label}: {text}" for label, items in listed.items() if (text := ", ".join(items))]
    return lines + ([remark[0].upper() + remark[1:]] if remark else [])
