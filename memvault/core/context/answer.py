"""The text that the hooks add to a session, worked out from the catalog. Nothing is sent twice."""

from collections.abc import Sequence
from pathlib import Path

from memvault.core.context import already_sent, last_session, precompute, usage, usage_log
from memvault.core.context.budget import Budget
from memvault.core.context.build import build, for_subagent
from memvault.core.context.prompt import TOKENS, compose, known_to
from memvault.core.notes.short import cached_short_notes
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.vault.git.worktree import UNKNOWN, Worktree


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
    told = [*built.told, already_sent.arrivals_key(built.elsewhere, worktree.branch)]
    already_sent.begin(workspace.state, session_id, source, told)
    usage.record(workspace, "session-start", built.text, helps=[usage_log.BRIEF] * built.has_brief)
    return built.text


def at_subagent_start(workspace: Workspace, project: str, above: Sequence[str], worktree: Worktree) -> str:
    built = for_subagent(workspace, project, above, worktree)
    usage.record(workspace, "subagent-start", built.text, helps=[usage_log.BRIEF] * built.has_brief)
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
    """Return what a session hasn't been told yet: work on another machine, new pins, memories and related work."""
    facts, index = precompute.for_prompts(workspace, project, above)
    known = known_to(str(workspace.state), session_id, facts, prompt, worktree.branch)
    shorts = cached_short_notes(workspace).for_project(project, above)
    last = last_session.latest(workspace, project, shorts, session_id, with_text=False, worktree=worktree)
    news = None
    # Skip this machine's sessions: one that is running changes its digest at every turn.
    if last and last.is_news(known) and not last.is_from(workspace.machine_id) and last.session_id != session_id:
        last = last_session.latest(workspace, project, shorts, session_id, worktree=worktree) or last
        news = last.key, last.within(Budget(TOKENS).share(0.6))
    is_counted = workspace.config.track_usage
    return compose(str(workspace.state), session_id, prompt, worktree.branch, facts, index, is_counted, news)
