"""The text that the hooks add to a session, at its start and with each prompt. Nothing is sent twice."""

from collections.abc import Sequence
from pathlib import Path

from memvault.core.context import already_sent, last_session, usage
from memvault.core.context.build import RECORD, Budget, build, line_for
from memvault.core.memory.pairs import cached_guesses
from memvault.core.notes.short import ShortNotes
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.transcripts.common.relayed import is_relayed
from memvault.vault.git.worktree import UNKNOWN, Worktree

_PROMPT_TOKENS = 500


def at_start(
    workspace: Workspace,
    project: str,
    session_id: str,
    source: str,
    transcript: Path | None,
    above: Sequence[str] = (),
    worktree: Worktree = UNKNOWN,
) -> str:
    """Return the context for a session that is starting, and record it as sent."""
    # A resumed session can see its own history, so skip its digest. After compaction it needs that digest.
    built = build(workspace, project, None, "" if source == "compact" else session_id, transcript, above, worktree)
    already_sent.begin(workspace.state, session_id, source, built.told)
    usage.record(workspace, "session-start", built.text)
    return built.text


@retry_on_damaged_index
def at_prompt(
    workspace: Workspace,
    project: str,
    session_id: str,
    prompt: str,
    above: Sequence[str] = (),
    worktree: Worktree = UNKNOWN,
) -> str:
    """Return what a session hasn't been told yet: work on another machine, new pins, and relevant memories."""
    if not session_id or prompt.lstrip().startswith("<task-notification>") or is_relayed(prompt):
        return ""
    from memvault.core.context.relevance import relevant  # lazy: a session's start needs no analyzer

    short_notes = ShortNotes(workspace)
    shorts = short_notes.for_project(project, above)
    known = already_sent.keys(workspace.state, session_id)
    last = last_session.latest(workspace, project, shorts, session_id, with_text=False, worktree=worktree)
    pins = [short for short in shorts if short.is_pinned]
    if known is None:  # the start hook didn't run, so nothing counts as having arrived since
        known = [short.id for short in pins if short not in relevant(prompt, pins)]
        if last:
            known.append(last.key)
        already_sent.remember(workspace.state, session_id, known)
    budget, lines, said = Budget(_PROMPT_TOKENS), [], []
    # Skip this machine's sessions: one that is running changes its digest at every turn.
    if last and last.is_news(known) and not last.is_from(workspace.machine_id) and last.session_id != session_id:
        last = last_session.latest(workspace, project, shorts, session_id, worktree=worktree) or last
        work = last.within(budget.share(0.6))
        budget.take(work)
        lines, said = [work], [last.key]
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
    text = "\n".join([RECORD, *lines])
    usage.record(workspace, "prompt", text)
    return text
