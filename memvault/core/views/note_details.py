"""One note, with all that is shown around it."""

from dataclasses import dataclass

from memvault.core.notes.read import escaped_body
from memvault.core.notes.short import Card, Guess, deck_of, own_words
from memvault.core.recovery import self_healing
from memvault.core.review import edit_conflicts
from memvault.core.views import conversation
from memvault.core.views.note_cache import overview
from memvault.core.workspace import Workspace
from memvault.files import decode, read_if_present
from memvault.model import Note, Turn
from memvault.text import printable
from memvault.vault.notes import frontmatter

_SESSION_FACTS = ("branch", "model", "machine")


@dataclass(frozen=True)
class Dossier:
    note: Note
    version: str
    body: str  # escaped, and empty for a session
    turns: list[Turn]  # escaped
    card: Card | None
    facts: dict[str, str]
    commits: list[str]
    parent: Note | None  # the session that it came from
    subagents: list[Note]
    summary: Card | None
    offspring: list[Card]  # what was saved during a session
    replaced: list[Card]
    successors: list[Card]  # what replaced it, what replaced that, and so on
    guess: Guess | None

    @property
    def words(self) -> str:
        """The text that an edit replaces."""
        return own_words(self.body)


@self_healing
def dossier(workspace: Workspace, ref: str) -> Dossier:
    note, version = edit_conflicts.versioned(workspace, ref)
    everything, deck, is_session = overview(workspace, refresh=False), deck_of(workspace), note.kind == "session"
    note = everything.by_id.get(note.id, note) if is_session else note  # a path names only one of its files
    card = next((card for card in deck.cards if card.note.path == note.path), None)
    sessions = [each for each in everything.notes if each.kind == "session"]
    in_session = (each for each in sessions if note.session_id and each.session_id == note.session_id)
    own = [each for each in deck.current if is_session and note.session_id and each.note.session_id == note.session_id]
    facts, commits = _facts(workspace, note) if is_session else ({}, [])
    return Dossier(
        note=note,
        version=version,
        body="" if is_session else escaped_body(workspace, note.path),
        turns=conversation.escaped_turns(workspace, note) if is_session else [],
        card=card,
        facts=facts,
        commits=commits,
        parent=everything.by_id.get(note.parent_id) or (None if is_session else next(in_session, None)),
        subagents=[each for each in reversed(sessions) if each.parent_id == note.id],
        summary=next((each for each in reversed(own) if each.note.kind == "summary"), None),
        offspring=[each for each in own if each.note.kind != "summary"],
        replaced=[each for each in reversed(deck.cards) if note.id in deck.chain(each.id)],
        successors=[deck.by_id[heir] for heir in deck.chain(note.id) if heir in deck.by_id],
        guess=deck.guesses.get(note.id) if card else None,
    )


def _facts(workspace: Workspace, session: Note) -> tuple[dict[str, str], list[str]]:
    document = frontmatter.parse(printable(decode(read_if_present(workspace.catalog.file_at(session.path)) or b"")))
    redact = workspace.redactor.redact
    facts = {key: redact(text) for key in _SESSION_FACTS if (text := document.text(key))}
    return facts, list(map(redact, document.items("commits")))
