"""The states that a search or a listing can ask for."""

import math

from memvault.core.memory.pairs import Guess, cached_guesses, flags, rivals
from memvault.core.notes.filters import Filters
from memvault.core.notes.short import ShortNotes
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import UsageError
from memvault.index.catalog import facts
from memvault.index.catalog.marks import note_key
from memvault.index.catalog.note_query import NoteQuery
from memvault.model import STATES, Note
from memvault.policy import Mark, Use
from memvault.vault import layout


def ids_in(workspace: Workspace, short_notes: ShortNotes, state: str) -> set[str]:
    if state not in STATES:
        raise UsageError(f"unknown state {state!r}", f"Use one of: {', '.join(STATES)}.")
    if state == "superseded":
        return set(short_notes.successor)
    if state == "pending":
        return {short.id for short in short_notes.own if short.is_pending}
    if state == "expired":
        return {short.id for short in short_notes.own if short.is_expired}
    if state == "pinned":
        return {short.id for short in short_notes.current if short.is_pinned}
    if state == "flagged":
        pairs = [*flags(workspace, short_notes).duplicates, *rivals(short_notes)]
        pairs += [(guess.older, guess.newer) for guess in cached_guesses(workspace, short_notes).values()]
        return {short.id for pair in pairs for short in pair}
    return _unsummarized(workspace, short_notes)


def _unsummarized(workspace: Workspace, short_notes: ShortNotes) -> set[str]:
    """Return the ids of the sessions that have no summary, or have gone on since it was written."""
    covered = {}
    for short in short_notes.own:
        if short.note.kind == "summary" and Mark.VERBATIM not in short.marks:
            turns = short.value("turns")
            covered[short.note.parent_id] = int(turns) if turns.isdecimal() else math.inf
    last_turns = facts.last_turns(workspace.catalog, NoteQuery(is_session=True, has_parent=False))
    # The two turns after a summary are usually those in which it was asked for.
    return {note_id for note_id, last in last_turns.items() if note_id not in covered or last > covered[note_id] + 2}


@retry_on_damaged_index
def notes_in_state(workspace: Workspace, filters: Filters) -> list[Note]:
    """Return what `list` shows, most recently active first. A state also shows notes that are otherwise hidden."""
    from memvault.core.notes.read import list_notes  # it brings the session parser, which a search does without

    notes = list_notes(workspace, filters, use=filters.use)
    if not filters.state:
        return notes
    wanted = ids_in(workspace, ShortNotes(workspace), filters.state)
    return [note for note in notes if note.id in wanted]


def standing(short_notes: ShortNotes, guesses: dict[str, Guess], note_id: str) -> str:
    """Return a few words on a note's state, such as "superseded by 3f2a9c", or "" if there is nothing to say."""
    short = short_notes.by_id.get(note_id)
    if chain := short_notes.chain(note_id):
        return f"superseded by {', then '.join(chain)}"
    if guess := guesses.get(note_id):
        return f"{guess.extent} replaced by {guess.newer.id}"
    if short and (short.is_pending or short.is_expired):
        return "proposed, not approved" if short.is_pending else "expired"
    return f"replaces {', '.join(olds)}" if short and (olds := short.items("supersedes")) else ""


def properties(workspace: Workspace, note: Note) -> list[str]:
    """Return the lines about a note that are shown above its text."""
    from memvault.core.notes.fork_origin import origin_of  # lazy: a search needs no session parser
    from memvault.core.notes.resumed_chain import links_in_words

    short_notes = ShortNotes(workspace)
    lines = [f"{note.relation} {note.parent_id}"] if note.parent_id else []
    made_from = workspace.catalog.find(NoteQuery(origin_keys=[note_key(note.id)], is_own=True), use=Use.OPEN)
    if any(each.path != note.path == layout.original_of(each.path) for each in made_from):
        lines.append("A conflict copy has another version of this note, which waits in review.")
    if note.source:
        lines.append(note.origin[0].upper() + note.origin[1:])
    if origin := origin_of(workspace, note):
        lines.append(origin.line)
    if note.kind == "session":
        summaries = (
            short for short in short_notes.own if short.note.kind == "summary" and short.note.parent_id == note.id
        )
        return lines + links_in_words(workspace, note) + [f"Summary {short.id}" for short in summaries]
    remark = standing(short_notes, cached_guesses(workspace, short_notes), note.id)
    listed = {"Tags": note.tags, "Files": note.files[:30], "Session": () if note.parent_id else (note.session_id,)}
    lines += [f"{label}: {text}" for label, items in listed.items() if (text := ", ".join(items))]
    if remark:
        lines.append(remark[0].upper() + remark[1:])
    return lines
