"""What a session is told when it starts, within a budget."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memvault import dates, health
from memvault.core.context import brief, last_session, repeats
from memvault.core.context.budget import HOST_CAP, RECORD, Budget
from memvault.core.lessons.rule_files import rules_in
from memvault.core.memory.pairs import Guess, cached_guesses, flags
from memvault.core.notes.short import ShortNote, ShortNotes, cached_short_notes
from memvault.core.projects.folders import Folders
from memvault.core.projects.resolve import superprojects, worktree_of
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.errors import UsageError
from memvault.index.catalog import facts
from memvault.model import covered_ids
from memvault.text import count, one_line, tokens
from memvault.vault.git.worktree import UNKNOWN, Worktree

LEAST_TOKENS = 100

_HOW_TO_SEARCH = "For more, use memvault's search and read tools; save what the next session should know."
_KIND_WEIGHT = {"correction": 3, "preference": 2.5, "warning": 2.5, "decision": 2, "task": 2, "learning": 1, "fact": 1}
_HALF_LIFE_DAYS = 90
_LINE = 400
_WORK_SHARE = 0.4
_BRIEF_SHARE = 0.6


@dataclass
class Context:
    text: str = ""
    left_out: int = 0
    told: list[str] = field(default_factory=list)  # keys of what was shown, and of pins that didn't fit
    elsewhere: str = ""  # from `last_session.elsewhere`
    has_lessons: bool = False  # before those in the rule files were left out
    has_brief: bool = False

    @property
    def tokens(self) -> int:
        return tokens(self.text)


@retry_on_damaged_index
def fresh(workspace: Workspace, project: str, most_tokens: int | None = None) -> Context:
    """Refresh the catalog, then return the project's context."""
    workspace.catalog.refresh()
    return build(workspace, project, most_tokens, above=superprojects(project), worktree=place_of(workspace, project))


@retry_on_damaged_index
def build(
    workspace: Workspace,
    project: str,
    most_tokens: int | None = None,
    session_id: str = "",
    transcript: Path | None = None,
    above: Sequence[str] = (),
    worktree: Worktree = UNKNOWN,
) -> Context:
    """Return a project's context: failures, where work stopped, syntheses, pins, lessons, then other memories.

    Refresh the catalog first. The session `session_id` doesn't count as where work stopped. `above` are the
    projects that this one is a submodule of.
    """
    most_tokens = workspace.config.context_tokens if most_tokens is None else most_tokens
    if most_tokens < LEAST_TOKENS:
        raise UsageError(f"a context needs at least {LEAST_TOKENS} tokens")
    short_notes = cached_short_notes(workspace)
    shorts = short_notes.for_session(project, above)
    last = last_session.latest(workspace, project, shorts, session_id, transcript, worktree=worktree)
    pins = _pins(shorts)
    context = Context(told=[short.id for short in pins], elsewhere=last_session.elsewhere(workspace, project, shorts))
    budget = Budget(most_tokens)
    for reserved in (RECORD, _HOW_TO_SEARCH, "(10,000 more memories left out.)"):
        budget.take(reserved)
    lines = [
        line
        for problem in health.failures(str(workspace.home), str(workspace.root))
        if budget.take(line := one_line(problem, 300))
    ]
    if last and budget.take(work := last.within(budget.share(_WORK_SHARE))):
        lines.append(work)
        context.told.append(last.key)
    guesses = cached_guesses(workspace, short_notes)
    covered = _syntheses(shorts, budget, lines)
    general = [short for short in shorts if short.is_pinned or not short.tools]
    same = repeats.stand_ins(general, flags(workspace, short_notes), covered)
    covered |= {short.id for group in same.values() for short in group}
    memories = [
        short
        for short in shorts
        if short.is_memory and not short.is_pinned and not short.tools and short.id not in covered
    ]
    worth = {short.id: max(map(_worth, [short, *same.get(short.id, [])])) for short in memories}
    memories.sort(key=lambda short: (short.id not in guesses, worth[short.id], short.age), reverse=True)
    lines += _listed("Pinned:", pins, short_notes, guesses, budget, context, same)
    # What a person saved may matter more than what was counted, so memories keep a part of the budget.
    found = brief.due(workspace, project, shorts)
    told = brief.lines_for(found, rules_in(worktree.top), budget, _BRIEF_SHARE if memories else 1) if found else []
    context.has_lessons, context.has_brief = bool(found), bool(told)
    lines += told
    lines += _listed("Memories:", memories, short_notes, guesses, budget, context, same)
    if context.left_out:
        lines.append(f"({count(context.left_out, 'more note')} left out.)")
    if lines:
        context.text = "\n".join([RECORD, *lines, _HOW_TO_SEARCH])
    elif facts.has_text(workspace.catalog):
        context.text = _HOW_TO_SEARCH
    return context


