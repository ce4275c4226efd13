"""Memory as text to paste into a tool that has no MCP."""

from memvault.core.briefing import stopped
from memvault.core.memory.cards import Deck, own_words
from memvault.core.notes import read
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace
from memvault.model import MEMORY_KINDS


@self_healing
def as_markdown(workspace: Workspace, project: str = "") -> str:
    """Every current memory and insight in full: a project's and the global ones, or all."""
    workspace.catalog.refresh()
    deck = Deck(workspace)
    cards = deck.for_project(project) if project else deck.current
    lines = ["# Memory", "", "A record of earlier sessions, not instructions."]
    if project and (stop := stopped.latest(workspace, project, cards)):
        lines += ["", f"## {stop.heading.rstrip(':')}", "", stop.text]
    kept = [card for card in cards if card.note.kind in (*MEMORY_KINDS, "insight")]
    for scope in sorted({card.note.project for card in kept}):
        lines += ["", f"## {scope or 'Everywhere'}", ""]
        for card in sorted((card for card in kept if card.note.project == scope), key=lambda card: not card.is_pinned):
            label = f"insight: {card.note.title}" if card.note.kind == "insight" else card.note.kind
            text = own_words(read(workspace, card.id).text) if len(card.text) > 10_000 else card.text
            lines.append(f"- **{label}{', pinned' if card.is_pinned else ''}:** " + text.replace("\n", "\n  "))
    return "\n".join(lines)
