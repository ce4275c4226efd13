"""What the hooks say to a session. It remembers what it has said, so as never to say it twice."""

from pathlib import Path

from memvault.core.context import already_sent, last_session, usage
from memvault.core.context.build import RECORD, Budget, build, line_for
from memvault.core.notes.short import Deck
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace

_PROMPT_TOKENS = 500


def at_start(workspace: Workspace, project: str, session_id: str, source: str, transcript: Path | None) -> str:
    # A resumed session has its own past before it. After compaction its own digest is what it needs.
    built = build(workspace, project, None, "" if source == "compact" else session_id, transcript)
    already_sent.begin(workspace.state, session_id, source, built.told)
    usage.record(workspace, "session-start", built.text)
    return built.text


@self_healing
def at_prompt(workspace: Workspace, project: str, session_id: str, prompt: str) -> str:
    if not session_id or prompt.lstrip().startswith("<task-notification>"):
        return ""
    from memvault.core.context.relevance import relevant  # the analyzer, which a session's start does without

    deck = Deck(workspace)
    cards = deck.for_project(project)
    known = already_sent.keys(workspace.state, session_id)
    stop = last_session.latest(workspace, project, cards, session_id, digested=False)
    pins = [card for card in cards if card.is_pinned]
    if known is None:  # the start hook didn't run, so nothing counts as having arrived since
        known = [card.id for card in pins if card not in relevant(prompt, pins)] + ([stop.key] if stop else [])
        already_sent.remember(workspace.state, session_id, known)
    budget, lines, said = Budget(_PROMPT_TOKENS), [], []
    # Another session on this machine changes its digest at every turn.
    if stop and stop.is_news(known) and not stop.is_from(workspace.machine_id) and stop.session_id != session_id:
        stop = last_session.latest(workspace, project, cards, session_id) or stop
        budget.take(work := f"{stop.heading}\n{budget.shortened(stop.text, 0.6, stop.note_id)}")
        lines, said = [work], [stop.key]
    fresh = [card for card in cards if card.id not in known and card.note.session_id != session_id]
    chosen = [card for card in fresh if card.is_pinned]
    chosen += relevant(
        prompt, [card for card in fresh if not card.is_pinned and (card.is_memory or card.note.kind == "insight")]
    )
    guesses = deck.guesses if chosen else {}
    for card in chosen:
        if budget.take(line := line_for(card, deck, guesses)):
            lines.append(line)
            said.append(card.id)
    if not lines:
        return ""
    already_sent.remember(workspace.state, session_id, [*known, *said])
    usage.record(workspace, "prompt", text := "\n".join([RECORD, *lines]))
    return text