@retry_on_damaged_index
def for_subagent(workspace: Workspace, project: str, above: Sequence[str], worktree: Worktree) -> Context:
    """Return what a subagent is told: the pins, the standing instructions and the pitfalls."""
    short_notes = cached_short_notes(workspace)
    shorts = short_notes.for_session(project, above)
    pins = _pins(shorts)
    context, budget = Context(), Budget(workspace.config.context_tokens)
    budget.take(RECORD)
    lines = _listed("Pinned:", pins, short_notes, cached_guesses(workspace, short_notes), budget, context, {})
    found = [lesson for lesson in brief.due(workspace, project, shorts) if lesson.kind != "command"]
    told = brief.lines_for(found, rules_in(worktree.top), budget, 1)
    return Context("\n".join([RECORD, *lines, *told]) if lines or told else "", has_brief=bool(told))


def place_of(workspace: Workspace, project: str) -> Worktree:
    """Return the working folder's worktree if that is the project's, or else the project's checkout with no branch."""
    here = worktree_of(project)
    return here if here.top else Worktree(Folders(workspace).main_of(project))


def _listed(
    heading: str,
    group: list[ShortNote],
    short_notes: ShortNotes,
    guesses: dict[str, Guess],
    budget: Budget,
    context: Context,
    same: dict[str, list[ShortNote]],
) -> list[str]:
    """Return a heading and a line for each note that fits, and record in `context` which did.

    A line names the notes that are left out for saying the `same`, so that an agent can still read them.
    """
    lines: list[str] = []
    for short in group:
        # A pin may be longer than other lines, up to an equal share of the budget.
        whole = max(int(budget.tokens * 3 / len(group)), _LINE) if short.is_pinned else _LINE
        line = line_for(short, short_notes, guesses, min(whole, HOST_CAP // 2))
        if others := same.get(short.id):
            line += f" (also saved as {', '.join(other.id for other in others[:3])})"
        if budget.take(line := line if lines else f"{heading}\n{line}"):
            lines.append(line)
            context.told.append(short.id)
        else:
            context.left_out += 1
    return lines


def line_for(short: ShortNote, short_notes: ShortNotes, guesses: dict[str, Guess], limit: int = _LINE) -> str:
    """Return a note as one list item, with a remark on what it replaced or what seems to replace it."""
    replaced = [short_notes.by_id[old] for old in short.items("supersedes") if old in short_notes.by_id]
    remark = f" (replaced: {one_line(replaced[-1].text, 60)})" if len(replaced) == 1 else ""
    if guess := guesses.get(short.id):
        remark = f" ({guess.extent} replaced by {guess.newer.id})"
    origin = f", {short.note.origin}" if short.note.source else ""
    return f"- [{short.note.kind} {short.id}{origin}] {one_line(short.text or short.note.title, limit)}{remark}"


def _syntheses(shorts: list[ShortNote], budget: Budget, lines: list[str]) -> set[str]:
    """Append to `lines` each synthesis whose memories are unchanged, and return those memories' ids."""
    present = {short.cover for short in shorts}
    covered: set[str] = set()
    for short in {short.note.project: short for short in shorts if short.note.kind == "synthesis"}.values():
        covers = short.items("covers")
        text = f"In short ({short.id}):\n{short.text}"
        if covers and present.issuperset(covers) and tokens(text) < budget.tokens / 2 and budget.take(text):
            lines.append(text)
            covered.update(covered_ids(covers))
    return covered


def _pins(shorts: list[ShortNote]) -> list[ShortNote]:
    return sorted((short for short in shorts if short.is_pinned), key=_worth, reverse=True)


def _worth(short: ShortNote) -> float:
    """Return a score that orders notes by kind, importance and age. A project's own note beats a global one."""
    days = max((dates.now() - short.updated).days, 0)
    recency: float = 2 * 0.5 ** (days / _HALF_LIFE_DAYS)
    return _KIND_WEIGHT.get(short.note.kind, 2) + short.importance + recency + (0.5 if short.note.project else 0)
