"""Which notes no team may see."""

from memvault.core.markers import has_stray_part, is_marked, private_id
from memvault.core.memory.cards import Card, Deck
from memvault.core.workspace import Workspace
from memvault.model import has_private_tag
from memvault.transcripts import READERS
from memvault.vault import ledger
from memvault.vault.session_writer import note_id_of

_PARENTS = """SELECT parent.session_id FROM notes AS child JOIN notes AS parent ON parent.id = child.parent_id
    WHERE child.session_id = ? AND child.kind = 'session' AND parent.session_id != ''"""
_BROKEN = "SELECT 1 FROM notes JOIN files USING (path) WHERE session_id = ? AND kind = 'session' AND problem != ''"


def is_private(workspace: Workspace, deck: Deck, card: Card) -> bool:
    """A merged note is as private as each note whose text it holds."""
    return any(_is_private_itself(workspace, each) for each in (card, *deck.merged_into(card)))


def is_private_session(workspace: Workspace, session_id: str) -> bool:
    """A subagent is as private as the sessions above it."""
    line = list(dict.fromkeys(filter(None, (session_id, session_id.partition("/")[0]))))
    for each in line:  # it grows
        line += {parent for (parent,) in workspace.catalog.rows(_PARENTS, each)} - set(line)
    return any(_is_tagged(workspace, each) for each in line)


def _is_tagged(workspace: Workspace, session_id: str) -> bool:
    if is_marked(workspace, private_id(session_id)):
        return True
    parts = workspace.catalog.notes("session_id = ? AND kind = 'session'", session_id)
    if any(has_private_tag(part.tags) for part in parts):
        return True
    # The tags aren't known if a note is broken, or was deleted since the last commit.
    if parts:
        return bool(workspace.catalog.rows(_BROKEN, session_id)) or has_stray_part(workspace, parts[0].id)
    ids = (note_id_of(host, session_id) for host in READERS)
    return any(ledger.paths_of(workspace.root, note_id) and not is_marked(workspace, note_id) for note_id in ids)


def _is_private_itself(workspace: Workspace, card: Card) -> bool:
    # A digest stands in for a summary, and is made of the transcript's own words.
    is_digest = card.value("by") == "digest"
    return is_digest or has_private_tag(card.note.tags) or is_private_session(workspace, card.note.session_id)
