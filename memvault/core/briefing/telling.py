"""What the hooks say to a session. It remembers what it has said, so as never to say it twice."""

import contextlib
import json
import time
from pathlib import Path

from memvault.core import usage
from memvault.core.briefing import context, stopped
from memvault.core.briefing.context import Budget
from memvault.core.memory.cards import Deck
from memvault.core.recovery import self_healing
from memvault.core.workspace import Workspace
from memvault.files import read_if_present, write_atomic
from memvault.text import digest

_PROMPT_TOKENS = 500
_KEPT_SECONDS = 30 * 86_400


def at_start(workspace: Workspace, project: str, session_id: str, source: str, transcript: Path | None) -> str:
    # A resumed session has its own past before it. After compaction its own digest is what it needs.
    built = context.build(workspace, project, None, "" if source == "compact" else session_id, transcript)
    if session_id:
        # Compaction takes memories out of the model's sight, so they may be told again. Old news may not.
        earlier = [key for key in _told(workspace, session_id) or () if source == "resume" or key.startswith("stop ")]
        _remember(workspace, session_id, [*earlier, *built.told])
    usage.record(workspace, "session-start", built.text)
    return built.text


@self_healing
def at_prompt(workspace: Workspace, project: str, session_id: str, prompt: str) -> str:
    if not session_id or prompt.lstrip().startswith("<task-notification>"):
        return ""
    from memvault.core.briefing.relevance import relevant  # the analyzer, which a session's start does without

    deck = Deck(workspace)
    cards = deck.for_project(project)
    told = _told(workspace, session_id)
    stop = stopped.latest(workspace, project, cards, session_id, digested=False)
    pins = [card for card in cards if card.is_pinned]
    if told is None:  # the start hook didn't run, so nothing counts as having arrived since
        told = [card.id for card in pins if card not in relevant(prompt, pins)] + ([stop.key] if stop else [])
        _remember(workspace, session_id, told)
    budget, lines, said = Budget(_PROMPT_TOKENS), [], []
    # Another session on this machine changes its digest at every turn.
    if stop and stop.is_news(told) and not stop.is_from(workspace.machine_id) and stop.session_id != session_id:
        stop = stopped.latest(workspace, project, cards, session_id) or stop
        budget.take(work := f"{stop.heading}\n{budget.shortened(stop.text, 0.6, stop.note_id)}")
        lines, said = [work], [stop.key]
    fresh = [card for card in cards if card.id not in told and card.note.session_id != session_id]
    chosen = [card for card in fresh if card.is_pinned]
    chosen += relevant(
        prompt, [card for card in fresh if not card.is_pinned and (card.is_memory or card.note.kind == "insight")]
    )
    guesses = deck.guesses if chosen else {}
    for card in chosen:
        if budget.take(line := context.line_for(card, deck, guesses)):
            lines.append(line)
            said.append(card.id)
    if not lines:
        return ""
    _remember(workspace, session_id, [*told, *said])
    usage.record(workspace, "prompt", text := "\n".join([context.RECORD, *lines]))
    return text


def drop_old_records(workspace: Workspace) -> None:
    for file in (workspace.state / "told").glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()


def _told(workspace: Workspace, session_id: str) -> list[str] | None:
    try:
        return list(json.loads(read_if_present(_file(workspace, session_id)) or ""))
    except (ValueError, TypeError):
        return None


def _remember(workspace: Workspace, session_id: str, keys: list[str]) -> None:
    write_atomic(_file(workspace, session_id), json.dumps(list(dict.fromkeys(keys))).encode())


def _file(workspace: Workspace, session_id: str) -> Path:
    return workspace.state / "told" / f"{digest(session_id)}.json"
