"""Stores the hooks' answers in the catalog, so that an agent needn't wait for them. `precomputed` reads them."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memvault import __version__, config, health
from memvault.core.context import last_session, repeats
from memvault.core.context.basis import zone
from memvault.core.context.build import build, line_for
from memvault.core.context.precomputed import key_of, prompts_key
from memvault.core.context.prompt import Offer, PromptFacts
from memvault.core.lessons.learn import history_of
from memvault.core.lessons.related import Index
from memvault.core.lessons.related_index import related_index
from memvault.core.lessons.rule_files import checksum_of_rules
from memvault.core.memory import findings
from memvault.core.memory.pairs import flags
from memvault.core.notes.inherited import default_behind
from memvault.core.notes.short import ShortNotes, cached_short_notes
from memvault.core.projects.folders import Folders
from memvault.core.workspace import Workspace, retry_on_damaged_index
from memvault.index.catalog import facts
from memvault.index.catalog.changed_files import stamp_at
from memvault.index.catalog.evidence_rows import CLEARANCE
from memvault.policy import Use
from memvault.vault import layout
from memvault.vault.git.worktree import Worktree
from memvault.vault.markers import dismissed_in

if TYPE_CHECKING:
    from memvault.core.context.basis import Basis
    from memvault.core.context.precomputed import StoredContext
    from memvault.core.lessons.known_fix import Clearance

_KEPT_SECONDS = 3 * 86_400  # age affects the order of memories, but slowly
_RECENT_SESSIONS = 200
_RECENT_BRANCHES = 2
_CLOCK_TICK = 0.02  # seconds by which a file's timestamp may lag the clock


class _AnswerStore:
    """Stores answers with what they depend on. Make it before reading anything that goes into them."""

    def __init__(self, workspace: Workspace) -> None:
        files = [config.path_in(workspace.home), workspace.sources.file, *_marker_folders(workspace)]
        verdicts = (findings.file_of(workspace, way) for way in findings.BY_MODELS)
        self._catalog, began = workspace.catalog, time.time()
        self._changes = self._catalog.version()[1]
        self.basis: Basis = {
            "stamps": _stamps([*files, *verdicts]),
            "version": __version__,
            "zone": zone(),
            "vault": workspace.config.vault,
            "tops": self._catalog.tops(),
            "since": began - _CLOCK_TICK,
            "until": min(began + _KEPT_SECONDS, self._catalog.marks().valid_until),
            "is_counted": workspace.config.track_usage,
        }
        if default := default_behind(workspace):
            self.basis["stamps"] |= _stamps(_marker_folders(default))
            self.basis["until"] = min(self.basis["until"], default.catalog.marks().valid_until)
            self.basis["default"] = str(default.catalog.file), *default.catalog.version(), default.catalog.tops()
        self._is_usable = config.load(workspace.home) == workspace.config and not self._catalog.unread

    def put(self, key: str, answer: Mapping[str, object]) -> None:
        if self._is_usable:
            facts.store_opening(self._catalog, key, json.dumps({"basis": self.basis, **answer}), self._changes)


@retry_on_damaged_index
def prepare(
    workspace: Workspace,
    projects: Iterable[str],
    transcripts: Iterable[Path],
    swept: float,
    worktrees: Mapping[str, Iterable[Worktree]] | None = None,
) -> None:
    """Store the answers for `projects` and for the latest sessions' projects.

    `swept` is the time at which capture began to read `transcripts`. A context is stored for the branches of each
    project's `worktrees`, for its latest branches, and for any branch that has no work yet.
    """
    workspace.catalog.refresh()
    answers, failures = _AnswerStore(workspace), health.failures(str(workspace.home), str(workspace.root))
    clearance(workspace)
    folders = sorted({str(file.parent) for file in transcripts if file.parent.name != "subagents"})
    checkouts = Folders(workspace)
    for project in {*projects, *facts.recent_projects(workspace.catalog, _RECENT_SESSIONS)}:
        branches, in_use = last_session.branches(workspace, project), list((worktrees or {}).get(project, ()))
        top = in_use[0].top if in_use else checkouts.main_of(project)
        places = {branch: Worktree(top, branch) for branch in ("", *branches[:_RECENT_BRANCHES])}
        places |= {each.branch: each for each in in_use if each.branch in branches}
        for worktree in places.values():
            # A hook checks only recent files for changes, and these sessions may be older.
            files = [workspace.root / path for path in last_session.keep_digest(workspace, project, worktree)]
            basis = answers.basis.copy()
            basis["stamps"] = basis["stamps"] | _stamps(files)
            rules = checksum_of_rules(worktree.top)
            built = build(workspace, project, worktree=worktree)
            opening: StoredContext = {
                "text": built.text,
                "told": built.told,
                "elsewhere": built.elsewhere,
                "has_brief": built.has_brief,
                "basis": basis,
                "failures": failures,
                "rules": rules if built.has_lessons else None,
                "swept": swept - _CLOCK_TICK,
                "folders": folders,
                "branches": branches,
            }
            answers.put(key_of(project, worktree.branch), opening)
        for_prompts(workspace, project)


def for_prompts(workspace: Workspace, project: str, above: Sequence[str] = ()) -> tuple[PromptFacts, Index | None]:
    """Return and store the facts from which the prompt hook answers in a project."""
    answers, short_notes = _AnswerStore(workspace), cached_short_notes(workspace)
    shorts = short_notes.for_project(project, above)
    history = history_of(workspace, project) if workspace.config.related_work else None
    index = history.counted("related", related_index) if history else None
    last = last_session.latest(workspace, project, shorts, with_text=False)
    found = PromptFacts(
        offers=_offers(workspace, short_notes, project, above),
        last_work=last.key if last else "",
        elsewhere=last_session.elsewhere(workspace, project, shorts),
        related=history.stored_as("related") if history else None,
    )
    if not above:
        answers.put(prompts_key(project), {"facts": found})
    return found, index


def clearance(workspace: Workspace) -> "Clearance":
    """Return and store which recoveries the failure hook may tell."""
    answers = _AnswerStore(workspace)
    found: Clearance = {
        "is_on": workspace.config.known_fixes,
        "hidden": list(workspace.catalog.marks().hidden_files(Use.INJECT)),
        "dismissed": sorted(dismissed_in(workspace.root)),
        "aliases": workspace.catalog.project_aliases(),
        "checkouts": {top: checkout.project for top, checkout in Folders(workspace).remembered.items()},
    }
    answers.put(CLEARANCE, {"clearance": found})
    return found


def _stamps(files: Iterable[Path]) -> dict[str, int | None]:
    return {str(file): stamp_at(file) for file in files}


def _marker_folders(workspace: Workspace) -> list[Path]:
    return [workspace.root / folder for folder in (layout.FORGOTTEN, layout.PURGED, layout.DISMISSED)]


def _offers(workspace: Workspace, short_notes: ShortNotes, project: str, above: Sequence[str]) -> list[Offer]:
    shorts = short_notes.for_session(project, above)
    shorts = [short for short in shorts if short.is_pinned or short.is_memory or short.note.kind == "insight"]
    if not shorts:
        return []
    from memvault.core.notes.text_similarity import terms  # most vaults have no memory, and need no analyzer

    found = flags(workspace, short_notes)
    twins = repeats.twins(shorts, found)
    return [
        Offer(
            id=short.id,
            session_id=short.note.session_id,
            line=line_for(short, short_notes, found.replaced),
            is_pinned=short.is_pinned,
            terms=sorted(terms(short.text)),
            tools=[sorted(terms(tool)) for tool in short.tools],
            importance=short.importance,
            same=[twin.id for twin in twins.get(short.id, [])],
        )
        for short in sorted(shorts, key=lambda short: short.age)
    ]
