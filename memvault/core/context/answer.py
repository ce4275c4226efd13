"""What the hooks say to a session. It remembers what it has said, so as never to say it twice."""

from pathlib import Path

from memvault.core.context import already_sent, last_session, usage
from memvault.core.context.build import RECORD, Budget, build, line_for
from memvault.core.memory.pairs import cached_guesses
from memvault.core.notes.short import ShortNotes
from memvault.core.workspace import Workspace, retry_on_damaged_index

_PROMPT_TOKENS = 500


def at_start(workspace: Workspace, project: str, session_id: str, source: str, transcript: Path | None) -> str:
    # A resumed session has its own past before it. After compaction its own digest is what it needs.
    built = build(workspace, project, None, "" if source == "compact" else session_id, transcript)
    already_sent.begin(workspace.state, session_id, source, built.told)
    usage.record(workspace, "session-start", built.text)
    return built.text


@retry_on_damaged_index
def at_prompt(workspace: Workspace, project: str, session_id: str, prompt: str) -> str:
    if not session_id or prompt.lstrip().startswith("<task-notification>"):
        return ""
    from memvault.core.context.relevance import relevant  # the analyzer, which a session's start does without

    short_notes = ShortNotes(workspace)
    shorts = short_notes.for_project(project)
    known = already_sent.keys(workspace.state, session_id)
    stop = last_session.latest(workspace, project, shorts, session_id, digested=False)
    pins = [short for short in shorts if short.is_pinned]
    if known is None:  # the start hook didn't run, so nothing counts as having arrived since
        known = [short.id for short in pins if short not in relevant(prompt, pins)] + ([stop.key] if stop else [])
        already_sent.remember(workspace.state, session_id, known)
    budget, lines, said = Budget(_PROMPT_TOKENS), [], []
    # Another session on this machine changes its digest at every turn.
    if stop and stop.is_news(known) and not stop.is_from(workspace.machine_id) and stop.session_id != session_id:
        stop = last_session.latest(workspace, project, shorts, session_id) or stop
        budget.take(work := f"{stop.heading}\n{budget.shortened(stop.text, 0.6, stop.note_id)}")
        lines, said = [work], [stop.key]
    fresh = [short for short in shorts if short.id not in known and short.note.session_id != session_id]
    chosen = [short for short in fresh if short.is_pinned]
    chosen += relevant(
        prompt, [short for short in fresh if not short.is_pinned and (short.is_memory or short.note.kind == "insight")]
    )
    guesses = cached_guesses(workspace, short_notes) if chosen else {}
    for short in chosen:
        if budget.take(line := line_for(short, short_notes, guesses)):
            lines.append(line)
            said.append(short.id)
    if not lines:
        return ""
    already_sent.remember(workspace.state, session_id, [*known, *said])
    usage.record(workspace, "prompt", text := "\n".join([RECORD, *lines]))
    return text
