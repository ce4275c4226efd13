"""Gives a hook the answer that was stored for it, if nothing that it was made from has changed.

Importing the code that makes an answer takes longer than making one, so this module imports none of it. Errors are
ignored here; the slow path repairs or reports them.
"""

from __future__ import annotations

import contextlib
import json
import os

from memvault import health
from memvault.core.context import already_sent, usage_log
from memvault.core.context.basis import catalogs, holds
from memvault.core.lessons.rule_files import checksum_of_rules
from memvault.index.catalog import read_only
from memvault.vault.git.worktree import UNKNOWN, Worktree

TYPE_CHECKING = False  # importing `typing` would slow the start hook
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, TypedDict

    from memvault.core.context.basis import Basis

    class StoredContext(TypedDict):
        text: str
        told: list[str]
        elsewhere: str
        has_brief: bool
        # The text is valid only while these still hold:
        basis: Basis
        failures: list[str]
        rules: int | None  # a checksum of the project's rule files, unless there was no lesson that they could repeat
        swept: float  # when the transcripts in these folders were last looked at
        folders: list[str]
        branches: list[str]  # that have work of their own, so that the opening for no branch isn't theirs


_UNUSABLE = read_only.Error, OSError, ValueError, KeyError


def key_of(project: str, branch: str) -> str:
    """Return the key under which the opening of a project's branch is stored."""
    return f"{project}\n{branch}"


def prompts_key(project: str) -> str:
    return f"{project}\n\nprompts"


def ready(
    home: str, project: str, session_id: str, source: str, transcript: str, worktree: Worktree = UNKNOWN
) -> str | None:
    """Return the stored context for a session's start and record it as sent, or return None if it has to be built."""
    if source in ("resume", "compact"):
        return None
    for state, catalog in _catalogs(home):
        with contextlib.suppress(*_UNUSABLE):
            own = catalog.opening(key_of(project, worktree.branch))
            opening: StoredContext | None = _current(catalog, own or catalog.opening(key_of(project, "")))
            if (
                opening
                and (own or worktree.branch not in opening["branches"])
                and opening["failures"] == health.failures(home, opening["basis"]["tops"][0][0])
                and (opening["rules"] is None or opening["rules"] == checksum_of_rules(worktree.top))
                and not catalog.knows_session(session_id)
                and _is_swept(opening, transcript, session_id)
            ):
                told = [*opening["told"], already_sent.arrivals_key(opening["elsewhere"], worktree.branch)]
                already_sent.begin(state, session_id, source, told)
                if opening["basis"]["is_counted"]:
                    helps = [usage_log.BRIEF] * opening["has_brief"]
                    usage_log.append(state, "session-start", opening["text"], helps=helps)
                return opening["text"]
    return None


def ready_for_prompt(home: str, project: str, session_id: str, prompt: str, branch: str) -> str | None:
    """Return what to add to a prompt and record it as sent, or return None if the catalog has to be asked."""
    from memvault.core.context.prompt import compose, known_to
    from memvault.index.catalog import evidence_rows

    for state, catalog in _catalogs(home):
        with contextlib.suppress(*_UNUSABLE):
            if not (stored := _current(catalog, catalog.opening(prompts_key(project)))):
                continue
            facts = stored["facts"]
            index = evidence_rows.counted(catalog, *facts["related"]) if facts["related"] else None
            known = known_to(state, session_id, facts, prompt, branch)
            if already_sent.arrivals_key(facts["elsewhere"], branch) in known and (index or not facts["related"]):
                return compose(state, session_id, prompt, branch, facts, index, stored["basis"]["is_counted"])
    return None


def _catalogs(home: str) -> Iterator[tuple[str, read_only.ReadOnlyCatalog]]:
    for state, file in catalogs(home):
        with contextlib.suppress(*_UNUSABLE), contextlib.closing(read_only.ReadOnlyCatalog(file)) as catalog:
            yield state, catalog


def _current(catalog: read_only.ReadOnlyCatalog, stored: str) -> Any:
    """Return a stored answer, or None if there is none or it is out of date."""
    answer = json.loads(stored or "null")
    if not answer or not holds(answer["basis"]):
        return None
    # An empty vault's opening is empty, until any note gives a reason to search.
    if catalog.is_behind(answer["basis"]["tops"], counts_plain=answer.get("text") == ""):
        return None
    if "default" in answer["basis"]:
        file, instance, changes, tops = answer["basis"]["default"]
        with contextlib.closing(read_only.ReadOnlyCatalog(file)) as default:
            if default.version() != (instance, changes) or default.is_behind(tops):
                return None
    return answer


def _is_swept(opening: StoredContext, transcript: str, session_id: str) -> bool:
    """Return True if no other transcript in this one's folder has changed since capture last read them."""
    folder = os.path.dirname(transcript)
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        return True
    with os.scandir(folder) as listing:
        others = [each for each in listing if each.name.endswith(".jsonl") and each.name != f"{session_id}.jsonl"]
    return not others or (
        folder in opening["folders"] and max(each.stat().st_ctime for each in others) < opening["swept"]
    )
